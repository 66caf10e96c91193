"""Bilinear doubling with aligned corners, and its transpose.

TensorFlow drops the second derivative of its own resize without an error, which turns MAML into first-order MAML.
Every form here is therefore a pair of linear maps, for `fusion.apply_linear`.
"""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


def double_by_resizing(images: tf.Tensor) -> tf.Tensor:
    """(N, H, W, C) to (N, 2H, 2W, C) by TensorFlow's kernel, which is fast without XLA and computes in float32."""
    size = [2 * side for side in images.shape[1:3]]
    return tf.cast(tf.raw_ops.ResizeBilinear(images=images, size=size, align_corners=True), images.dtype)


def transpose_by_resizing(images: tf.Tensor) -> tf.Tensor:
    _, height, width, channels = images.shape
    original = tf.zeros([tf.shape(images)[0], height // 2, width // 2, channels])
    halved = tf.raw_ops.ResizeBilinearGrad(
        grads=tf.cast(images, tf.float32), original_image=original, align_corners=True
    )
    return tf.cast(halved, images.dtype)


def double_by_gathering(images: tf.Tensor) -> tf.Tensor:
    """The same map in any dtype. Fast under XLA."""
    images = double_width(images)
    return tf.cast(_multiply(_doubling_matrix(images.shape[1]), images, 1), images.dtype)


def transpose_by_gathering(images: tf.Tensor) -> tf.Tensor:
    return transpose_width(tf.cast(_multiply(_doubling_matrix(images.shape[1] // 2).T, images, 1), images.dtype))


def double_width(images: tf.Tensor) -> tf.Tensor:
    return tf.cast(_multiply(_doubling_matrix(images.shape[2]), images, 2), images.dtype)


def transpose_width(images: tf.Tensor) -> tf.Tensor:
    return tf.cast(_multiply(_doubling_matrix(images.shape[2] // 2).T, images, 2), images.dtype)


def double_height_of_taps(taps: tf.Tensor) -> tf.Tensor:
    """(N, H, W, 3C) to (N, 2H, W, C): double the output of each row of a 3x3 kernel, shift it into place, and add."""
    parts = zip(_shifted_doubling_matrices(taps.shape[1]), tf.split(taps, 3, -1), strict=True)
    return tf.cast(tf.add_n([_multiply(matrix, part, 1) for matrix, part in parts]), taps.dtype)


def transpose_height_of_taps(images: tf.Tensor) -> tf.Tensor:
    matrices = _shifted_doubling_matrices(images.shape[1] // 2)
    return tf.concat([tf.cast(_multiply(matrix.T, images, 1), images.dtype) for matrix in matrices], -1)


def double_inputs(images: tf.Tensor) -> tf.Tensor:
    """Doubling with half-pixel centres, for images that nothing is differentiated by."""
    if images.dtype != tf.float64:
        return tf.image.resize(images, [2 * side for side in images.shape[1:3]])
    for axis in (2, 1):
        images = _multiply(_doubling_matrix(images.shape[axis], aligned=False), images, axis)
    return images


def _doubling_matrix(size: int, aligned: bool = True) -> NDArray[np.float64]:
    overhang = 0 if aligned else 0.25
    positions = np.linspace(-overhang, size - 1 + overhang, 2 * size).clip(0, size - 1)
    return np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(size)))


def _shifted_doubling_matrices(size: int) -> list[NDArray[np.float64]]:
    padded = np.pad(_doubling_matrix(size), [(1, 1), (0, 0)])
    return [padded[row : row + 2 * size] for row in range(3)]


def _multiply(banded: NDArray[np.float64], images: tf.Tensor, axis: int) -> tf.Tensor:
    """Multiply along `axis` by a banded matrix, as one weighted gather for each entry of the band. At least float32."""
    band = np.count_nonzero(banded, axis=1).max()
    first = np.minimum((banded != 0).argmax(axis=1), banded.shape[1] - band)
    dtype = tf.float64 if images.dtype == tf.float64 else tf.float32
    terms = []
    for columns in first + np.arange(band)[:, None]:
        weights = banded[np.arange(len(banded)), columns].reshape(-1, *[1] * (3 - axis))
        terms.append(
            tf.cast(tf.gather(images, columns.astype(np.int32), axis=axis), dtype) * tf.constant(weights, dtype)
        )
    return tf.add_n(terms)
