"""Differentiating an objective: each network's own loss, by its own weights."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from sevir_tf.methods.objectives import ByNetwork, Outcome


def differentiate(
    objective: Callable[[ByNetwork, Any, ByNetwork], Outcome],
    weights: ByNetwork,
    batch: Any,
    statistics: ByNetwork,
    scale: tf.Tensor | float = 1.0,
) -> tuple[Outcome, ByNetwork, ByNetwork]:
    """Returns the outcome of one forward pass, and its gradients by the weights and by the given statistics.

    The backward pass runs at `scale` times its size, to keep float16 from underflowing; the results do not.
    """
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch([weights, statistics])
        outcome = objective(weights, batch, statistics)
    by_weights, by_statistics = {}, {}
    for network, loss in outcome.losses.items():
        sources = weights[network], statistics.get(network, {})
        by_weights[network], by_statistics[network] = pull_back(tape, loss, tf.ones_like(loss), sources, scale)
    return outcome, by_weights, by_statistics


def pull_back(tape: tf.GradientTape, outputs: Any, cotangents: Any, sources: Any, scale: tf.Tensor | float) -> Any:
    """The vector-Jacobian product of nested tensors, with loss scaling."""
    outputs, cotangents = tf.nest.flatten(outputs), tf.nest.flatten(cotangents)
    if not tf.is_tensor(scale) and scale == 1:
        return tape.gradient(outputs, sources, cotangents, unconnected_gradients="zero")
    scaled = pull_back(tape, outputs, [cotangent * scale for cotangent in cotangents], sources, 1.0)
    return tf.nest.map_structure(lambda gradient: gradient / scale, scaled)
