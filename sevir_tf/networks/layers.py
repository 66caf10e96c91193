"""The layers that the networks are made of."""

import keras
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops.batch_norm import EPSILON, activate, normalise, scale_and_shift
from sevir_tf.networks.ops.convolution import Upsampled, convolve
from sevir_tf.networks.ops.pooling import pool
from sevir_tf.networks.ops.spectral_norm import spectral_norm

MOMENTUM = 0.9
"""The share of a batch norm's moving averages that each training step keeps."""

_DEFAULT_GAIN = 1 / 3
"""The variance of initial kernels, times their fan-in. It is PyTorch's, for which the thesis chose its rates."""
_RELU_GAIN = 2.0
"""This gain keeps the signal's size through a ReLU, where no batch norm restores it."""


class _KernelLayer(keras.layers.Layer):
    """A layer with a kernel and, if it asks for one, a batch norm with moving averages."""

    def __init__(self, name: str, compute: ComputeOptions, shape: tuple[int, ...], gain: float = _DEFAULT_GAIN) -> None:
        super().__init__(name=name, dtype=compute.precision, autocast=False)
        self.compute = compute
        self.kernel = self._add("kernel", keras.initializers.VarianceScaling(gain, "fan_in", "uniform"), shape)
        self.built = True

    def _add(self, name: str, initializer: object, shape: tuple[int, ...], trainable: bool = True) -> keras.Variable:
        return self.add_weight(shape, initializer, name=name, trainable=trainable, autocast=False, aggregation="mean")

    def _add_batch_norm(self, channels: int, epsilon: float) -> None:
        self.epsilon = epsilon
        self.gamma = self._add("gamma", "ones", (channels,))
        self.beta = self._add("beta", "zeros", (channels,))
        self.mean = self._add("mean", "zeros", (channels,), trainable=False)
        self.variance = self._add("variance", "ones", (channels,), trainable=False)

    def _normalise_batch(self, images: tf.Tensor, leak: float) -> tf.Tensor:
        images, mean, variance = normalise(self.compute, images, self.gamma.value, self.beta.value, leak, self.epsilon)
        self.mean.assign(MOMENTUM * self.mean.value + (1 - MOMENTUM) * mean)
        self.variance.assign(MOMENTUM * self.variance.value + (1 - MOMENTUM) * variance)
        return images

    def _scale_and_shift(self) -> tuple[tf.Tensor, tf.Tensor]:
        return scale_and_shift(self.gamma.value, self.beta.value, self.mean.value, self.variance.value, self.epsilon)

    def _convolve(self, images: tf.Tensor | Upsampled, kernel: tf.Tensor, stride: int = 1) -> tf.Tensor:
        images = images if isinstance(images, Upsampled) else tf.cast(images, self.compute_dtype)
        return convolve(self.compute, images, tf.convert_to_tensor(kernel), stride)


class Convolution(_KernelLayer):
    """A convolution, then batch norm or else any bias, then a ReLU of slope `leak` below zero (None: linear)."""

    def __init__(
        self,
        name: str,
        compute: ComputeOptions,
        channels: tuple[int, int],
        *,
        size: int = 3,
        stride: int = 1,
        batch_norm: bool = True,
        epsilon: float = EPSILON,
        leak: float | None = 0.0,
        spectral: bool = False,
        bias: bool = True,
    ) -> None:
        gain = _RELU_GAIN if leak == 0 and not batch_norm else _DEFAULT_GAIN
        super().__init__(name, compute, (size, size, *channels), gain)
        self.stride, self.batch_norm, self.leak, self.spectral = stride, batch_norm, leak, spectral
        if batch_norm:
            self._add_batch_norm(channels[1], epsilon)
        else:
            self.bias = self._add("bias", "zeros", channels[1:]) if bias else None

    def call(self, images: tf.Tensor | Upsampled, training: bool = False) -> tf.Tensor:
        kernel = tf.convert_to_tensor(self.kernel.value)
        if self.spectral:
            kernel /= spectral_norm(kernel)
        if self.batch_norm and training and self.trainable:
            return self._normalise_batch(self._convolve(images, kernel, self.stride), self.leak or 0.0)
        if self.batch_norm:
            # Known statistics fold into the kernel, which saves a pass over the images and the memory for it.
            scale, bias = self._scale_and_shift()
            kernel *= scale
        elif self.bias is None:
            return activate(self._convolve(images, kernel, self.stride), self.leak or 0.0)
        else:
            bias = self.bias.value
        images = self._convolve(images, kernel, self.stride)
        if self.leak is None:  # An output layer: what follows it is a loss, in full precision.
            return tf.cast(images, self.variable_dtype) + bias
        # On a CPU, the gradient of bias_add sums bfloat16 in bfloat16, and so stops growing after some 256 pixels.
        add = tf.add if images.dtype == tf.bfloat16 else tf.nn.bias_add
        return activate(add(images, tf.cast(bias, images.dtype)), self.leak)


