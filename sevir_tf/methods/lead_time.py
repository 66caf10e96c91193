"""Telling how long after the support frames a frame was taken, from its clouds alone.

Clouds move, and they change. How far they have moved gives the time precisely, and how much they have changed gives it
roughly, but in still air too.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sevir_tf.methods.advection import Window, advect, trace_back
from sevir_tf.methods.filters import halve_valid, local_mean
from sevir_tf.methods.motion import estimate_motion, latest_frames

UNMATCHED_MINUTES = 240.0
"""The lead of a frame that is like none of the candidates."""

_CANDIDATES = np.arange(0, 121, 5, dtype=np.float32)
_MOTION_KM, _PIXEL_KM = 4, 8
"""The sides of the pixels in which clouds are followed, and in which they are compared. Each is a halving."""
_SURROUNDINGS = 15
"""The side, in pixels, of the square whose mean is taken away. Larger clouds match at any lead."""
_NOISE = 0.2
_LEAST_CORRELATION = 0.25
_LEAST_OVERLAP = 0.1
_LAGS = 10
_USUAL_DECAY = np.array([-2.0, 1.5], np.float32)
"""The (intercept, slope) of log(-log(correlation)) against log(lag / 20 minutes), if no two frames show it."""
_MOTION_WEIGHT = 10.0


class Clouds(NamedTuple):
    """The support frames' clouds."""

    texture: tf.Tensor
    """The (1, h, w, 1) clouds of the latest frame that has infrared."""
    valid: tf.Tensor
    minute: tf.Tensor
    """The time of that frame."""
    velocity: tf.Tensor
    decay: tf.Tensor
    """How fast the texture changes as it moves, in the form of `_USUAL_DECAY`."""

    @classmethod
    def unknown(cls) -> Clouds:
        nothing = tf.zeros([1, 1, 1, 1])
        return cls(nothing, nothing, tf.zeros([]), tf.zeros([1, 1, 1, 2]), tf.constant(_USUAL_DECAY))


def coarsen_clouds(infrared: tf.Tensor, valid: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Turn (N, H, W, 1) z-scores at 2 km, and their validity, into the two images that the functions below take."""
    return halve_valid(infrared, valid)


def follow_clouds(infrared: tf.Tensor, valid: tf.Tensor, minutes: tf.Tensor) -> Clouds:
    """Measure the motion and decay of the clouds in frames that were taken at (S,) `minutes`."""
    chosen = latest_frames(tf.reduce_mean(valid, [1, 2, 3]), _LAGS)
    infrared, valid, minutes = (tf.gather(each, chosen) for each in (infrared, valid, minutes))
    velocity = estimate_motion(infrared, valid, minutes, _MOTION_KM, _NOISE)
    texture, valid = _texture(infrared, valid)

    lags, window = minutes[-1] - minutes[:-1], Window.of(texture, _PIXEL_KM)
    moved = advect(texture[:-1], valid[:-1], trace_back(velocity, lags), window, window)
    correlation = _correlation(texture[-1:], valid[-1:], *moved)[0]
    # A straight line through these points, drawn a little towards the usual one.
    counts = tf.cast(correlation > _LEAST_CORRELATION, tf.float32)
    design = tf.stack([counts, counts * _log_lag(lags)], 1)
    prior = np.array([0.01, 0.1], np.float32)
    moments = tf.linalg.matvec(design, _log_change(correlation), transpose_a=True) + prior * _USUAL_DECAY
    decay = tf.linalg.solve(tf.matmul(design, design, transpose_a=True) + np.diag(prior), moments[:, None])[:, 0]
    return Clouds(texture[-1:], valid[-1:], minutes[-1], velocity, decay)


def estimate_lead(clouds: Clouds, infrared: tf.Tensor, valid: tf.Tensor) -> tf.Tensor:
    """Return the (N,) minutes after the last support frame of (N, H, W, 1) frames, each judged by itself."""
    texture, valid = _texture(infrared, valid)
    lags = _CANDIDATES - clouds.minute
    source, target = Window.of(clouds.texture, _PIXEL_KM), Window.of(texture, _PIXEL_KM)
    candidates = advect(clouds.texture, clouds.valid, trace_back(clouds.velocity, lags), source, target)
    correlation = _correlation(texture, valid, *candidates)

    best = tf.reduce_max(correlation, 1, keepdims=True)
    by_change = (_log_change(best) - clouds.decay[0]) / tf.maximum(clouds.decay[1], 0.5)
    cost = _MOTION_WEIGHT * (_log_change(correlation) - _log_change(best)) + (_log_lag(lags) - by_change) ** 2
    return tf.where(best[:, 0] > _LEAST_CORRELATION, tf.gather(_CANDIDATES, tf.argmin(cost, 1)), UNMATCHED_MINUTES)


def _texture(infrared: tf.Tensor, valid: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    means, share = halve_valid(infrared, valid)
    counts = tf.cast(share > 0.5, tf.float32)
    return (means - local_mean(means, share, _SURROUNDINGS)) * counts, counts


def _correlation(first: tf.Tensor, first_valid: tf.Tensor, second: tf.Tensor, second_valid: tf.Tensor) -> tf.Tensor:
    """Correlate each image of `first` with each of `second` where both are valid. Too little overlap gives 0."""

    def mean_product(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        return tf.einsum("nhwc,khwc->nk", one, other) / tf.cast(tf.reduce_prod(tf.shape(one)[1:]), tf.float32)

    energies = mean_product(first**2, second_valid) * mean_product(first_valid, second**2 * second_valid)
    correlation = tf.math.divide_no_nan(mean_product(first, second * second_valid), tf.sqrt(energies))
    return tf.where(mean_product(first_valid, second_valid) > _LEAST_OVERLAP, correlation, 0.0)


def _log_change(correlation: tf.Tensor) -> tf.Tensor:
    return tf.math.log(-tf.math.log(tf.clip_by_value(correlation, 1e-3, 1 - 1e-4)))


def _log_lag(minutes: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(minutes, 1.0) / 20)
