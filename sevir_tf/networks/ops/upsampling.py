"""Bilinear upsampling by a factor of two, with aligned corners.

TensorFlow drops the second derivative of its own resize without an error, which turns MAML into first-order MAML.
Every form here is therefore a linear map paired with its transpose, for `fusion.apply_linear`.
"""

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops import fusion


def upsample(compute: ComputeOptions, images: tf.Tensor) -> tf.Tensor:
    """Upsample (N, H, W, C) images to (N, 2H, 2W, C). Images of unknown size are interpolated in float32."""
    if _has_known_size(images) and (compute.xla == "step" or images.dtype == tf.float64):
        return fusion.apply_linear(_upsample_by_gathering, _transpose_by_gathering, images)
    return fusion.apply_linear(_upsample_by_resizing, _transpose_by_resizing, images)


def _upsample_by_resizing(images: tf.Tensor) -> tf.Tensor:
    """Use TensorFlow's own operation, which is fast without XLA and computes in float32."""
    size = [2 * side for side in keras.ops.shape(images)[1:3]]
    return tf.cast(tf.raw_ops.ResizeBilinear(images=images, size=size, align_corners=True), images.dtype)


def _transpose_by_resizing(images: tf.Tensor) -> tf.Tensor:
    count, height, width, channels = keras.ops.shape(images)
    original = tf.zeros([count, height // 2, width // 2, channels])
    halved = tf.raw_ops.ResizeBilinearGrad(
        grads=tf.cast(images, tf.float32), original_image=original, align_corners=True
    )
    return tf.cast(halved, images.dtype)


def _upsample_by_gathering(images: tf.Tensor) -> tf.Tensor:
    """Compute the same map in any dtype, in a form that is fast under XLA."""
    images = upsample_width(images)
    return tf.cast(_multiply(_upsampling_matrix(images.shape[1]), images, 1), images.dtype)


def _transpose_by_gathering(images: tf.Tensor) -> tf.Tensor:
    return transpose_width(tf.cast(_multiply(_upsampling_matrix(images.shape[1] // 2).T, images, 1), images.dtype))


def upsample_width(images: tf.Tensor) -> tf.Tensor:
    """Upsample (N, H, W, C) images to (N, H, 2W, C)."""
    return tf.cast(_multiply(_upsampling_matrix(images.shape[2]), images, 2), images.dtype)


def transpose_width(images: tf.Tensor) -> tf.Tensor:
    """Apply the transpose of `upsample_width`."""
    return tf.cast(_multiply(_upsampling_matrix(images.shape[2] // 2).T, images, 2), images.dtype)


def upsample_taps(axis: int, taps: tf.Tensor) -> tf.Tensor:
    """Upsample the outputs of a kernel's three rows (axis 1) or columns (axis 2), shift each into place, and add them.

    For rows, that maps (N, H, W, 3C) to (N, 2H, W, C).
    """
    parts = zip(_shifted_upsampling_matrices(taps.shape[axis]), tf.split(taps, 3, -1), strict=True)
    return tf.cast(tf.add_n([_multiply(matrix, part, axis) for matrix, part in parts]), taps.dtype)


def transpose_taps(axis: int, images: tf.Tensor) -> tf.Tensor:
    """Apply the transpose of `upsample_taps`."""
    matrices = _shifted_upsampling_matrices(images.shape[axis] // 2)
    return tf.concat([tf.cast(_multiply(matrix.T, images, axis), images.dtype) for matrix in matrices], -1)


def upsample_inputs(images: tf.Tensor) -> tf.Tensor:
    """Upsample (N, H, W, C) inputs with half-pixel centres. The result must not be differentiated twice by them."""
    if images.dtype != tf.float64 or not _has_known_size(images):
        return tf.image.resize(images, [2 * side for side in keras.ops.shape(images)[1:3]])
    for axis in (2, 1):
        images = _multiply(_upsampling_matrix(images.shape[axis], aligned=False), images, axis)
    return images


def _has_known_size(images: tf.Tensor) -> bool:
    return images.shape[1:3].is_fully_defined()


def _upsampling_matrix(size: int, aligned: bool = True) -> NDArray[np.float64]:
    overhang = 0 if aligned else 0.25
    positions = np.linspace(-overhang, size - 1 + overhang, 2 * size).clip(0, size - 1)
    return np.maximum(0, 1 - np.abs(positions[:, None] - np.arange(size)))


def _shifted_upsampling_matrices(size: int) -> list[NDArray[np.float64]]:
    padded = np.pad(_upsampling_matrix(size), [(1, 1), (0, 0)])
    return [padded[row : row + 2 * size] for row in range(3)]


def _multiply(banded: NDArray[np.float64], images: tf.Tensor, axis: int) -> tf.Tensor:
    """Multiply along `axis` by a banded matrix, in at least float32, with one gather for each entry of the band."""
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
