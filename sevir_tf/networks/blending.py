"""The recommended model's network: two small residual U-Nets, which work at half of their input's resolution."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import Convolution
from sevir_tf.networks.network import Network, Tensors, by_name

FEATURES = 12
"""The channels that the satellite network returns."""
CLUES, CONTROLS = 30, 3
"""The channels that the blender takes and returns."""


class Down(keras.layers.Layer):
    """Halves the resolution by moving each 2x2 block of pixels into the channels, and convolves twice."""

    def __init__(self, name: str, compute: ComputeOptions, channels: tuple[int, int], size: int) -> None:
        super().__init__(name=name, dtype=compute.precision)
        before, after = channels
        self.first = Convolution(f"{name}a", compute, (4 * before, after), size=size, batch_norm=False)
        self.second = Convolution(f"{name}b", compute, (after, after), batch_norm=False)
        self.built = True

    def call(self, images: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(images)
        even = tf.pad(images, [[0, 0], [0, height % 2], [0, width % 2], [0, 0]])
        return self.second(self.first(tf.nn.space_to_depth(even, 2)))


class Spread(Convolution):
    """Doubles the resolution with a linear map from each pixel to the 2x2 block that it covers in `finer`."""

    def __init__(self, name: str, compute: ComputeOptions, channels: tuple[int, int]) -> None:
        super().__init__(name, compute, (channels[0], 4 * channels[1]), size=1, batch_norm=False, leak=None)

    def call(self, images: tf.Tensor, finer: tf.Tensor) -> tf.Tensor:  # type: ignore[override]
        _, height, width, _ = keras.ops.shape(finer)
        doubled = tf.nn.depth_to_space(super().call(images), 2)
        # Where there is nothing to cut off, the gradient of `tf.slice` is free, and that of indexing is a copy.
        return tf.slice(doubled, [0, 0, 0, 0], [-1, height, width, doubled.shape[-1]])


class Up(keras.layers.Layer):
    """Adds coarse features to those of the level above, and refines the sum with a residual convolution."""

    def __init__(self, name: str, compute: ComputeOptions, channels: tuple[int, int]) -> None:
        super().__init__(name=name, dtype=compute.precision)
        self.spread = Spread(f"{name}a", compute, channels)
        self.refine = Convolution(f"{name}b", compute, (channels[1], channels[1]), batch_norm=False)
        self.built = True

    def call(self, images: tf.Tensor, skip: tf.Tensor) -> tf.Tensor:
        merged = skip + tf.cast(self.spread(images, skip), skip.dtype)
        return merged + self.refine(merged)


class CompactUNet(keras.layers.Layer):
    """Maps images of any size to as many pixels, through `channels` = (in, one number for each level, out).

    `first_size` is the side of the first kernel. With many input channels, 1 saves much of the work.
    """

    def __init__(self, name: str, compute: ComputeOptions, channels: Sequence[int], first_size: int) -> None:
        super().__init__(name=name, dtype=compute.precision)
        first, *levels, last = channels
        self.downs = [Down(f"{name}_stem", compute, (first, levels[0]), first_size)]
        self.ups = []
        for level, (finer, coarser) in enumerate(pairwise(levels), start=1):
            self.downs.append(Down(f"{name}_down{level}", compute, (finer, coarser), size=1))
            self.ups.append(Up(f"{name}_up{level}", compute, (coarser, finer)))
        self.head = Spread(f"{name}_head", compute, (levels[0], last))
        # Training is steadier when the outputs start near zero.
        self.head.kernel.assign(self.head.kernel.value / 2)
        self.built = True

    def call(self, images: tf.Tensor) -> tf.Tensor:
        features, skips = images, []
        for down in self.downs:
            features = down(features)
            skips.append(features)
        for up, skip in zip(reversed(self.ups), reversed(skips[:-1]), strict=True):
            features = up(features, skip)
        return self.head(features, images)

    def apply(self, weights: Tensors, images: tf.Tensor) -> tf.Tensor:
        """Run as a pure function of `weights`, which are those of the whole network."""
        return self.stateless_call([weights[name] for name in by_name(self.trainable_variables)], [], images)[0]


@keras.saving.register_keras_serializable("sevir_tf")
class BlendingNetwork(Network):
    """The two learned parts of the recommended model. Neither has batch norm, and both keep the size of their input.

    `satellite` turns (N, H, W, input_channels) satellite images into `FEATURES` channels, from which the radar is
    estimated. `blender` turns `CLUES` channels about that estimate and the moved radar into `CONTROLS` channels that
    say how to blend them. The model adapts between the two, so called as a whole the network runs them side by side.

    Args:
        width: The number of channels of the satellite network's first level. The others are in proportion.
        input_channels: The number of channels of the satellite images.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    def __init__(
        self, width: int = 32, input_channels: int = 6, *, compute: ComputeOptions | None = None, **kwargs: Any
    ) -> None:
        super().__init__(input_channels, compute, **kwargs)
        self.width = width
        self.satellite = CompactUNet(
            "satellite", self.compute, (input_channels, width, 2 * width, 3 * width, FEATURES), first_size=3
        )
        self.blender = CompactUNet(
            "blender", self.compute, (CLUES, math.ceil(0.75 * width), width, CONTROLS), first_size=1
        )

    def call(self, inputs: Sequence[tf.Tensor], training: bool = False) -> list[tf.Tensor]:
        images, clues = inputs
        return [self.satellite(images), self.blender(clues)]

    def symbolic_inputs(self, height: int | None = None, width: int | None = None) -> Any:
        return [super().symbolic_inputs(height, width), keras.Input((height, width, CLUES), name="clues")]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"width": self.width}
