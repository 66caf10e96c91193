"""Rules: from one batch or episode to outer gradients."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import tensorflow as tf

from sevir_tf.methods.adaptation import InnerLoop, adapt, through_inner_steps
from sevir_tf.methods.batches import Episode
from sevir_tf.methods.gradients import differentiate
from sevir_tf.methods.objectives import ByNetwork, Objective, Outcome

# The second-order pass multiplies by the small inner rate and divides by the inner scale. An inner scale below
# the outer one keeps those products within float16's range.
_OUTER_PER_INNER_SCALE = 16.0


class Update(NamedTuple):
    outcome: Outcome
    """Its statistics are those of the unadapted weights, for the moving averages."""
    gradients: ByNetwork


class Rule(Protocol):
    def __call__(self, objective: Objective, weights: ByNetwork, batch: Any, scale: tf.Tensor | float = 1.0) -> Update:
        """A pure function. `scale` is the loss scale, on which the result does not depend."""


def joint(objective: Objective, weights: ByNetwork, batch: Any, scale: tf.Tensor | float = 1.0) -> Update:
    """The plain gradient of one batch."""
    outcome, gradients, _ = differentiate(objective, weights, batch, {}, scale)
    return Update(outcome, gradients)


@dataclass(frozen=True)
class Clipped:
    """The plain gradient of one episode, shortened to `max_norm` so that no single event can throw training off."""

    max_norm: float

    def __call__(self, objective: Objective, weights: ByNetwork, batch: Any, scale: tf.Tensor | float = 1.0) -> Update:
        outcome, gradients = joint(objective, weights, batch, scale)
        clipped, _ = tf.clip_by_global_norm(tf.nest.flatten(gradients), self.max_norm)
        return Update(outcome, tf.nest.pack_sequence_as(gradients, clipped))


@dataclass(frozen=True)
class Maml:
    """The gradient of the query loss after adapting on the support frames (Finn et al., 2017)."""

    inner: InnerLoop
    first_order: bool = False
    support_norm: bool = True
    """Whether query frames are normalised with the support frames' statistics rather than their own."""

    def __call__(
        self, objective: Objective, weights: ByNetwork, batch: Episode, scale: tf.Tensor | float = 1.0
    ) -> Update:
        inner_scale = scale / _OUTER_PER_INNER_SCALE if tf.is_tensor(scale) else scale
        steps = adapt(
            objective, weights, batch.support, self.inner, differentiable=not self.first_order, scale=inner_scale
        )
        statistics = steps[-1].outcome.statistics if self.support_norm else {}
        outcome, gradients, by_statistics = differentiate(objective, steps[-1].after, batch.query, statistics, scale)
        if not self.first_order:
            gradients = {
                network: through_inner_steps(steps, network, gradients[network], by_statistics[network], scale)
                for network in gradients
            }
        return Update(outcome._replace(statistics=steps[0].outcome.statistics), gradients)


@dataclass(frozen=True)
class Reptile:
    """The direction in which adapting on all of an episode's frames moves the weights (Nichol et al., 2018)."""

    inner: InnerLoop

    def __call__(
        self, objective: Objective, weights: ByNetwork, batch: Episode, scale: tf.Tensor | float = 1.0
    ) -> Update:
        frames = tf.nest.map_structure(lambda *sets: tf.concat(sets, 0), batch.support, batch.query)
        steps = adapt(objective, weights, frames, self.inner, scale=scale)
        # Equal to (initial - adapted) / (rate * steps), without subtracting nearly equal weights.
        gradients = tf.nest.map_structure(lambda *each: tf.add_n(each) / len(each), *(step.gradients for step in steps))
        return Update(steps[0].outcome, gradients)
