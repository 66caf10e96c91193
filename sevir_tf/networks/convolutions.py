"""The networks' convolutions. Large ones on a CPU are rearranged, exactly, into forms that need less arithmetic."""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.networks import doubling, fusion, winograd
from sevir_tf.networks.kernels import ComputeOptions

_double_width = fusion.fuse_linear(doubling.double_width, doubling.transpose_width)
_double_height_of_taps = fusion.fuse_linear(doubling.double_height_of_taps, doubling.transpose_height_of_taps)


class Doubled(NamedTuple):
    """Stands for the channels of `skip`, followed by those of `coarse` at twice its height and width."""

    coarse: tf.Tensor
    skip: tf.Tensor | None = None


def convolve(compute: ComputeOptions, images: tf.Tensor | Doubled, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
    """With a padding of 1, or none for a 1x1 kernel. The images are in the compute dtype, and so is the result."""
    if isinstance(images, Doubled):
        return _convolve_doubled(compute, *images, tf.cast(kernel, images.coarse.dtype))
    taps, _, _, outputs = kernel.shape
    if taps == 1:  # Twice as fast as oneDNN's 1x1 convolution.
        pixels = tf.reshape(images, [-1, images.shape[-1]]) @ tf.cast(tf.reshape(kernel, [-1, outputs]), images.dtype)
        return tf.reshape(pixels, [-1, *images.shape[1:3], outputs])
    if stride > 1 or taps == 3:
        return tf.nn.conv2d(images, tf.cast(kernel, images.dtype), stride, "SAME")
    if outputs == 1 and compute.rearranges(images):
        # oneDNN works on 16 output channels at a time, so give it one for each tap and add them afterwards.
        images = convolve(compute, images, tf.reshape(tf.transpose(kernel, [2, 0, 1, 3]), [1, 1, -1, taps**2]))
        kernel = tf.reshape(tf.eye(taps**2), [taps, taps, -1, 1])
    elif compute.rearranges(images) and compute.repays(kernel.shape.num_elements()):
        return winograd.convolve(images, kernel)
    padded = tf.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]])  # "SAME" would pad one side by 2.
    return tf.nn.conv2d(padded, tf.cast(kernel, images.dtype), 1, "VALID")


def _convolve_doubled(
    compute: ComputeOptions, coarse: tf.Tensor, skip: tf.Tensor | None, kernel: tf.Tensor
) -> tf.Tensor:
    if not compute.rearranges(coarse):
        doubled = compute.double(coarse)
        return convolve(compute, doubled if skip is None else tf.concat([skip, doubled], -1), kernel)
    # Each row of the kernel commutes with doubling the height, so it can run first, on half as many pixels.
    _, height, width, channels = coarse.shape
    of_skip, of_coarse = tf.split(kernel, [kernel.shape[2] - channels, channels], 2)
    by_row = tf.reshape(tf.transpose(of_coarse, [1, 2, 0, 3]), [1, 3, channels, -1])
    # With each line as an image of its own, oneDNN takes the kernel's gradient up to twice as fast.
    lines = tf.reshape(_double_width(coarse), [-1, 1, 2 * width, channels])
    taps = tf.reshape(tf.nn.conv2d(lines, by_row, 1, "SAME"), [-1, height, 2 * width, by_row.shape[-1]])
    result = _double_height_of_taps(taps)
    return result if skip is None else result + convolve(compute, skip, of_skip)
