"""Winograd's convolution (Lavin and Gray, 2016), which needs a seventh of the products for a 4x4 kernel.

It is written as matrix products and transposes, so that TensorFlow differentiates it to any order.
"""

import math

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

_TILE, _TILE_IN_HALF_PRECISION = 6, 8
"""Output pixels along a tile's side. The relative errors are 2e-5 and 1e-4, which half precision rounds away."""


def convolve(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Convolve (N, H, W, C) images with stride 1 and a padding of 1.

    It computes in the kernel's dtype, which must be at least float32: half precision is too coarse for this method.
    """
    _, height, width, channels = images.shape
    taps, _, _, outputs = kernel.shape
    tile = _TILE_IN_HALF_PRECISION if images.dtype.size == 2 else _TILE
    points = tile + taps - 1
    rows_in, rows_out, columns_in, columns_out, kernel_in = (
        tf.constant(matrix, kernel.dtype)
        for matrix in (
            *_along_axis(height, taps, tile),
            *_along_axis(width, taps, tile),
            np.kron(_evaluation(points, taps), _evaluation(points, taps)),
        )
    )
    down, across = rows_in.shape[0] // points, columns_in.shape[0] // points

    values = rows_in @ tf.reshape(tf.cast(images, kernel.dtype), [-1, height, width * channels])
    values = columns_in @ tf.reshape(values, [-1, width, channels])
    values = tf.transpose(tf.reshape(values, [-1, points, down, points, across * channels]), [1, 3, 0, 2, 4])

    weights = tf.reshape(kernel_in @ tf.reshape(kernel, [taps**2, -1]), [points**2, channels, outputs])
    values = tf.reshape(values, [points**2, -1, channels]) @ weights

    values = tf.transpose(tf.reshape(values, [points, points, -1, down, across * outputs]), [2, 0, 3, 1, 4])
    values = columns_out @ tf.reshape(values, [-1, points * across, outputs])
    values = rows_out @ tf.reshape(values, [-1, points * down, columns_out.shape[0] * outputs])
    return tf.reshape(tf.cast(values, images.dtype), [-1, rows_out.shape[0], columns_out.shape[0], outputs])


def _along_axis(size: int, taps: int, tile: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The matrices from a line of pixels to its values by (point, tile), and from their products to the output."""
    points, length = tile + taps - 1, size + 3 - taps
    tiles = math.ceil(length / tile)
    inward, outward = np.zeros((points, tiles, tiles * tile + taps - 1)), np.zeros((tiles * tile, points, tiles))
    for number, start in enumerate(range(0, length, tile)):
        inward[:, number, start : start + points] = np.linalg.inv(_evaluation(points, points)).T
        outward[start : start + tile, :, number] = _evaluation(points, tile).T
    return inward[..., 1 : size + 1].reshape(-1, size), outward[:length].reshape(length, -1)


def _evaluation(points: int, coefficients: int) -> NDArray[np.float64]:
    """Evaluates a homogeneous polynomial at points spread evenly over a half circle, which keeps rounding small."""
    angles, powers = np.linspace(0, np.pi, points, endpoint=False)[:, None], np.arange(coefficients)
    return np.asarray(np.cos(angles) ** powers[::-1] * np.sin(angles) ** powers)
