"""The motion that a model config calls "cloud_shift": one shift for a whole frame, taken from the clouds.

Stored models depend on exactly this computation, so it must not change.
"""

import math

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

_COARSENING = 2
_REACH = 20
"""The longest shift, in coarse pixels of 4 km. A fast storm covers those 80 km in 50 minutes."""
_PULL_TO_REST = 0.02
"""The correlation given up at full reach. It makes a featureless sky stand still."""


def estimate_shift(earlier: tf.Tensor, later: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Find the shift that best lays each `earlier` frame on its `later` one, by normalised cross-correlation.

    Both are (N, H, W, 1). Returns (N, 2) rows and columns, in input pixels with fractions, and the (N,)
    correlation at that shift. It falls as the clouds evolve, so it also tells how stale the earlier frame is.
    """
    earlier, later = (tf.nn.avg_pool2d(each, _COARSENING, _COARSENING, "VALID")[..., 0] for each in (earlier, later))
    earlier, later = (each - tf.reduce_mean(each, [1, 2], keepdims=True) for each in (earlier, later))
    shifts, sides = np.arange(-_REACH, _REACH + 1), earlier.shape[1:]
    padded = [2 ** math.ceil(math.log2(side + _REACH)) for side in sides]  # So that nothing wraps around.

    spectra = [tf.signal.rfft2d(each, padded) for each in (earlier, later)]
    circular = tf.signal.irfft2d(tf.math.conj(spectra[0]) * spectra[1], padded)
    products = tf.gather(tf.gather(circular, shifts % padded[0], axis=1), shifts % padded[1], axis=2)

    rows, columns = (_staying_inside(side, shifts) for side in sides)
    energies = (rows @ tf.square(earlier) @ columns.T) * (rows[::-1] @ tf.square(later) @ columns[::-1].T)
    pull = _PULL_TO_REST * (shifts[:, None] ** 2 + shifts**2) / _REACH**2
    correlation = products * tf.math.rsqrt(energies + 1.0) - pull.astype(np.float32)

    peak = tf.stack([_peak(tf.reduce_max(correlation, axis)) for axis in (2, 1)], 1)
    return (peak - _REACH) * _COARSENING, tf.reduce_max(correlation, [1, 2])


def cut_window(images: tf.Tensor, corners: tf.Tensor, shape: tuple[int, int]) -> tuple[tf.Tensor, tf.Tensor]:
    """Cut a rectangle of this `shape` from each of (N, H, W, 1) `images`, at its own (row, column) in `corners`.

    The rectangle may reach past the edge. Also returns where it does not, as (N, *shape, 1) booleans.
    """
    inside = []
    for axis, (corner, side) in enumerate(zip(tf.unstack(corners, axis=1), shape, strict=True), start=1):
        places, last = corner[:, None] + tf.range(side), images.shape[axis] - 1
        images = tf.gather(images, tf.clip_by_value(places, 0, last), axis=axis, batch_dims=1)
        inside.append((places >= 0) & (places <= last))
    return images, inside[0][:, :, None, None] & inside[1][:, None, :, None]


def _staying_inside(side: int, shifts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return, for each shift, 1 for the pixels of a line that it leaves within the frame and 0 for the others."""
    landing = np.arange(side) + shifts[:, None]
    return ((landing >= 0) & (landing < side)).astype(np.float32)


def _peak(profiles: tf.Tensor) -> tf.Tensor:
    """Return where each row is highest, refined by a parabola through the three values there."""
    centre = tf.clip_by_value(tf.argmax(profiles, 1, tf.int32), 1, profiles.shape[1] - 2)
    before, middle, after = tf.unstack(tf.gather(profiles, centre[:, None] + [-1, 0, 1], batch_dims=1), axis=1)
    offset = tf.math.divide_no_nan(after - before, 2 * (2 * middle - before - after))
    return tf.cast(centre, tf.float32) + tf.clip_by_value(offset, -1, 1)
