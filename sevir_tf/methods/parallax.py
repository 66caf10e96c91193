"""The offset between a storm in the satellite's image and its rain on the ground."""

import tensorflow as tf

REACH = 6
"""The largest offset that is looked for, in pixels along each axis."""
_PULL_TO_ZERO = 1e-3
"""The correlation that an offset must gain for each square pixel of its length."""


def find_parallax(estimate: tf.Tensor, radar: tf.Tensor, valid: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Find the whole number of pixels by which to `shift` an estimate so that its cells lie on the radar's.

    All three arguments are (N, H, W, 1), and `valid` is 1 where both of the others count.

    Returns:
        The (2,) offset along rows and columns, and the correlation of the cells at that offset. Neither has a gradient.
    """
    first, second = (_cells(tf.stop_gradient(images), valid) for images in (estimate, radar))
    size = tf.shape(first)[1:]
    spectrum = tf.reduce_sum(tf.math.conj(tf.signal.rfft2d(first)) * tf.signal.rfft2d(second), 0)
    offsets = tf.range(-REACH, REACH + 1)
    products = tf.gather(tf.gather(tf.signal.irfft2d(spectrum, size), offsets % size[0]), offsets % size[1], axis=1)
    correlation = products * tf.math.rsqrt(tf.reduce_sum(first**2) * tf.reduce_sum(second**2) + 1)
    pull = _PULL_TO_ZERO * tf.cast(offsets[:, None] ** 2 + offsets**2, correlation.dtype)
    best = tf.argmax(tf.reshape(correlation - pull, [-1]), output_type=tf.int32)
    return tf.stack([best // (2 * REACH + 1), best % (2 * REACH + 1)]) - REACH, tf.reduce_max(correlation)


def shift(images: tf.Tensor, offset: tf.Tensor) -> tf.Tensor:
    """Move (N, H, W, C) images by a (2,) offset of whole pixels. The edge that is uncovered is repeated."""
    for axis in (1, 2):
        size = tf.shape(images)[axis]
        shifted = tf.gather(images, tf.clip_by_value(tf.range(size) - offset[axis - 1], 0, size - 1), axis=axis)
        images = tf.ensure_shape(shifted, images.shape)
    return images


def _cells(images: tf.Tensor, valid: tf.Tensor) -> tf.Tensor:
    """Take away the mean of the surrounding 9x9 pixels, since broad rain says little about position."""
    rows = tf.nn.avg_pool2d(images, [9, 1], 1, "SAME")
    return ((images - tf.nn.avg_pool2d(rows, [1, 9], 1, "SAME")) * valid)[..., 0]
