"""Between SEVIR's stored units, which users see, and the z-scores that networks see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.data import sevir

Stored = Mapping[str, tf.Tensor]
"""Frames by image type, each (N, height, width, 1) in stored units."""


class Frames(NamedTuple):
    inputs: tf.Tensor
    """(N, H, W, 3): ir069, ir107 and lght."""
    targets: tf.Tensor
    """(N, 2H, 2W, 1): radar, and 0 where it is missing."""
    valid: tf.Tensor
    """(N, 2H, 2W, 1): 1 where there is radar, else 0."""


class Episode(NamedTuple):
    support: Frames
    query: Frames


@dataclass(frozen=True)
class Units:
    """A model's z-score constants, as (shift, scale) by image type."""

    z_scores: Mapping[str, tuple[float, float]] = field(default_factory=lambda: dict(sevir.Z_SCORES))

    @classmethod
    def from_state(cls, state: Mapping[str, NDArray[Any]]) -> "Units":
        return cls({name: tuple(state[f"z_scores/{name}"].tolist()) for name in sevir.IMAGE_TYPES})

    def state(self) -> dict[str, NDArray[Any]]:
        return {f"z_scores/{name}": np.array(pair) for name, pair in self.z_scores.items()}

    def inputs(self, stored: Stored) -> tf.Tensor:
        """Missing and impossible values become their channel's mean."""
        ir069, ir107 = (self._z_score(stored, name, *sevir.INFRARED_RANGE)[0] for name in ("ir069", "ir107"))
        lightning, _ = self._z_score(stored, "lght", 0, tf.int16.max)
        return tf.concat([ir069, ir107, tf.image.resize(lightning, ir107.shape[1:3])], -1)

    def frames(self, stored: Stored) -> Frames:
        targets, valid = self._z_score(stored, "vil", 0, sevir.MAX_VIL)
        return Frames(self.inputs(stored), targets, tf.cast(valid, tf.float32))

    def episode(self, stored: Mapping[str, Stored]) -> Episode:
        return Episode(self.frames(stored["support"]), self.frames(stored["query"]))

    def vil(self, prediction: tf.Tensor) -> tf.Tensor:
        shift, scale = self.z_scores["vil"]
        return tf.clip_by_value(prediction * scale + shift, 0, sevir.MAX_VIL)

    def _z_score(self, stored: Stored, name: str, lowest: float, highest: float) -> tuple[tf.Tensor, tf.Tensor]:
        values = tf.cast(stored[name], tf.float32)
        valid = (values >= lowest) & (values <= highest)  # False for NaN too.
        shift, scale = self.z_scores[name]
        return tf.where(valid, (values - shift) / scale, 0.0), valid
