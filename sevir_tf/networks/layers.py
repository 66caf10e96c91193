"""The layers that the networks are made of."""

import keras
import tensorflow as tf

from sevir_tf.networks.kernels import Kernels, activate, scale_and_shift
from sevir_tf.networks.spectral_norm import spectral_norm


class Convolution(keras.layers.Layer):
    """A convolution, then batch norm or else a bias, then a ReLU of slope `leak` below zero (None: linear).

    In training, the layer's `mean` and `variance` are set to the batch's own, which is how `Network.apply` returns
    them. Averaging them over steps is the trainer's job, since only it knows what a step is.
    """

    def __init__(
        self,
        name: str,
        kernels: Kernels,
        channels: tuple[int, int],
        *,
        size: int = 3,
        stride: int = 1,
        batch_norm: bool = True,
        leak: float | None = 0.0,
        spectral: bool = False,
    ) -> None:
        super().__init__(name=name, dtype=kernels.precision, autocast=False)
        self.kernels, self.stride, self.leak = kernels, stride, leak
        self.batch_norm, self.spectral = batch_norm, spectral
        # PyTorch's default scale, which the thesis's learning rates were chosen for.
        initializer = keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")
        self.kernel = self._add("kernel", initializer, (size, size, *channels))
        if batch_norm:
            self.gamma = self._add("gamma", "ones", channels[1:])
            self.beta = self._add("beta", "zeros", channels[1:])
            self.mean = self._add("mean", "zeros", channels[1:], trainable=False)
            self.variance = self._add("variance", "ones", channels[1:], trainable=False)
        else:
            self.bias = self._add("bias", "zeros", channels[1:])
        self.built = True

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        kernel = tf.convert_to_tensor(self.kernel.value)
        if self.spectral:
            kernel /= spectral_norm(kernel)
        if self.batch_norm and training:
            images, mean, variance = self.kernels.normalise(
                self._convolve(images, kernel), self.gamma.value, self.beta.value, self.leak or 0.0
            )
            self.mean.assign(mean)
            self.variance.assign(variance)
            return images
        if self.batch_norm:
            # Known statistics fold into the kernel, which saves a pass over the images and the memory for it.
            scale, bias = scale_and_shift(self.gamma.value, self.beta.value, self.mean.value, self.variance.value)
            kernel *= scale
        else:
            bias = self.bias.value
        images = self._convolve(images, kernel)
        if self.leak is None:  # An output layer: what follows it is a loss, in full precision.
            return tf.cast(images, self.variable_dtype) + bias
        return activate(tf.nn.bias_add(images, tf.cast(bias, images.dtype)), self.leak)

    def _convolve(self, images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        images, kernel = tf.cast(images, self.compute_dtype), tf.cast(kernel, self.compute_dtype)
        if self.stride == 1 and kernel.shape[0] % 2 == 0:  # Here "SAME" would pad one side by 2.
            return tf.nn.conv2d(tf.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]]), kernel, 1, "VALID")
        return tf.nn.conv2d(images, kernel, self.stride, "SAME")

    def _add(self, name: str, initializer: object, shape: tuple[int, ...], trainable: bool = True) -> keras.Variable:
        return self.add_weight(shape, initializer, name=name, trainable=trainable, autocast=False)


class Block(keras.layers.Layer):
    """Twice a 3x3 convolution, batch norm and ReLU, through `channels` = (in, middle, out)."""

    def __init__(self, name: str, kernels: Kernels, channels: tuple[int, int, int]) -> None:
        super().__init__(name=name, dtype=kernels.precision, autocast=False)
        self.first = Convolution(f"{name}a", kernels, channels[:2])
        self.second = Convolution(f"{name}b", kernels, channels[1:])
        self.built = True

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.second(self.first(images, training=training), training=training)
