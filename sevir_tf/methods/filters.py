"""Linear filters of (N, H, W, C) images."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def split_channels(images: tf.Tensor) -> list[tf.Tensor]:
    """Return each channel as an image of its own."""
    return tf.unstack(tf.expand_dims(channels_first(images), -1))


def channels_first(images: tf.Tensor) -> tf.Tensor:
    """Return (C, N, H, W). TensorFlow transposes a matrix three times as fast as more axes, or as it cuts the last."""
    count, height, width, channels = keras.ops.shape(images)
    return tf.reshape(tf.transpose(tf.reshape(images, [-1, channels])), [channels, count, height, width])


def join_channels(images: Sequence[tf.Tensor]) -> tf.Tensor:
    """Undo `split_channels`, much faster than `tf.concat` does."""
    channels, count, height, width, _ = keras.ops.shape(planes := tf.stack(images))
    return tf.reshape(tf.transpose(tf.reshape(planes, [channels, -1])), [count, height, width, channels])


def halve(images: tf.Tensor) -> tf.Tensor:
    """Return the mean of each 2x2 block of images with even sides. Without oneDNN, pooling takes ten times as long."""
    return tf.cast(tf.image.resize(images, tf.shape(images)[1:3] // 2), images.dtype)


def halve_valid(images: tf.Tensor, valid: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the mean of the valid pixels in each 2x2 block, and the share that is valid."""
    share = halve(valid)
    return tf.math.divide_no_nan(halve(images * valid), share), share


def blur(images: tf.Tensor, deviation: float) -> tf.Tensor:
    """Convolve with a Gaussian of this standard deviation in pixels, cut off at 2.5 of them. Outside is 0."""
    reach = round(2.5 * deviation)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    kernel, blurred = tf.constant(taps[:, None, None, None] / taps.sum(), images.dtype), images
    # TensorFlow computes many channels at once, but not many pixels, so each column counts as a channel.
    for _ in range(2):
        count, height, width, channels = tf.unstack(shape := tf.shape(blurred), 4)
        columns = tf.reshape(blurred, [count, height, 1, width * channels])
        columns = tf.nn.depthwise_conv2d(columns, tf.tile(kernel, [1, 1, width * channels, 1]), [1, 1, 1, 1], "SAME")
        blurred = tf.transpose(tf.reshape(columns, shape), [0, 2, 1, 3])
    return tf.ensure_shape(blurred, images.shape)


def blur_valid(images: tf.Tensor, valid: tf.Tensor, deviation: float) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the Gaussian mean of the valid pixels around each pixel, and the share of them that is valid."""
    share = blur(valid, deviation)
    return tf.math.divide_no_nan(blur(images * valid, deviation), share), share


def local_mean(images: tf.Tensor, valid: tf.Tensor, side: int) -> tf.Tensor:
    """Return the mean of the valid pixels in a square of this odd `side` around each pixel of (N, H, W, 1) images."""

    def summed(values: tf.Tensor) -> tf.Tensor:
        # TensorFlow's own pooling takes three times as long on a single channel.
        _, height, width, _ = tf.unstack(tf.shape(values), 4)
        padded = tf.pad(tf.squeeze(values, -1), [[0, 0], [side // 2] * 2, [side // 2] * 2])
        rows = tf.add_n([tf.slice(padded, [0, first, 0], [-1, height, -1]) for first in range(side)])
        return tf.add_n([tf.slice(rows, [0, 0, first], [-1, -1, width]) for first in range(side)])

    return tf.expand_dims(tf.math.divide_no_nan(summed(images * valid), summed(valid)), -1)


def upsample(images: tf.Tensor) -> tf.Tensor:
    """Double (N, H, W, 1) images bilinearly. XLA cannot differentiate `tf.image.resize`, which gives the same."""
    plane = tf.squeeze(images, -1)
    for _ in range(2):
        count, height, width = tf.unstack(tf.shape(plane), 3)
        own, padded = 0.75 * plane, tf.pad(0.25 * plane, [[0, 0], [1, 1], [0, 0]], "SYMMETRIC")
        pairs = tf.stack([own + tf.slice(padded, [0, first, 0], [-1, height, -1]) for first in (0, 2)], 2)
        plane = tf.transpose(tf.reshape(pairs, [count, 2 * height, width]), [0, 2, 1])
    return tf.expand_dims(plane, -1)


def one_by_one(function: Callable[..., Any], *frames: tf.Tensor, dtypes: Any = tf.float32) -> Any:
    """Return `function(*frames)`, whose results have these `dtypes`, with the working memory of a single frame."""

    # Given the frames themselves, `tf.map_fn` would first copy them all.
    def of_one(frame: tf.Tensor) -> Any:
        return tf.nest.map_structure(lambda result: result[0], function(*(each[frame][None] for each in frames)))

    numbers = tf.range(tf.shape(frames[0])[0])
    return tf.map_fn(
        tf.autograph.experimental.do_not_convert(of_one), numbers, fn_output_signature=dtypes, parallel_iterations=1
    )
