"""The U-Net of the official SEVIR baselines (Veillette, Samsi and Mattioli, 2020).

Its convolutions have no bias here: batch norm follows each, and absorbs it.
"""

import keras
import tensorflow as tf

from sevir_tf.networks.kernels import ComputeOptions
from sevir_tf.networks.layers import Block, Convolution, Doubling
from sevir_tf.networks.network import Network

EPSILON = 1e-3


class OfficialUNet(Network):
    """(N, H, W, 3) z-scored inputs to (N, 2H, 2W, 1) z-scored radar, for H and W divisible by 16."""

    def __init__(self, compute: ComputeOptions, width: int = 32, input_channels: int = 3) -> None:
        super().__init__(compute, "generator")

        def block(name: str, before: int, after: int) -> keras.layers.Layer:
            return Block(name, compute, (before, after, after), epsilon=EPSILON)

        self.encoder, self.doublings, self.decoder = [], [], []
        channels, skips = input_channels, [0]
        for name, multiple in [("stem", 1), ("down1", 2), ("down2", 4), ("down3", 8), ("down4", 32)]:
            self.encoder.append(block(name, channels, multiple * width))
            channels = multiple * width
            skips.append(channels)
        for level, (multiple, skip) in enumerate(zip([8, 6, 4, 2, 1], skips[-2::-1], strict=True), start=1):
            self.doublings.append(Doubling(f"up{level}", compute, (channels, multiple * width), skip, EPSILON))
            channels = multiple * width
            self.decoder.append(block(f"up{level}", skip + channels, channels))
        self.head = Convolution("head", compute, (width, 1), size=1, batch_norm=False, leak=None)

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        skips = [self.encoder[0](images, training=training)]
        for block in self.encoder[1:]:
            skips.append(block(self.compute.pool(skips[-1]), training=training))
        features = skips.pop()
        for doubling, block in zip(self.doublings, self.decoder, strict=True):
            joined = doubling(features, skips.pop() if skips else None, training=training)
            features = block(joined, training=training)
        return self.head(features)
