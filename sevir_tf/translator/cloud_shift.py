"""Following the clouds from one satellite frame to another, and moving images along with them."""

import numpy as np
import tensorflow as tf

_COARSENING = 2
_REACH = 20
"""In coarse pixels of 4 km: 80 km, which a fast storm covers in 50 minutes."""
_FFT_SIZE = 128
"""At least the coarse size plus the reach, so that nothing wraps around."""
_PULL_TO_REST = 0.02
"""The correlation given up at full reach. It makes a featureless sky stand still."""


def track(earlier: tf.Tensor, later: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The shift that best lays each `earlier` frame on its `later` one, by normalised cross-correlation.

    Both are (N, 192, 192, 1). Returns (N, 2) rows and columns, in input pixels with fractions, and the (N,)
    correlation at that shift. It falls as the clouds evolve, so it also tells how stale the earlier frame is.
    """
    earlier, later = (tf.nn.avg_pool2d(each, _COARSENING, _COARSENING, "VALID")[..., 0] for each in (earlier, later))
    earlier, later = (each - tf.reduce_mean(each, [1, 2], keepdims=True) for each in (earlier, later))
    shifts, size = np.arange(-_REACH, _REACH + 1), earlier.shape[1]

    spectra = [tf.signal.rfft2d(each, [_FFT_SIZE] * 2) for each in (earlier, later)]
    circular = tf.signal.irfft2d(tf.math.conj(spectra[0]) * spectra[1], [_FFT_SIZE] * 2)
    products = tf.gather(tf.gather(circular, shifts % _FFT_SIZE, axis=1), shifts % _FFT_SIZE, axis=2)

    landing = np.arange(size) + shifts[:, None]
    stays = ((landing >= 0) & (landing < size)).astype(np.float32)  # By shift: which rows stay in the frame.
    energies = (stays @ tf.square(earlier) @ stays.T) * (stays[::-1] @ tf.square(later) @ stays[::-1].T)
    pull = _PULL_TO_REST * (shifts[:, None] ** 2 + shifts**2) / _REACH**2
    correlation = products * tf.math.rsqrt(energies + 1.0) - pull.astype(np.float32)

    peak = tf.stack([_peak(tf.reduce_max(correlation, axis)) for axis in (2, 1)], 1)
    return (peak - _REACH) * _COARSENING, tf.reduce_max(correlation, [1, 2])


def window(images: tf.Tensor, corners: tf.Tensor, size: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Cut a square from each of (N, H, H, 1) `images` at its own (row, column) in `corners`.

    The square may reach past the edge. Also returns where it does not, as (N, size, size, 1) booleans.
    """
    rows, columns = tf.unstack(corners[..., None] + tf.range(size), axis=1)
    last = images.shape[1] - 1
    for axis, places in ((1, rows), (2, columns)):
        images = tf.gather(images, tf.clip_by_value(places, 0, last), axis=axis, batch_dims=1)
    rows_inside, columns_inside = ((places >= 0) & (places <= last) for places in (rows, columns))
    return images, rows_inside[:, :, None, None] & columns_inside[:, None, :, None]


def _peak(profiles: tf.Tensor) -> tf.Tensor:
    """Where each row is highest, refined by a parabola through the three values there."""
    centre = tf.clip_by_value(tf.argmax(profiles, 1, tf.int32), 1, profiles.shape[1] - 2)
    before, middle, after = tf.unstack(tf.gather(profiles, centre[:, None] + [-1, 0, 1], batch_dims=1), axis=1)
    offset = tf.math.divide_no_nan(after - before, 2 * (2 * middle - before - after))
    return tf.cast(centre, tf.float32) + tf.clip_by_value(offset, -1, 1)
