"""Linear filters of (N, H, W, C) images."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def pool(images: tf.Tensor, factor: int) -> tf.Tensor:
    """Return the means over squares of `factor` pixels to a side."""
    return images if factor == 1 else tf.nn.avg_pool2d(images, factor, factor, "VALID")


def pool_valid(images: tf.Tensor, valid: tf.Tensor, factor: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the means of the valid pixels in squares of `factor` pixels to a side, and the share that is valid."""
    share = pool(valid, factor)
    return tf.math.divide_no_nan(pool(images * valid, factor), share), share


def blur(images: tf.Tensor, deviation: float) -> tf.Tensor:
    """Convolve with a Gaussian of this standard deviation in pixels, cut off at 2.5 of them. Outside is 0."""
    reach = round(2.5 * deviation)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    kernel = np.tile(taps[:, None, None, None] / taps.sum(), [1, 1, images.shape[-1], 1])
    for each in (kernel, kernel.swapaxes(0, 1)):
        images = tf.nn.depthwise_conv2d(images, tf.constant(each, images.dtype), [1, 1, 1, 1], "SAME")
    return images


def blur_valid(images: tf.Tensor, valid: tf.Tensor, deviation: float) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the Gaussian mean of the valid pixels around each pixel, and the share of them that is valid."""
    share = blur(valid, deviation)
    return tf.math.divide_no_nan(blur(images * valid, deviation), share), share


def upsample(images: tf.Tensor) -> tf.Tensor:
    """Double (N, H, W, 1) images bilinearly. XLA cannot differentiate `tf.image.resize`, which gives the same."""
    plane = images[..., 0]
    for _ in range(2):
        padded = tf.concat([plane[:, :1], plane, plane[:, -1:]], 1)
        pairs = tf.stack([0.75 * plane + 0.25 * padded[:, :-2], 0.75 * plane + 0.25 * padded[:, 2:]], 2)
        count, height, width = tf.unstack(tf.shape(plane), 3)
        plane = tf.transpose(tf.reshape(pairs, [count, 2 * height, width]), [0, 2, 1])
    return plane[..., None]


def one_by_one(function: Callable[..., Any], *frames: tf.Tensor, dtypes: Any = tf.float32) -> Any:
    """Return `function(*frames)`, whose results have these `dtypes`, with the working memory of a single frame."""

    def of_one(frame: tuple[tf.Tensor, ...]) -> Any:
        return tf.nest.map_structure(lambda result: result[0], function(*(each[None] for each in frame)))

    return tf.map_fn(of_one, frames, fn_output_signature=dtypes, parallel_iterations=1)
