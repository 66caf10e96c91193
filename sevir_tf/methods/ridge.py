"""An inner loop in closed form: ridge regression from a network's features to an event's own radar.

The solve is differentiable, so the features are meta-learned through it (Bertinetto et al., 2019). Everything here is
on the satellite's grid, and radar is in units of `RADAR_UNIT` codes.
"""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.methods.filters import join_channels, split_channels
from sevir_tf.methods.parallax import find_parallax, parallax_sums, shift
from sevir_tf.methods.regions import at_pixels, by_cell, region_sums
from sevir_tf.networks.blending import FEATURES

RADAR_UNIT = 64.0
TARGETS = 2
"""The radar, and its excess over `_CORE`. Fitted alone, the first would neglect the few heavy pixels.

The first `TARGETS` features are the network's own estimates of them, which the fit corrects.
"""

_CORE = 1.5
_BASIS = FEATURES + 9
_TERMS = _BASIS + TARGETS + 1
_ROUNDING = 1e-4
"""A penalty in proportion to each basis function's size keeps the equations solvable in float32."""
_FADE_MINUTES = 60.0
_ENOUGH_PIXELS = 30_000.0
"""More pixels than this do not weaken the prior further, so one that was learned on crops suits whole frames."""
_USUAL_UNEXPLAINED = 0.3
"""The share of the radar that the satellite is taken to miss, until there is enough echo to measure it."""


class Fit(NamedTuple):
    """What the support frames have taught about the satellite's view. Each field has a value for each cell."""

    parallax: tf.Tensor
    """The pixels by which to shift the satellite's images, along rows and columns."""
    coefficients: tf.Tensor
    """The matrix, flattened, from the basis functions to the corrections of the estimates."""
    correlation: tf.Tensor
    """How well the estimate's storms matched the radar's, from 0 to 1."""
    unexplained: tf.Tensor
    """The fit's squared error, as a share of the radar's own square."""
    evidence: tf.Tensor
    """How much echo there was to fit, from 0 to 1."""

    @classmethod
    def prior(cls) -> Fit:
        """Return the fit to no frames at all."""
        parallax, coefficients, zero = (tf.zeros([1, 1, 1, channels]) for channels in (2, _BASIS * TARGETS, 1))
        return cls(parallax, coefficients, zero, zero + _USUAL_UNEXPLAINED, zero)


def fit_support(
    features: tf.Tensor, radar: tf.Tensor, valid: tf.Tensor, minutes: tf.Tensor, prior_strength: tf.Tensor
) -> tuple[Fit, tf.Tensor]:
    """Fit one parallax to all of the frames, and then their radar as a correction to the network's own estimates.

    Args:
        features: The network's (S, H, W, FEATURES) outputs for the support frames.
        radar: (S, H, W, 1) finite values.
        valid: (S, H, W, 1), 1 where there is both radar and infrared, and 0 elsewhere.
        minutes: The (S,) times of the frames, which are at most 0. Older frames count less.
        prior_strength: The penalty on the squared coefficients.

    Returns:
        The fit, and the mean squared error of the network's own estimates once they are shifted by the parallax.
    """

    def as_one_cell(values: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(values, [1, 1, 1, None])

    cell = tf.shape(features)[1:3]
    sums = parallax_sums(tf.nn.relu(features[..., :1]), radar, valid, cell)
    parallax, correlation = map(as_one_cell, find_parallax(sums))
    sums = ridge_sums(features, radar, valid, minutes, parallax, cell)
    fit, own_error = solve_ridge(sums, parallax, correlation, prior_strength)
    return Fit(*map(as_one_cell, fit)), tf.reduce_sum(own_error)


def ridge_sums(
    features: tf.Tensor, radar: tf.Tensor, valid: tf.Tensor, minutes: tf.Tensor, parallax: tf.Tensor, cell: tf.Tensor
) -> tf.Tensor:
    """Return each cell's weighted sums of products, among the basis functions, the errors to explain and the radar."""
    radar, valid = shift(radar, -parallax), shift(valid, -parallax)
    weights = valid * tf.exp(minutes / _FADE_MINUTES)[:, None, None, None]
    basis = _basis(split_channels(features))
    errors = [radar - basis[0], 2 * tf.nn.relu(radar - _CORE) - basis[1]]
    terms = by_cell(join_channels([*basis, *errors, radar]) * tf.sqrt(weights), cell)
    products = tf.reduce_sum(tf.matmul(terms, terms, transpose_a=True), 0)
    return tf.reshape(products, [1, tf.shape(terms)[1], tf.shape(terms)[2], _TERMS**2])


def solve_ridge(
    sums: tf.Tensor, parallax: tf.Tensor, correlation: tf.Tensor, prior_strength: tf.Tensor
) -> tuple[Fit, tf.Tensor]:
    """Solve for each cell from the `ridge_sums` of its region. Also returns the error of the network's estimates."""
    _, rows, columns, _ = tf.unstack(tf.shape(sums), 4)
    products = tf.reshape(region_sums(sums), [1, rows, columns, _TERMS, _TERMS])
    pixels = products[..., _BASIS - 1 : _BASIS, _BASIS - 1 : _BASIS]  # The last basis function is 1.
    products /= tf.maximum(tf.stop_gradient(pixels), _ENOUGH_PIXELS)
    basis, errors = slice(_BASIS), slice(_BASIS, _BASIS + TARGETS)
    gram, moments, squares = products[..., basis, basis], products[..., basis, errors], products[..., errors, errors]
    penalty = prior_strength + _ROUNDING * tf.linalg.diag_part(gram)
    coefficients = tf.linalg.cholesky_solve(tf.linalg.cholesky(gram + tf.linalg.diag(penalty)), moments)

    echo = tf.stop_gradient(products[..., -1, -1:])
    left = tf.stop_gradient(squares[..., 0, :1] - tf.reduce_sum(coefficients * moments, -2)[..., :1])
    unexplained = tf.minimum((tf.nn.relu(left) + 0.003 * _USUAL_UNEXPLAINED) / (echo + 0.003), 1)
    coefficients = tf.reshape(coefficients, [1, rows, columns, _BASIS * TARGETS])
    return Fit(parallax, coefficients, correlation, unexplained, echo / (echo + 0.03)), tf.linalg.trace(squares)


def adapted_estimates(features: tf.Tensor, fit: Fit) -> list[tf.Tensor]:
    """Return the `TARGETS` (N, H, W, 1) estimates for this event, from the network's (N, H, W, FEATURES) outputs."""
    basis = _basis(split_channels(features))
    coefficients = split_channels(at_pixels(fit.coefficients, features))
    return [
        tf.add_n([basis[target], *map(tf.multiply, basis, coefficients[target::TARGETS], strict=True)])
        for target in range(TARGETS)
    ]


def _basis(features: list[tf.Tensor]) -> list[tf.Tensor]:
    """The features, and functions of the estimate that can move it by part of a pixel, blur it, and bend its scale."""
    estimate = features[0]
    padded = tf.pad(tf.squeeze(estimate, -1), [[0, 0], [1, 1], [1, 1]], "SYMMETRIC")
    south, north, west, east = (
        tf.expand_dims(tf.slice(padded, [0, row, column], tf.shape(estimate)[:3]), -1)
        for row, column in ((0, 1), (2, 1), (1, 0), (1, 2))
    )
    derivatives = [north - south, east - west, north + south - 2 * estimate, east + west - 2 * estimate]
    hinges = [tf.nn.relu(estimate - knee) for knee in (0, 1, 2)]
    return [*features, *derivatives, *hinges, tf.tanh(3 * hinges[0]), tf.ones_like(estimate)]
