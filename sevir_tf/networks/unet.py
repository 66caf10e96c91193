"""The thesis's generator: a U-Net whose output has twice the resolution of its input."""

import keras
import tensorflow as tf

from sevir_tf.networks.convolutions import Doubled
from sevir_tf.networks.kernels import ComputeOptions
from sevir_tf.networks.layers import Block, Convolution
from sevir_tf.networks.network import Network


class Encoder(keras.layers.Layer):
    """The contracting half. Returns the features at each of five resolutions, the finest first."""

    def __init__(self, compute: ComputeOptions, width: int, input_channels: int = 3, batch_norm: bool = True) -> None:
        super().__init__(name="encoder", dtype=compute.precision, autocast=False)
        self.compute = compute
        self.stem = Block("stem", compute, (input_channels, width, width), batch_norm)
        self.blocks = [
            Block(f"down{level}", compute, (before * width, after * width, after * width), batch_norm)
            for level, (before, after) in enumerate([(1, 2), (2, 4), (4, 8), (8, 8)], start=1)
        ]
        self.built = True

    def call(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        features = [self.stem(images, training=training)]
        for block in self.blocks:
            features.append(block(self.compute.pool(features[-1]), training=training))
        return features


class UNet(Network):
    """(N, H, W, 3) z-scored inputs to (N, 2H, 2W, 1) z-scored radar, for H and W divisible by 16."""

    def __init__(
        self, compute: ComputeOptions, width: int = 32, input_channels: int = 3, batch_norm: bool = True
    ) -> None:
        super().__init__(compute, "generator")
        self.encoder = Encoder(compute, width, input_channels, batch_norm)
        self.blocks = [
            Block(f"up{level}", compute, (before * width, middle * width, after * width), batch_norm)
            for level, (before, middle, after) in enumerate([(16, 8, 4), (8, 4, 2), (4, 2, 1), (2, 1, 1)], start=1)
        ]
        self.last_block = Block("up5", compute, (width, width // 2, width), batch_norm)
        self.head = Convolution("head", compute, (width, 1), size=1, batch_norm=False, leak=None)
        if not batch_norm:
            # Radar has a floor and no ceiling. A head of mostly negative weights has the opposite, and when its few
            # positive units die, the heavy cores are lost for good.
            self.head.kernel.assign(tf.abs(self.head.kernel.value))

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        *skips, features = self.encoder(images, training=training)
        for block, skip in zip(self.blocks, reversed(skips), strict=True):
            features = block(Doubled(features, skip), training=training)
        return self.head(self.last_block(Doubled(features), training=training))
