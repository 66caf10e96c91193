"""Winograd's convolution (Lavin and Gray, 2016), with a fifth of the products for a 3x3 kernel and a seventh for 4x4.

The images and the kernel are taken as polynomials and evaluated at some points, one tile of pixels at a time. At each
point, the convolution is then one matrix product over the channels. Both gradients work in the same way.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.networks.ops import fusion

_TILE = 6
"""Output pixels along a tile's side. In float32, the relative error is 5e-6 for a 3x3 kernel and 2e-5 for 4x4."""
_TILES_AT_ONCE = 512
"""With fewer, the matrix products are too short. With many more, their operands do not stay in the cache."""


def convolve(images: tf.Tensor, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
    """Convolve (N, H, W, C) images, padded by one pixel, with a square kernel. `stride` must divide its side, H and W.

    It computes in the kernel's dtype, which must be at least float32: half precision is too coarse for this method.
    """
    return fusion.apply_bilinear(compiled_maps(kernel.shape[0], stride, kernel.dtype), images, kernel)


# Cached, so that layers of one shape share a compiled kernel.
@functools.cache
def compiled_maps(side: int, stride: int, dtype: tf.DType) -> Sequence[fusion.BilinearMap]:
    """Return the convolution and its gradients by the images and by the kernel, for `fusion.apply_bilinear`."""
    method = _Method(side // stride, stride, dtype)
    return [fusion.compile_with_xla(each) for each in (method.outputs, method.by_images, method.by_kernel)]


@dataclass(frozen=True)
class _Method:
    """A strided convolution becomes one of stride 1, with `taps` along each side, over blocks of pixels."""

    taps: int
    stride: int
    dtype: tf.DType

    def outputs(self, images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        weights = self._evaluate_kernel(self._over_blocks(kernel))
        return _map_in_parts(lambda part: self._convolve(*self._blocks(part), weights), images)

    def by_images(self, kernel: tf.Tensor, cotangent: tf.Tensor) -> tf.Tensor:
        weights = self._evaluate_kernel(flipped(self._over_blocks(kernel)))

        def of_part(part: tf.Tensor) -> tf.Tensor:
            if self.stride == 1:
                return self._convolve(part, self.taps - 2, weights)
            blocks = fusion.stored(self._convolve(part, self.taps - 1, weights))
            return tf.nn.depth_to_space(blocks, self.stride)[:, 1:-1, 1:-1]

        return _map_in_parts(of_part, cotangent)

    def by_kernel(self, cotangent: tf.Tensor, images: tf.Tensor) -> tf.Tensor:
        (_, *size, outputs), channels, count = cotangent.shape, images.shape[-1], _frames_at_once(cotangent)

        def add_part(total: tf.Tensor, parts: Sequence[tf.Tensor]) -> tf.Tensor:
            first = self._evaluate_tiles(*self._blocks(parts[0]), size, self._interpolation())
            second = self._evaluate_tiles(parts[1], 0, size, self._evaluation(_TILE))
            # XLA's fast matrix product takes no transposed operand.
            return total + fusion.stored(tf.transpose(first, [0, 2, 1])) @ second

        zeros = tf.zeros([self._points**2, self.stride**2 * channels, outputs], self.dtype)
        total = tf.foldl(add_part, [_in_parts(each, count) for each in (images, cotangent)], zeros)
        by_tap = tf.transpose(self._kernel_evaluation()) @ tf.reshape(total, [self._points**2, -1])
        by_block, side = tf.reshape(by_tap, [*[self.taps] * 2, *[self.stride] * 2, -1]), self.taps * self.stride
        return tf.reshape(tf.transpose(by_block, [0, 2, 1, 3, 4]), [side, side, channels, outputs])

    def _blocks(self, images: tf.Tensor) -> tuple[tf.Tensor, int]:
        """Move each block of pixels into the channels. Also returns the padding that is still to be added."""
        if self.stride == 1:
            return images, 1
        return fusion.stored(tf.nn.space_to_depth(tf.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]]), self.stride)), 0

    def _over_blocks(self, kernel: tf.Tensor) -> tf.Tensor:
        by_block = tf.transpose(tf.reshape(kernel, [*[self.taps, self.stride] * 2, -1]), [0, 2, 1, 3, 4])
        return tf.reshape(by_block, [self.taps, self.taps, -1, kernel.shape[-1]])

    def _convolve(self, images: tf.Tensor, padding: int, weights: tf.Tensor) -> tf.Tensor:
        height, width = size = [side + 2 * padding - self.taps + 1 for side in images.shape[1:3]]
        (down, across), outputs, back = _tile_counts(size), weights.shape[-1], self._evaluation(_TILE).T
        values = self._evaluate_tiles(images, padding, size, self._interpolation()) @ weights
        values = tf.reshape(values, [self._points, self._points, -1, outputs])
        values = fusion.stored(_combine(back, tf.unstack(values, axis=1), axis=2))
        values = _combine(back, tf.unstack(tf.reshape(values, [self._points, -1, across * _TILE * outputs])), axis=1)
        whole = tf.reshape(tf.cast(values, images.dtype), [-1, down * _TILE, across * _TILE, outputs])
        return whole[:, :height, :width]

    def _evaluate_tiles(
        self, images: tf.Tensor, padding: int, size: Sequence[int], matrix: NDArray[np.float64]
    ) -> tf.Tensor:
        """Apply `matrix` along both axes of the pixels for each tile of an output of `size`: (points², tiles, C)."""
        (_, height, width, channels), (down, across), span = images.shape, _tile_counts(size), matrix.shape[1]
        spare = int(span > _TILE)  # Tiles that overlap reach into one more.
        rows, columns = (_TILE * (count + spare) - padding for count in (down, across))
        values = tf.pad(images, [[0, 0], [padding, rows - height], [padding, columns - width], [0, 0]])

        def pixels(values: tf.Tensor, count: int) -> list[tf.Tensor]:
            return [values[:, :, pixel // _TILE : pixel // _TILE + count, pixel % _TILE] for pixel in range(span)]

        values = tf.reshape(tf.cast(values, self.dtype), [1, -1, down + spare, _TILE, values.shape[2] * channels])
        values = fusion.stored(_combine(matrix, pixels(values, down), axis=0))
        values = tf.reshape(values, [self._points, -1, across + spare, _TILE, channels])
        return tf.reshape(_combine(matrix, pixels(values, across), axis=1), [self._points**2, -1, channels])

    def _evaluate_kernel(self, kernel: tf.Tensor) -> tf.Tensor:
        return tf.reshape(self._kernel_evaluation() @ tf.reshape(kernel, [self.taps**2, -1]), [-1, *kernel.shape[2:]])

    def _kernel_evaluation(self) -> tf.Tensor:
        return tf.constant(np.kron(self._evaluation(self.taps), self._evaluation(self.taps)), self.dtype)

    def _interpolation(self) -> NDArray[np.float64]:
        return np.linalg.inv(self._evaluation(self._points)).T

    def _evaluation(self, coefficients: int) -> NDArray[np.float64]:
        """Evaluates a homogeneous polynomial at points spread evenly over a half circle, which keeps rounding small."""
        angles, powers = np.linspace(0, np.pi, self._points, endpoint=False)[:, None], np.arange(coefficients)
        return np.asarray(np.cos(angles) ** powers[::-1] * np.sin(angles) ** powers)

    @property
    def _points(self) -> int:
        return _TILE + self.taps - 1


def flipped(kernel: tf.Tensor) -> tf.Tensor:
    """Return the kernel whose convolution is the transpose of this one's."""
    return tf.transpose(tf.reverse(kernel, [0, 1]), [0, 1, 3, 2])


def _combine(matrix: NDArray[np.float64], parts: Sequence[tf.Tensor], axis: int) -> tf.Tensor:
    """Multiply a vector of tensors by a matrix, in one loop. The results lie along a new `axis`."""
    columns = matrix.T.reshape(len(parts), -1, *[1] * (parts[0].shape.rank - axis))
    return tf.add_n([tf.expand_dims(part, axis) * column for part, column in zip(parts, columns, strict=True)])


def _map_in_parts(function: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor) -> tf.Tensor:
    parts = tf.map_fn(function, _in_parts(images, _frames_at_once(images)))
    return tf.reshape(parts, [images.shape[0] or -1, *parts.shape[2:]])


def _in_parts(images: tf.Tensor, count: int) -> tf.Tensor:
    return tf.reshape(images, [-1, count, *images.shape[1:]])


def _frames_at_once(images: tf.Tensor) -> int:
    frames, tiles = images.shape[0] or 1, math.prod(_tile_counts(images.shape[1:3]))
    return next((count for count in range(1, frames) if not frames % count and count * tiles >= _TILES_AT_ONCE), frames)


def _tile_counts(size: Sequence[int]) -> list[int]:
    return [math.ceil(side / _TILE) for side in size]
