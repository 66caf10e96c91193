"""Batch norm followed by a ReLU."""

import functools
from collections.abc import Sequence

import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops import fusion

EPSILON = 1e-5


def normalise(
    compute: ComputeOptions, images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, leak: float, epsilon: float = EPSILON
) -> Sequence[tf.Tensor]:
    """Normalise (N, H, W, C) images by their own statistics, scale by `gamma`, add `beta`, and `activate`.

    Returns the result, and the batch's (C,) mean and variance, through which gradients also flow.
    """
    # TensorFlow's own batch norm serves the first order only, and beats a compiled one only in oneDNN.
    if compute.worth_tuning(images.shape) and (compute.second_order or compute.replaces_onednn):
        return _fused_normalise(leak, epsilon)(images, gamma, beta)
    if not compute.second_order and compute.xla != "step":
        return _normalise_natively(leak, epsilon, images, gamma, beta)
    return _normalise_plainly(leak, epsilon, images, gamma, beta)


def activate(images: tf.Tensor, leak: float) -> tf.Tensor:
    """Apply a ReLU whose slope below zero is `leak`."""
    if not leak:
        return tf.nn.relu(images)

    # TensorFlow's own gradient reads the input. The output has the same signs, and the next layer keeps it anyway.
    @tf.custom_gradient
    def leaky_relu(images: tf.Tensor) -> tuple[tf.Tensor, fusion.LinearMap]:
        result = tf.nn.leaky_relu(tf.stop_gradient(images), leak)
        return result, lambda cotangent: tf.raw_ops.LeakyReluGrad(gradients=cotangent, features=result, alpha=leak)

    return leaky_relu(images)


def scale_and_shift(
    gamma: tf.Tensor, beta: tf.Tensor, mean: tf.Tensor, variance: tf.Tensor, epsilon: float = EPSILON
) -> tuple[tf.Tensor, tf.Tensor]:
    """Express batch norm with known statistics as the map x * scale + shift. All arrays are (C,)."""
    scale = gamma * tf.math.rsqrt(variance + epsilon)
    return scale, beta - mean * scale


def _normalise(
    leak: float,
    epsilon: float,
    sum_pixels: fusion.Operation,
    spread: fusion.Operation,
    images: tf.Tensor,
    gamma: tf.Tensor,
    beta: tf.Tensor,
) -> Sequence[tf.Tensor]:
    values = tf.cast(images, gamma.dtype)
    count = _count_pixels(images, gamma.dtype)
    total, total_of_squares = sum_pixels(values, values * values)
    mean = total / count
    variance = tf.nn.relu(total_of_squares / count - mean * mean)  # Rounding can leave it just below zero.
    scale, shift = spread(images.shape, *scale_and_shift(gamma, beta, mean, variance, epsilon))
    return tf.cast(activate(values * scale + shift, leak), images.dtype), mean, variance


def _normalise_plainly(
    leak: float, epsilon: float, images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor
) -> Sequence[tf.Tensor]:
    return _normalise(leak, epsilon, _sum_each, lambda _, *vectors: vectors, images, gamma, beta)


def _normalise_natively(
    leak: float, epsilon: float, images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor
) -> Sequence[tf.Tensor]:
    unused = tf.zeros([0])
    normalised, mean, unbiased, *_ = tf.raw_ops.FusedBatchNormV3(
        x=images, scale=gamma, offset=beta, mean=unused, variance=unused, epsilon=epsilon
    )
    return activate(normalised, leak), mean, unbiased * (1 - 1 / _count_pixels(images, gamma.dtype))


def _count_pixels(images: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(images.shape[:-1].num_elements() or tf.reduce_prod(tf.shape(images)[:-1]), dtype)


def _sum_each(*images: tf.Tensor) -> Sequence[tf.Tensor]:
    return [tf.reduce_sum(image, [0, 1, 2]) for image in images]


# Cached, so that layers of one shape share a compiled kernel.
@functools.cache
def _fused_normalise(leak: float, epsilon: float) -> fusion.Operation:
    """Compile batch norm. Its sums are computed first and passed in, so that no derivative computes them again."""

    @fusion.compile_with_xla
    def sums(images: tf.Tensor, gamma: tf.Tensor) -> Sequence[tf.Tensor]:
        values = tf.cast(images, gamma.dtype)
        return fusion.sum_pixels(values, values * values)

    @fusion.fuse
    def normalise(images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, *known: tf.Tensor) -> Sequence[tf.Tensor]:
        def sum_pixels(*terms: tf.Tensor) -> Sequence[tf.Tensor]:
            return list(map(fusion.already_computed, known, fusion.sum_pixels(*terms), strict=True))

        return _normalise(leak, epsilon, sum_pixels, fusion.spread_over_pixels, images, gamma, beta)

    return lambda images, gamma, beta: normalise(images, gamma, beta, *sums(*map(tf.stop_gradient, (images, gamma))))
