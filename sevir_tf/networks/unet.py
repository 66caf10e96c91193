"""The thesis's generator: a U-Net whose output has twice the resolution of its input."""

from typing import Any

import keras
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import Block, Convolution, DownBlock, UpBlock, check_size
from sevir_tf.networks.network import Network


class Encoder(keras.layers.Layer):
    """The contracting half of the U-Net. It returns the features at each of five resolutions, the finest first."""

    def __init__(self, compute: ComputeOptions, width: int, input_channels: int = 3, batch_norm: bool = True) -> None:
        super().__init__(name="encoder", dtype=compute.precision, autocast=False)
        self.stem = Block("stem", compute, (input_channels, width, width), batch_norm)
        self.blocks = [
            DownBlock(f"down{level}", compute, (before * width, after * width, after * width), batch_norm)
            for level, (before, after) in enumerate([(1, 2), (2, 4), (4, 8), (8, 8)], start=1)
        ]
        self.built = True

    def call(self, images: tf.Tensor, training: bool = False) -> list[tf.Tensor]:
        check_size(images)
        features = [self.stem(images, training=training)]
        for block in self.blocks:
            features.append(block(features[-1], training=training))
        return features


@keras.saving.register_keras_serializable("sevir_tf")
class UNet(Network):
    """Translates (N, H, W, 3) z-scored satellite images into (N, 2H, 2W, 1) z-scored radar.

    H and W must be multiples of 16.

    Args:
        width: The number of channels of the first block, which must be even. The deepest has eight times as many.
        input_channels: The number of channels of the input images.
        batch_norm: False gives each convolution a bias in place of batch norm.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    def __init__(
        self,
        width: int = 32,
        input_channels: int = 3,
        batch_norm: bool = True,
        *,
        compute: ComputeOptions | None = None,
        **kwargs: Any,
    ) -> None:
        if width < 2 or width % 2:
            raise UserError(f"width is {width}, and the U-Net halves it. Give an even number from 2 up.")
        super().__init__(input_channels, compute, **kwargs)
        self.width, self.batch_norm = width, batch_norm
        self.encoder = Encoder(self.compute, width, input_channels, batch_norm)
        self.blocks = [
            UpBlock(f"up{level}", self.compute, (before * width, middle * width, after * width), batch_norm)
            for level, (before, middle, after) in enumerate([(16, 8, 4), (8, 4, 2), (4, 2, 1), (2, 1, 1)], start=1)
        ]
        self.last_block = UpBlock("up5", self.compute, (width, width // 2, width), batch_norm)
        self.head = Convolution("head", self.compute, (width, 1), size=1, batch_norm=False, leak=None)
        if not batch_norm:
            # Radar has a floor and no ceiling. A head of mostly negative weights has the opposite, and when its few
            # positive units die, the heavy cores are lost for good.
            self.head.kernel.assign(tf.abs(self.head.kernel.value))

    def call(self, images: tf.Tensor, training: bool = False) -> tf.Tensor:
        *skips, features = self.encoder(images, training=training)
        for block, skip in zip(self.blocks, reversed(skips), strict=True):
            features = block(features, skip, training=training)
        return self.head(self.last_block(features, training=training))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width, "batch_norm": self.batch_norm}
