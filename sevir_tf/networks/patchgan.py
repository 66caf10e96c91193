"""The 70x70 PatchGAN discriminator (Isola et al., 2017)."""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import Network
from sevir_tf.networks.ops.batch_norm import EPSILON
from sevir_tf.networks.ops.upsampling import upsample_inputs


class _Join(keras.layers.Layer):
    """Upsamples the satellite images to the radar's size, and appends the radar as a last channel."""

    def call(self, satellite: tf.Tensor, radar: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.cast(part, self.compute_dtype) for part in (upsample_inputs(satellite), radar)], -1)


@keras.saving.register_keras_serializable("sevir_tf")
class PatchGAN(Network):
    """Judges whether radar is real, given the satellite images of the same moment.

    It takes the pair of (N, H, W, 3) satellite images and (N, 2H, 2W, 1) radar, both z-scored, and returns
    (N, H/4 - 2, W/4 - 2, 1) logits. Each logit judges a patch of 70 by 70 radar pixels, and is high if that looks real.

    Args:
        width: The number of channels of the first layer. The widest has eight times as many.
        input_channels: The number of channels of the satellite images.
        spectral_norm: Whether to divide each kernel by its largest singular value.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    leak, epsilon, first_bias = 0.2, EPSILON, True
    """The slope of the ReLUs below zero, batch norm's epsilon, and whether the first convolution has a bias."""

    def __init__(
        self,
        width: int = 64,
        input_channels: int = 3,
        spectral_norm: bool = False,
        *,
        compute: ComputeOptions | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(input_channels, compute, **kwargs)
        self.width, self.spectral_norm = width, spectral_norm
        self.join: keras.layers.Layer = _Join(name="join", dtype=self.dtype_policy, autocast=False)
        channels = itertools.pairwise([input_channels + 1, width, 2 * width, 4 * width, 8 * width, 1])
        self.convolutions = [
            Convolution(
                f"conv{depth}",
                self.compute,
                pair,
                size=4,
                stride=2 if depth < 3 else 1,
                batch_norm=0 < depth < 4,
                epsilon=self.epsilon,
                leak=self.leak if depth < 4 else None,
                spectral=spectral_norm,
                bias=depth > 0 or self.first_bias,
            )
            for depth, pair in enumerate(channels)
        ]

    def call(self, inputs: Sequence[tf.Tensor], training: bool = False) -> tf.Tensor:
        features = self.join(*inputs)
        for convolution in self.convolutions:
            features = convolution(features, training=training)
        return features

    def symbolic_inputs(self, height: int | None = None, width: int | None = None) -> list[keras.KerasTensor]:
        radar_size = [None if side is None else 2 * side for side in (height, width)]
        return [super().symbolic_inputs(height, width), keras.Input((*radar_size, 1), name="radar")]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "spectral_norm": self.spectral_norm}
