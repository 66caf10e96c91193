"""The operations between the convolutions, each in the form that is fastest and twice differentiable where it runs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tensorflow as tf

from sevir_tf.networks import doubling, fusion

EPSILON = 1e-5


@dataclass(frozen=True)
class ComputeOptions:
    """How networks compute. Images are (N, H, W, C) throughout."""

    precision: str = "float32"
    """The name of a Keras dtype policy."""
    xla: Literal["nothing", "layers", "step"] = "nothing"
    """What XLA compiles: nothing, each large layer between the convolutions, or the caller's whole step."""
    fuse_from: int = 200_000
    """The number of values from which a layer repays the time to compile or rearrange it."""
    second_order: bool = True
    """False promises that nothing is differentiated twice, or through batch statistics, for a faster kernel."""

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A pure function under XLA, if whole steps are compiled."""
        return fusion.compile_with_xla(function) if self.xla == "step" else function

    def normalise(
        self, images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, leak: float, epsilon: float = EPSILON
    ) -> Sequence[tf.Tensor]:
        """Batch norm and a leaky ReLU. Also returns the batch's mean and variance, both differentiable."""
        if self._fuses(images):
            return _fused_normalise(leak, epsilon)(images, gamma, beta)
        if not self.second_order and self.xla != "step":
            return _normalise_natively(leak, epsilon, images, gamma, beta)
        return _normalise(leak, epsilon, _sum_each, lambda _, *vectors: vectors, images, gamma, beta)

    def pool(self, images: tf.Tensor) -> tf.Tensor:
        """The maximum of each 2x2 block."""
        if self._fuses(images):
            return _fused_pool()(images)[0]
        if self.xla == "step":  # XLA cannot compile max_pool2d's second derivative in half precision.
            return _pool_by_reshaping(images)[0]
        return tf.nn.max_pool2d(images, 2, 2, "VALID")

    def double(self, images: tf.Tensor) -> tf.Tensor:
        """Bilinear doubling with aligned corners."""
        if self.xla == "step" or images.dtype == tf.float64:
            return fusion.apply_linear(doubling.double_by_gathering, doubling.transpose_by_gathering, images)
        return fusion.apply_linear(doubling.double_by_resizing, doubling.transpose_by_resizing, images)

    def rearranges(self, images: tf.Tensor) -> bool:
        """Whether convolving `images` is worth a form that takes longer to trace and compile.

        It is judged as for ten frames, so that not even a frame's rounding depends on how many come with it.
        """
        return self.repays(10 * images.shape[1:].num_elements())

    def repays(self, size: int | None) -> bool:
        return self.xla == "layers" and size is not None and size >= self.fuse_from

    def _fuses(self, images: tf.Tensor) -> bool:
        # Without second derivatives, oneDNN's own layers are as fast as compiled ones, and start at once.
        return self.second_order and self.repays(images.shape.num_elements())


def activate(images: tf.Tensor, leak: float) -> tf.Tensor:
    return tf.nn.leaky_relu(images, leak) if leak else tf.nn.relu(images)


def scale_and_shift(
    gamma: tf.Tensor, beta: tf.Tensor, mean: tf.Tensor, variance: tf.Tensor, epsilon: float = EPSILON
) -> tuple[tf.Tensor, tf.Tensor]:
    """Batch norm as the map x * scale + shift."""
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


def _pool_by_reshaping(images: tf.Tensor) -> Sequence[tf.Tensor]:
    _, height, width, channels = images.shape
    blocks = tf.reshape(images, [-1, height // 2, 2, width // 2, 2, channels])
    pairs = tf.maximum(blocks[:, :, 0], blocks[:, :, 1])  # XLA's derivatives of reduce_max are many times slower.
    return [tf.maximum(pairs[:, :, :, 0], pairs[:, :, :, 1])]


# Cached, so that layers of one shape share a compiled kernel.
@functools.cache
def _fused_normalise(leak: float, epsilon: float) -> fusion.Operation:
    """The sums are taken apart and passed in, so that no derivative has to take them again."""

    @fusion.compile_with_xla
    def sums(images: tf.Tensor, gamma: tf.Tensor) -> Sequence[tf.Tensor]:
        values = tf.cast(images, gamma.dtype)
        return fusion.sum_pixels(values, values * values)

    @fusion.fuse
    def normalise(images: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, *known: tf.Tensor) -> Sequence[tf.Tensor]:
        def sum_pixels(*terms: tf.Tensor) -> Sequence[tf.Tensor]:
            return list(map(fusion.already_computed, known, fusion.sum_pixels(*terms)))

        return _normalise(leak, epsilon, sum_pixels, fusion.spread_over_pixels, images, gamma, beta)

    return lambda images, gamma, beta: normalise(images, gamma, beta, *sums(*map(tf.stop_gradient, (images, gamma))))


@functools.cache
def _fused_pool() -> fusion.Operation:
    return fusion.fuse(_pool_by_reshaping)
