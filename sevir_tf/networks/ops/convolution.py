"""Convolutions. On a CPU, large ones are rearranged into equal forms that need less arithmetic."""

from functools import partial
from typing import NamedTuple

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops import fusion, upsampling, winograd

_upsample_width = fusion.fuse_linear(upsampling.upsample_width, upsampling.transpose_width)
_upsample_rows, _upsample_columns = (
    fusion.fuse_linear(partial(upsampling.upsample_taps, axis), partial(upsampling.transpose_taps, axis))
    for axis in (1, 2)
)


class Upsampled(NamedTuple):
    """Stands for the channels of `skip`, followed by those of `coarse` upsampled to twice its height and width."""

    coarse: tf.Tensor
    skip: tf.Tensor | None = None


def convolve(compute: ComputeOptions, images: tf.Tensor | Upsampled, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
    """Convolve (N, H, W, C) images with a (size, size, C, outputs) kernel, and return the result in their dtype.

    The images are padded by one pixel, unless the kernel is 1x1. `Upsampled` images need a 3x3 kernel.
    """
    if isinstance(images, Upsampled):
        form = _convolve_then_upsample if _worth_rearranging(compute, images.coarse) else _upsample_then_convolve
        return form(compute, *images, tf.cast(kernel, images.coarse.dtype))
    size = kernel.shape[0]
    if size == 1:
        return _multiply_pixels(images, tf.cast(kernel, images.dtype))
    if compute.replaces_onednn and images.dtype == kernel.dtype and _worth_rearranging(compute, images):
        if (size, stride) == (3, 1):
            return _with_faster_gradients(compute, images, kernel)
        is_even = images.shape[1] % 2 == images.shape[2] % 2 == 0
        if (size, stride) == (4, 2) and is_even and _is_heavy(compute, images, kernel):
            return winograd.convolve(images, kernel, stride)
    if stride > 1 or size == 3:
        return tf.nn.conv2d(images, tf.cast(kernel, images.dtype), stride, "SAME")
    if _worth_rearranging(compute, images) and kernel.shape[-1] == 1:
        return _add_taps(images, kernel)
    if _worth_rearranging(compute, images) and compute.worth_tuning(kernel.shape):
        return winograd.convolve(images, kernel)
    return _pad_and_convolve(images, kernel)


def _worth_rearranging(compute: ComputeOptions, images: tf.Tensor) -> bool:
    """Judge as if there were ten frames, so that not even a frame's rounding depends on how many come with it."""
    return compute.worth_tuning(tf.TensorShape([10, *images.shape[1:]]))


def _is_heavy(compute: ComputeOptions, images: tf.Tensor, kernel: tf.Tensor) -> bool:
    """Say whether Winograd's method saves more than its passes over memory, and the time to compile them, cost."""
    _, height, width, _ = images.shape
    channels, outputs = kernel.shape[2:]
    return bool(min(channels, outputs) >= 16 and height * width * channels * outputs >= 40 * compute.fuse_from)


def _with_faster_gradients(compute: ComputeOptions, images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Without oneDNN, TensorFlow's gradients of a 3x3 convolution run at half the speed of the convolution itself.

    That one stays TensorFlow's, so that a prediction has nothing more to compile.
    """

    def outputs(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(images, kernel, 1, "SAME")

    def by_images(kernel: tf.Tensor, cotangent: tf.Tensor) -> tf.Tensor:
        return outputs(cotangent, winograd.flipped(kernel))

    def by_kernel(cotangent: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        return tf.compat.v1.nn.conv2d_backprop_filter(images, kernel.shape, cotangent, [1, 1, 1, 1], "SAME")

    maps: list[fusion.BilinearMap] = [outputs, by_images, by_kernel]
    if _is_heavy(compute, images, kernel):
        first = 1 if min(kernel.shape[2:]) >= 64 else 2  # On fewer channels, only the kernel's gradient gains.
        maps[first:] = winograd.compiled_maps(3, 1, kernel.dtype)[first:]
    return fusion.apply_bilinear(maps, images, kernel)


def _multiply_pixels(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Compute a 1x1 convolution as a matrix product, which is twice as fast as oneDNN's."""
    _, height, width, channels = keras.ops.shape(images)
    pixels = tf.reshape(images, [-1, channels]) @ tf.reshape(kernel, [channels, -1])
    return tf.reshape(pixels, [-1, height, width, kernel.shape[-1]])


def _pad_and_convolve(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    padded = tf.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]])  # For a 4x4 kernel, "SAME" would pad one side by 2.
    return tf.nn.conv2d(padded, tf.cast(kernel, images.dtype), 1, "VALID")


def _add_taps(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """oneDNN computes 16 output channels at once, so for a single one, each tap is a channel until they are added."""
    size, _, channels, _ = kernel.shape
    by_tap = tf.transpose(tf.reshape(kernel, [size**2, channels]))
    taps = _multiply_pixels(images, tf.cast(by_tap, images.dtype))
    return _pad_and_convolve(taps, tf.reshape(tf.eye(size**2), [size, size, size**2, 1]))


def _upsample_then_convolve(
    compute: ComputeOptions, coarse: tf.Tensor, skip: tf.Tensor | None, kernel: tf.Tensor
) -> tf.Tensor:
    fine = upsampling.upsample(compute, coarse)
    return convolve(compute, fine if skip is None else tf.concat([skip, fine], -1), kernel)


def _convolve_then_upsample(
    compute: ComputeOptions, coarse: tf.Tensor, skip: tf.Tensor | None, kernel: tf.Tensor
) -> tf.Tensor:
    """Each tap of the kernel commutes with upsampling, so it can run first, on fewer pixels."""
    _, height, width, channels = coarse.shape
    of_skip, of_coarse = tf.split(kernel, [kernel.shape[2] - channels, channels], 2)
    if compute.replaces_onednn:
        by_tap = tf.reshape(tf.transpose(of_coarse, [2, 1, 0, 3]), [1, 1, channels, -1])
        rows = _upsample_columns(_multiply_pixels(coarse, by_tap))
    else:  # In oneDNN, arithmetic is cheap beside memory, so only the height is upsampled last.
        by_row = tf.reshape(tf.transpose(of_coarse, [1, 2, 0, 3]), [1, 3, channels, -1])
        # With each line as an image of its own, oneDNN takes the kernel's gradient up to twice as fast.
        lines = tf.reshape(_upsample_width(coarse), [-1, 1, 2 * width, channels])
        rows = tf.reshape(tf.nn.conv2d(lines, by_row, 1, "SAME"), [-1, height, 2 * width, by_row.shape[-1]])
    result = _upsample_rows(rows)
    return result if skip is None else result + convolve(compute, skip, of_skip)
