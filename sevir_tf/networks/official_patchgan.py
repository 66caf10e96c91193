"""The discriminator of the official SEVIR baselines (Veillette, Samsi and Mattioli, 2020)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.data.channels import PIXEL_KM, SATELLITE_TYPES, Z_SCORES
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops.upsampling import upsample_inputs
from sevir_tf.networks.patchgan import PatchGAN
from sevir_tf.settings.model import ZScores

_LIGHTNING = SATELLITE_TYPES.index("lght")


class _JoinInStoredUnits(keras.layers.Layer):
    """Resizes each image from its own grid to the radar's, appends the radar, and undoes the z-scores."""

    def __init__(self, constants: Sequence[tuple[float, float]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shifts, self.scales = zip(*constants, strict=True)

    def call(self, satellite: tf.Tensor, radar: tf.Tensor) -> tf.Tensor:
        fine = upsample_inputs(satellite)
        lightning = tf.image.resize(_on_its_own_grid(satellite[..., _LIGHTNING, None]), keras.ops.shape(radar)[1:3])
        parts = fine[..., :_LIGHTNING], lightning, fine[..., _LIGHTNING + 1 :], radar
        z_scores = tf.concat([tf.cast(part, self.variable_dtype) for part in parts], -1)
        return tf.cast(z_scores * self.scales + self.shifts, self.compute_dtype)


def _on_its_own_grid(lightning: tf.Tensor) -> tf.Tensor:
    """Undo the bilinear resizing of (N, H, W, 1) lightning to the infrared grid, since resizing twice would blur it.

    The first two of a coarse pixel's four fine ones lie on one straight line with its centre, which is half a fine
    pixel beyond them.
    """
    step = PIXEL_KM["lght"] // PIXEL_KM["ir107"]
    rows = 1.5 * lightning[:, 1::step] - 0.5 * lightning[:, ::step]
    return 1.5 * rows[:, :, 1::step] - 0.5 * rows[:, :, ::step]


@keras.saving.register_keras_serializable("sevir_tf")
class OfficialPatchGAN(PatchGAN):
    """A `PatchGAN` with the same inputs and outputs, whose first layer sees the images in their stored units.

    Args:
        width: The number of channels of the first layer. The widest has eight times as many.
        input_channels: The number of channels of the satellite images. Any beyond the first three stay as they are.
        spectral_norm: Whether to divide each kernel by its largest singular value.
        z_scores: The (shift, scale) with which each image type was normalised.
        compute: Options for speed, which are not saved with the model.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    leak, epsilon, first_bias = 0.3, 1e-3, False

    def __init__(
        self,
        width: int = 64,
        input_channels: int = 3,
        spectral_norm: bool = False,
        z_scores: ZScores = Z_SCORES,
        *,
        compute: ComputeOptions | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(width, input_channels, spectral_norm, compute=compute, **kwargs)
        self.z_scores = {name: tuple(pair) for name, pair in z_scores.items()}
        constants = [z_scores[name] for name in SATELLITE_TYPES] + [(0.0, 1.0)] * (input_channels - _LIGHTNING - 1)
        self.join = _JoinInStoredUnits(
            [*constants, z_scores["vil"]], name="join", dtype=self.dtype_policy, autocast=False
        )
        for convolution in self.convolutions:
            kernel = convolution.kernel
            kernel.assign(keras.initializers.RandomNormal(stddev=0.02)(kernel.shape, kernel.dtype))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"z_scores": self.z_scores}