class TransposedConvolution(_KernelLayer):
    """A 2x2 transposed convolution of stride 2, then batch norm and a ReLU over [skip, upsampled]."""

    def __init__(
        self, name: str, compute: ComputeOptions, channels: tuple[int, int], skip: int, epsilon: float
    ) -> None:
        # Its 2x2 blocks do not overlap, so it is a 1x1 convolution to the four pixels of each.
        super().__init__(name, compute, (1, 1, channels[0], 4 * channels[1]))
        self._add_batch_norm(skip + channels[1], epsilon)

    def call(self, images: tf.Tensor, skip: tf.Tensor | None, training: bool = False) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(images)
        channels = self.kernel.shape[-1] // 4
        blocks = tf.reshape(self._convolve(images, self.kernel.value), [-1, width, 2, 2 * channels])
        images = tf.reshape(tf.transpose(blocks, [0, 2, 1, 3]), [-1, 2 * height, 2 * width, channels])
        if skip is not None:
            images = tf.concat([skip, images], -1)
        if training and self.trainable:
            return self._normalise_batch(images, 0.0)
        scale, shift = (tf.cast(part, images.dtype) for part in self._scale_and_shift())
        return tf.nn.relu(images * scale + shift)


class Block(keras.layers.Layer):
    """Two 3x3 convolutions, each with batch norm (or a bias) and a ReLU, through `channels` = (in, middle, out)."""

    def __init__(
        self,
        name: str,
        compute: ComputeOptions,
        channels: tuple[int, int, int],
        batch_norm: bool = True,
        epsilon: float = EPSILON,
    ) -> None:
        super().__init__(name=name, dtype=compute.precision, autocast=False)
        self.compute = compute
        self.first = Convolution(f"{name}a", compute, channels[:2], batch_norm=batch_norm, epsilon=epsilon)
        self.second = Convolution(f"{name}b", compute, channels[1:], batch_norm=batch_norm, epsilon=epsilon)
        self.built = True

    def call(self, images: tf.Tensor | Upsampled, training: bool = False) -> tf.Tensor:
        return self.second(self.first(images, training=training), training=training)


class DownBlock(Block):
    """A block that first halves the height and width by max pooling."""

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return super().call(pool(self.compute, images), training)


class UpBlock(Block):
    """A block that first upsamples bilinearly to twice the height and width, and puts the channels of `skip` first."""

    def call(  # type: ignore[override]
        self, images: tf.Tensor, skip: tf.Tensor | None = None, training: bool = False
    ) -> tf.Tensor:
        return super().call(Upsampled(images, skip), training)


def check_size(images: tf.Tensor) -> None:
    """Refuse (N, H, W, C) images that a U-Net cannot halve four times."""
    height, width = images.shape[1:3]
    if any(side is not None and side % 16 for side in (height, width)):
        raise UserError(f"The images are {height} by {width} pixels. Pad or crop both sides to a multiple of 16.")
