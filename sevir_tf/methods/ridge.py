"""An inner loop in closed form: ridge regression from a network's features to an event's own radar.

The solve is differentiable, so the features are meta-learned through it (Bertinetto et al., 2019). Everything here is
on the satellite's grid, and radar is in units of `RADAR_UNIT` codes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from sevir_tf.methods.parallax import find_parallax, shift
from sevir_tf.networks.blending import FEATURES

RADAR_UNIT = 64.0
TARGETS = 2
"""The radar, and its excess over `_CORE`. Fitted alone, the first would neglect the few heavy pixels.

The first `TARGETS` features are the network's own estimates of them, which the fit corrects.
"""

_CORE = 1.5
_BASIS = FEATURES + 9
_ROUNDING = 1e-4
"""A penalty in proportion to each basis function's size keeps the equations solvable in float32."""
_FADE_MINUTES = 60.0
_ENOUGH_PIXELS = 30_000.0
"""More pixels than this do not weaken the prior further, so one that was learned on crops suits whole frames."""
_USUAL_UNEXPLAINED = 0.3
"""The share of the radar that the satellite is taken to miss, until there is enough echo to measure it."""

EachFrame = Callable[..., Any]
"""Applies a function to tensors that hold frames, as `all_at_once` and `one_by_one` do."""


class Fit(NamedTuple):
    """What the support frames have taught about the satellite's view of this event."""

    parallax: tf.Tensor
    """The (2,) pixels by which to shift the satellite's images."""
    coefficients: tf.Tensor
    """From the basis functions to the corrections of the estimates."""
    correlation: tf.Tensor
    """How well the estimate's cells matched the radar's, from 0 to 1."""
    unexplained: tf.Tensor
    """The fit's squared error, as a share of the radar's own square."""
    evidence: tf.Tensor
    """How much echo there was to fit, from 0 to 1."""

    @classmethod
    def prior(cls) -> "Fit":
        """The fit to no frames at all."""
        zero = tf.zeros([])
        return cls(tf.zeros([2], tf.int32), tf.zeros([_BASIS, TARGETS]), zero, zero + _USUAL_UNEXPLAINED, zero)


def all_at_once(function: Callable[..., tf.Tensor], *frames: tf.Tensor) -> tf.Tensor:
    return function(*frames)


def one_by_one(function: Callable[..., tf.Tensor], *frames: tf.Tensor) -> tf.Tensor:
    """Give the result of `all_at_once`, with the working memory of a single frame."""

    def of_one(frame: tuple[tf.Tensor, ...]) -> tf.Tensor:
        return function(*(each[None] for each in frame))[0]

    return tf.map_fn(of_one, frames, fn_output_signature=frames[0].dtype, parallel_iterations=1)


def fit_support(
    features: tf.Tensor,
    radar: tf.Tensor,
    valid: tf.Tensor,
    minutes: tf.Tensor,
    prior_strength: tf.Tensor,
    each_frame: EachFrame = all_at_once,
) -> tuple[Fit, tf.Tensor]:
    """Fit the event's parallax, and then its radar as a correction to the network's own estimates.

    Args:
        features: The network's (S, H, W, FEATURES) outputs for the support frames.
        radar: (S, H, W, 1) finite values.
        valid: (S, H, W, 1), 1 where there is both radar and infrared, and 0 elsewhere.
        minutes: The (S,) times of the frames, which are at most 0. Older frames count less.
        prior_strength: The penalty on the squared coefficients.
        each_frame: How to go through the frames.

    Returns:
        The fit, and the mean squared error of the network's own estimates once they are shifted by the parallax.
    """
    parallax, correlation = find_parallax(tf.nn.relu(features[..., :1]), radar, valid)
    radar, valid = shift(radar, -parallax), shift(valid, -parallax)
    weights = valid * tf.exp(minutes / _FADE_MINUTES)[:, None, None, None]
    weights /= tf.maximum(tf.reduce_sum(weights), _ENOUGH_PIXELS)

    products = tf.reduce_sum(each_frame(_products, features, radar, weights), 0)
    gram, moments, errors = products[:_BASIS, :_BASIS], products[:_BASIS, _BASIS:], products[_BASIS:, _BASIS:]
    penalty = prior_strength + _ROUNDING * tf.linalg.diag_part(gram)
    coefficients = tf.linalg.cholesky_solve(tf.linalg.cholesky(gram + tf.linalg.diag(penalty)), moments)

    echo = tf.reduce_sum(weights * radar**2)
    left = tf.stop_gradient(errors[0, 0] - tf.reduce_sum(coefficients[:, 0] * moments[:, 0]))
    unexplained = (tf.nn.relu(left) + 0.003 * _USUAL_UNEXPLAINED) / (echo + 0.003)
    fit = Fit(parallax, coefficients, correlation, tf.minimum(unexplained, 1), echo / (echo + 0.03))
    return fit, tf.linalg.trace(errors)


def adapted_estimates(features: tf.Tensor, fit: Fit) -> tf.Tensor:
    """Return the (N, H, W, TARGETS) estimates for this event, from the network's (N, H, W, FEATURES) outputs."""
    return features[..., :TARGETS] + tf.einsum("nhwb,bt->nhwt", _basis(features), fit.coefficients)


def _products(features: tf.Tensor, radar: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Each frame's weighted sums of products, among the basis functions and the errors that they are to explain."""
    targets = tf.concat([radar, 2 * tf.nn.relu(radar - _CORE)], -1)
    columns = tf.concat([_basis(features), targets - features[..., :TARGETS]], -1) * tf.sqrt(weights)
    columns = tf.reshape(columns, [tf.shape(columns)[0], -1, _BASIS + TARGETS])
    return tf.matmul(columns, columns, transpose_a=True)


def _basis(features: tf.Tensor) -> tf.Tensor:
    """The features, and functions of the estimate that can move it by part of a pixel, blur it, and bend its scale."""
    estimate = features[..., :1]
    padded = tf.pad(estimate, [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC")
    south, north = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]
    west, east = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    derivatives = [north - south, east - west, north + south - 2 * estimate, east + west - 2 * estimate]
    hinges = [tf.nn.relu(estimate - knee) for knee in (0, 1, 2)]
    return tf.concat([features, *derivatives, *hinges, tf.tanh(3 * hinges[0]), tf.ones_like(estimate)], -1)
