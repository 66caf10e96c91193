"""The offset between a storm in the satellite's image and its rain on the ground."""

import numpy as np
import tensorflow as tf

from sevir_tf.methods.filters import local_mean
from sevir_tf.methods.regions import at_pixels, cell_sums, region_sums

REACH = 6
"""The largest offset that is looked for, in pixels along each axis."""
_SIDE = 2 * REACH + 1
_PULL_TO_ZERO = 1e-3
"""The correlation that an offset must gain for each square pixel of its length."""


def parallax_sums(estimate: tf.Tensor, radar: tf.Tensor, valid: tf.Tensor, cell: tf.Tensor) -> tf.Tensor:
    """Return each cell's products of the estimate with the radar at every offset, followed by the squares of both.

    The images are (N, H, W, 1), and `valid` is 1 where both of the others count. The sums have no gradient.
    """
    first, second = (_storm_cells(tf.stop_gradient(images), valid) for images in (estimate, radar))
    size = cell + 2 * REACH
    own, around = _patches(first, cell, 0), _patches(second, cell, REACH)
    spectrum = tf.reduce_sum(tf.math.conj(tf.signal.rfft2d(own, size)) * tf.signal.rfft2d(around, size), 0)
    products = tf.signal.irfft2d(spectrum, size)[..., :_SIDE, :_SIDE]
    products = tf.reshape(products, [1, tf.shape(products)[0], tf.shape(products)[1], _SIDE**2])
    return tf.concat([products, cell_sums(first**2, cell), cell_sums(second**2, cell)], -1)


def find_parallax(sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Find, for each cell, the whole pixels by which to `shift` the estimate so that its storms lie on the radar's.

    Returns:
        The (1, rows, columns, 2) offsets along rows and columns, and the correlation at the best offset.
    """
    products, first, second = tf.split(region_sums(sums), [_SIDE**2, 1, 1], -1)
    correlation = products * tf.math.rsqrt(first * second + 1)
    offsets = tf.constant(np.indices([_SIDE, _SIDE]).reshape(2, -1).T - REACH, sums.dtype)
    best = tf.argmax(correlation - _PULL_TO_ZERO * tf.reduce_sum(offsets**2, -1), -1)
    return tf.gather(offsets, best), tf.reduce_max(correlation, -1, keepdims=True)


def shift(images: tf.Tensor, offsets: tf.Tensor) -> tf.Tensor:
    """Move (N, H, W, C) images by their cells' `offsets`, in whole pixels. An edge that is uncovered is repeated."""
    count, height, width, _ = tf.unstack(tf.shape(images), 4)
    whole = tf.cast(tf.round(at_pixels(offsets, images)[0]), tf.int32)
    rows = tf.clip_by_value(tf.range(height)[:, None] - whole[..., 0], 0, height - 1)
    columns = tf.clip_by_value(tf.range(width) - whole[..., 1], 0, width - 1)
    shifted = tf.gather(tf.reshape(images, [count, -1, images.shape[-1]]), rows * width + columns, axis=1)
    return tf.ensure_shape(shifted, images.shape)


def _storm_cells(images: tf.Tensor, valid: tf.Tensor) -> tf.Tensor:
    """Take away the mean of the surrounding 9x9 pixels, since broad rain says little about position."""
    return (images - local_mean(images, valid, 9)) * valid


def _patches(images: tf.Tensor, cell: tf.Tensor, margin: int) -> tf.Tensor:
    """Cut (N, H, W, 1) images into (N, rows, columns, height, width) cells with a margin, which is 0 outside."""
    size = tf.shape(images)[1:3]
    rows, columns = (tf.range(0, size[n], cell[n])[:, None] + tf.range(cell[n] + 2 * margin) for n in (0, 1))
    padded = tf.pad(images[..., 0], [[0, 0], [margin, margin], [margin, margin]])
    return tf.transpose(tf.gather(tf.gather(padded, columns, axis=2), rows, axis=1), [0, 1, 3, 2, 4])
