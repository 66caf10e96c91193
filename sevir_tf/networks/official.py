"""The U-Net of the official SEVIR baselines (Veillette, Samsi and Mattioli, 2020).

Its convolutions have no bias here: batch norm follows each, and absorbs it.
"""

from typing import Any

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import Block, Convolution, DownBlock, TransposedConvolution, check_size
from sevir_tf.networks.network import Network

EPSILON = 1e-3


@keras.saving.register_keras_serializable("sevir_tf")
class OfficialUNet(Network):
    """Translates (N, H, W, 3) z-scored satellite images into (N, 2H, 2W, 1) z-scored radar.

    H and W must be multiples of 16.

    Args:
        width: The number of channels of the first block. The deepest has 32 times as many.
        input_channels: The number of channels of the input images.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    def __init__(
        self, width: int = 32, input_channels: int = 3, *, compute: ComputeOptions | None = None, **kwargs: Any
    ) -> None:
        super().__init__(input_channels, compute, **kwargs)
        self.width = width
        self.encoder = [Block("stem", self.compute, (input_channels, width, width), epsilon=EPSILON)]
        channels, skips = width, [0]
        for level, multiple in enumerate([2, 4, 8, 32], start=1):
            skips.append(channels)
            before, channels = channels, multiple * width
            self.encoder.append(DownBlock(f"down{level}", self.compute, (before, channels, channels), epsilon=EPSILON))
        self.upsamplers, self.decoder = [], []
        for level, (multiple, skip) in enumerate(zip([8, 6, 4, 2, 1], reversed(skips), strict=True), start=1):
            before, channels = channels, multiple * width
            self.upsamplers.append(TransposedConvolution(f"up{level}", self.compute, (before, channels), skip, EPSILON))
            block = Block(f"up{level}", self.compute, (skip + channels, channels, channels), epsilon=EPSILON)
            block.name += "_block"  # Its convolutions keep their names, but Keras needs sibling layers to differ.
            self.decoder.append(block)
        self.head = Convolution("head", self.compute, (width, 1), size=1, batch_norm=False, leak=None)

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        check_size(images)
        features, skips = images, []
        for block in self.encoder:
            features = block(features, training=training)
            skips.append(features)
        for upsampler, block, skip in zip(self.upsamplers, self.decoder, [*reversed(skips[:-1]), None], strict=True):
            features = block(upsampler(features, skip, training=training), training=training)
        return self.head(features)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width}
