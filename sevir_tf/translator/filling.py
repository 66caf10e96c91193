"""A scene's radar with everything that was missing filled in, and where each pixel came from."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sevir_tf.data.grid import Grid
from sevir_tf.data.scene import Scene
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.translator.gaps import Gap, name_frames

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator


class PixelSource(IntEnum):
    NOTHING = 0
    """There was no radar, and no infrared to predict it from."""
    RADAR = 1
    MODEL = 2


class Role(IntEnum):
    """What a frame is as a whole."""

    OBSERVED = 0
    SUPPORT = 1
    """It is observed, and the model adapted on it."""
    PREDICTED = 2
    MISSING = 3
    PARTLY_OBSERVED = 4


@dataclass(frozen=True, eq=False, repr=False)
class FilledEvent:
    scene: Scene
    """The event as it is stored, with its times and its grid."""
    observed: NDArray[np.bool_]
    """Where `vil` is radar. That is wherever the scene has any, unless the mode withheld it."""
    gaps: Sequence[Gap]
    vil: NDArray[np.float32]
    """VIL codes of (frames, height, width, 1): radar where it is observed, and else the model's, or NaN."""
    model_name: str
    model_simulated: bool

    @property
    def times(self) -> NDArray[np.datetime64]:
        assert self.scene.times is not None
        return self.scene.times

    @property
    def grid(self) -> Grid:
        assert self.scene.grid is not None
        return self.scene.grid

    @property
    def title(self) -> str:
        event = f"Simulated event {self.scene.id}" if self.scene.simulated else f"Event {self.scene.id}"
        kind = f" ({self.scene.event_type})" if self.scene.event_type else ""
        caveat = " (trained on simulated storms)" if self.model_simulated else ""
        return f"{event}{kind}, model {self.model_name}{caveat}"

    @functools.cached_property
    def has_observations(self) -> bool:
        """Whether the archive has any radar for the event, hidden or not."""
        return bool(has_radar(self.scene["vil"]).any())

    @functools.cached_property
    def source(self) -> NDArray[np.int8]:
        """The `PixelSource` of each pixel of `vil`."""
        source = np.full(self.vil.shape, PixelSource.MODEL, np.int8)
        source[np.isnan(self.vil)], source[self.observed] = PixelSource.NOTHING, PixelSource.RADAR
        return source

    @functools.cached_property
    def radar_age(self) -> NDArray[np.float32]:
        """The minutes since each pixel of `vil` was last observed: 0 where it is radar, and NaN if it never was."""
        return _minutes_since(self.observed, self.times)

    @functools.cached_property
    def minutes_since_radar(self) -> NDArray[np.float32]:
        """The minutes since any pixel was last observed, for each frame. It is NaN for a zero-shot frame."""
        return _minutes_since(np.asarray(self.observed.any(axis=(1, 2, 3))), self.times)

    @functools.cached_property
    def roles(self) -> list[Role]:
        """What became of each frame."""
        support = {frame for gap in self.gaps for frame in gap.support}
        roles = []
        for frame, observed in enumerate(self.observed):
            if observed.all():
                roles.append(Role.SUPPORT if frame in support else Role.OBSERVED)
            elif observed.any():
                roles.append(Role.PARTLY_OBSERVED)
            else:
                roles.append(Role.MISSING if np.isnan(self.vil[frame]).all() else Role.PREDICTED)
        return roles

    def describe(self) -> list[str]:
        """Say in a few sentences what was filled in, and what could not be."""
        if not self.gaps:
            return ["No radar is missing. To see what the model would have said, give --mode after_support."]
        lines = []
        if partial := [frame for frame, role in enumerate(self.roles) if role == Role.PARTLY_OBSERVED]:
            pixels = np.count_nonzero(self.source[partial] == PixelSource.MODEL)
            lines.append(f"Filled {pixels:,} missing pixels in {name_frames(partial)}, and kept the radar around them.")
        for gap in self.gaps:
            if whole := [frame for frame in gap.frames if self.roles[frame] == Role.PREDICTED]:
                basis = f"adapted on {name_frames(gap.support)}" if gap.support else "zero-shot"
                lines.append(f"Predicted {name_frames(whole)}, {basis}.")
        if lacking := np.flatnonzero(np.isnan(self.vil).any(axis=(1, 2, 3))).tolist():
            lines.append(f"Infrared is missing too in all or part of {name_frames(lacking)}, and so is the result.")
        return lines


def fill(
    translator: "Translator", scene: Scene, observed: NDArray[np.bool_], gaps: Sequence[Gap], batch_size: int
) -> NDArray[np.float32]:
    """Return the scene's radar where it is `observed`, and elsewhere the prediction for its gap."""
    seen = dataclasses.replace(scene, images=scene.images | {"vil": np.where(observed, scene["vil"], MISSING_VIL)})
    vil = seen["vil"].astype(np.float32)
    for gap in tqdm(gaps, "Filling", unit="gap", disable=None, leave=False, delay=2):
        adapted = translator.adapt(seen[gap.support]) if gap.support else translator
        predicted = adapted.predict(scene.without("vil")[gap.frames], batch_size)
        vil[gap.frames] = np.where(observed[gap.frames], vil[gap.frames], predicted)
    return vil


def _minutes_since(observed: NDArray[np.bool_], times: NDArray[np.datetime64]) -> NDArray[np.float32]:
    ages, latest = np.empty(observed.shape, np.float32), np.full(observed.shape[1:], np.nan, np.float32)
    for frame, minute in enumerate((times - times[0]) / np.timedelta64(1, "m")):
        latest[observed[frame]] = minute
        ages[frame] = minute - latest
    return ages
