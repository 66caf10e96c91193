"""Between SEVIR's stored units, which users see, and the z-scores that networks see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import tensorflow as tf

from sevir_tf.data.channels import SATELLITE_TYPES, Z_SCORES, is_flash_count, is_infrared
from sevir_tf.data.last_radar import LAST_RADAR_CHANNELS
from sevir_tf.data.vil import has_radar
from sevir_tf.methods.batches import Episode, Frames
from sevir_tf.settings.model import ModelConfig
from sevir_tf.translator import cloud_shift

Stored = Mapping[str, tf.Tensor]
"""Frames by image type, each (N, height, width, 1) in stored units.

With `last_ir107` and `last_vil`, each frame has a whole earlier one whose radar it may see. Cropped frames then also
need `whole_ir107`, and the (N, 2) `corner` at which they were cut from it.
"""

_IS_MEASURED = {"ir069": is_infrared, "ir107": is_infrared, "lght": is_flash_count, "vil": has_radar}


@dataclass(frozen=True)
class Preprocessing:
    """How a model sees frames: its z-score constants, as (shift, scale) by image type, and its choice of inputs."""

    z_scores: Mapping[str, tuple[float, float]] = field(default_factory=lambda: dict(Z_SCORES))
    last_radar: bool = False

    @classmethod
    def of(cls, config: ModelConfig) -> Self:
        """Return the preprocessing that a model was trained with."""
        return cls(config.z_scores, config.motion == "cloud_shift")

    @property
    def input_channels(self) -> int:
        return len(SATELLITE_TYPES) + (LAST_RADAR_CHANNELS if self.last_radar else 0)

    def inputs(self, stored: Stored) -> tf.Tensor:
        """Return the network's (N, H, W, channels) input. Missing and impossible values become their channel's mean."""
        ir069, ir107, lightning = (self.z_score(stored[name], name)[0] for name in SATELLITE_TYPES)
        channels = [ir069, ir107, tf.image.resize(lightning, ir107.shape[1:3])]
        if self.last_radar:
            unknown = [tf.zeros_like(ir107)] * LAST_RADAR_CHANNELS
            channels += self._from_last_radar(stored, ir107) if "last_vil" in stored else unknown
        return tf.concat(channels, -1)

    def frames(self, stored: Stored) -> Frames:
        """Normalise frames that have radar into a network's inputs and targets."""
        targets, valid = self.z_score(stored["vil"], "vil")
        return Frames(self.inputs(stored), targets, tf.cast(valid, tf.float32))

    def episode(self, stored: Mapping[str, Stored]) -> Episode:
        """Normalise the "support" and the "query" frames of an episode."""
        return Episode(self.frames(stored["support"]), self.frames(stored["query"]))

    def codes(self, prediction: tf.Tensor) -> tf.Tensor:
        """Return a prediction in z-scores as VIL codes, which are not yet clipped."""
        shift, scale = self.z_scores["vil"]
        return prediction * scale + shift

    def _from_last_radar(self, stored: Stored, ir107: tf.Tensor) -> list[tf.Tensor]:
        """Return the last radar moved along with the clouds, how the clouds have changed, and how well they match.

        All are 0 where no radar is known. The match stands for the radar's age: taken from the frame itself, it keeps
        a prediction independent of the frame's place in a call.
        """
        earlier, _ = self.z_score(stored["last_ir107"], "ir107")
        shift, match = cloud_shift.estimate_shift(
            earlier, self.z_score(stored.get("whole_ir107", stored["ir107"]), "ir107")[0]
        )
        source = tf.cast(stored.get("corner", 0), tf.float32) - shift
        height, width = ir107.shape[1:3]
        clouds, _ = cloud_shift.cut_window(earlier, tf.cast(tf.round(source), tf.int32), (height, width))
        last_vil = tf.cast(stored["last_vil"], tf.float32)  # A GPU cannot gather bytes.
        codes, inside = cloud_shift.cut_window(
            last_vil, tf.cast(tf.round(2 * source), tf.int32), (2 * height, 2 * width)
        )
        radar, valid = self.z_score(codes, "vil")
        known = tf.cast(valid & inside, tf.float32)
        radar, known = (tf.nn.avg_pool2d(each, 2, 2, "VALID") for each in (radar * known, known))
        return [radar, (ir107 - clouds) * known, match[:, None, None, None] * known]

    def z_score(self, images: tf.Tensor, name: str) -> tuple[tf.Tensor, tf.Tensor]:
        """Return images of the type `name` as z-scores, with 0 where they are missing, and where they are not."""
        values = tf.cast(images, tf.float32)
        valid = _IS_MEASURED[name](values)
        shift, scale = self.z_scores[name]
        return tf.where(valid, (values - shift) / scale, 0.0), valid
