"""The 70x70 PatchGAN discriminator (Isola et al., 2017)."""

import itertools

import tensorflow as tf

from sevir_tf.networks.doubling import double_inputs
from sevir_tf.networks.kernels import ComputeOptions
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import Network


class PatchGAN(Network):
    """(N, H, W, 3) inputs and (N, 2H, 2W, 1) radar to one logit for each patch: is this radar real?"""

    def __init__(
        self, compute: ComputeOptions, width: int = 64, input_channels: int = 3, spectral: bool = False
    ) -> None:
        super().__init__(compute, "discriminator")
        channels = itertools.pairwise([input_channels + 1, width, 2 * width, 4 * width, 8 * width, 1])
        self.convolutions = [
            Convolution(
                f"conv{depth}",
                compute,
                pair,
                size=4,
                stride=2 if depth < 3 else 1,
                batch_norm=0 < depth < 4,
                leak=0.2 if depth < 4 else None,
                spectral=spectral,
            )
            for depth, pair in enumerate(channels)
        ]

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], training: bool = True) -> tf.Tensor:
        satellite, radar = inputs
        features = tf.concat([tf.cast(part, self.compute_dtype) for part in (double_inputs(satellite), radar)], -1)
        for convolution in self.convolutions:
            features = convolution(features, training=True)  # Always with the batch's own statistics.
        return features
