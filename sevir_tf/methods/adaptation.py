"""The inner loop: a few steps of gradient descent on an event's support frames."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import tensorflow as tf

from sevir_tf.methods.batches import Frames
from sevir_tf.methods.gradients import differentiate, pull_back
from sevir_tf.methods.objectives import DISCRIMINATOR, ByNetwork, Objective, Outcome
from sevir_tf.networks.network import Tensors

RATE = "rate"
"""A layer that learns its inner rate has a scalar weight of this name, which starts at zero."""
# Adam moves a weight by about its learning rate per step. At 2e-4, this gain lets an inner rate move by 1% a step.
_RATE_GAIN = 50.0

_LAYERS = {"all": ("",), "decoder": ("up", "head"), "head": ("head",)}


@dataclass(frozen=True)
class InnerLoop:
    steps: int = 1
    rate: float = 1e-4
    generator_layers: Literal["all", "decoder", "head"] = "all"
    discriminator: bool = True

    def adapts(self, network: str, name: str) -> bool:
        """Return whether the weight `name` of a network changes in the inner steps."""
        layer, part = name.split("/")
        chosen = self.discriminator if network == DISCRIMINATOR else layer.startswith(_LAYERS[self.generator_layers])
        return chosen and part != RATE

    def descend(self, network: str, weights: Tensors, gradients: Tensors) -> Tensors:
        """Return a network's weights after one step against their `gradients`."""
        return {
            name: value - self.rate_of(name, weights) * gradients[name] if self.adapts(network, name) else value
            for name, value in weights.items()
        }

    def rate_of(self, name: str, weights: Tensors) -> tf.Tensor | float:
        """Return the step size of the weight `name`, with the factor that its layer has learned, if any."""
        learned = weights.get(f"{name.split('/')[0]}/{RATE}")
        return self.rate if learned is None else self.rate * tf.exp(_RATE_GAIN * learned)


class InnerStep(NamedTuple):
    before: ByNetwork
    after: ByNetwork
    outcome: Outcome
    gradients: ByNetwork
    tape: tf.GradientTape


def adapt(
    objective: Objective,
    weights: ByNetwork,
    support: Frames,
    inner: InnerLoop,
    *,
    statistics: ByNetwork | None = None,
    differentiable: bool = False,
    scale: tf.Tensor | float = 1.0,
) -> list[InnerStep]:
    """Step all networks at once, as a pure function. The last step holds the adapted weights.

    Batch norm uses the support frames' own statistics unless `statistics` are given.
    """
    steps = []
    for _ in range(inner.steps):
        # Fresh tensors, so that each step's tape sees its inputs as sources and never as an earlier result.
        before = tf.nest.map_structure(tf.identity, weights)
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            if differentiable:
                tape.watch(before)
            outcome, gradients, _ = differentiate(objective, before, support, statistics or {}, scale)
            weights = {network: inner.descend(network, before[network], gradients[network]) for network in before}
        steps.append(InnerStep(before, weights, outcome, gradients, tape))
    return steps


def through_inner_steps(
    steps: list[InnerStep], network: str, by_weights: Tensors, by_statistics: Tensors, scale: tf.Tensor | float
) -> Tensors:
    """Carry a gradient by the adapted weights, and by the last step's statistics, back to the initial weights.

    Going back one step and one network at a time makes each network treat the other as a constant, while they
    still share their forward passes.
    """
    for step in reversed(steps):
        statistics = {name: step.outcome.statistics[network][name] for name in by_statistics}
        outputs, cotangents = (step.after[network], statistics), (by_weights, by_statistics)
        by_weights, by_statistics = pull_back(step.tape, outputs, cotangents, step.before[network], scale), {}
    return by_weights
