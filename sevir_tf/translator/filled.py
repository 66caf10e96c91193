"""A frame of radar with everything that was missing filled in, and where each pixel came from."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.grid import Grid
from sevir_tf.data.scene import Scene
from sevir_tf.data.vil import vil_to_kg_per_m2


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


class Inputs(NamedTuple):
    """The files from which a frame of a feed was read. The minutes count from the frame's time."""

    files: tuple[str, ...]
    lacking: tuple[str, ...]
    """The image types whose files were absent, damaged or incomplete."""
    observed_minutes: float
    """When the last observation in the files ends, or NaN without any file."""
    arrived_minutes: float
    """When the last file reached its folder or bucket, or NaN if that is not known."""

    def describe(self) -> str:
        """Say in a phrase how many files there were, how late the last was, and what they lacked."""
        parts = [f"{len(self.files)} input files"]
        if self.files:
            parts.append(f"observing until {self.observed_minutes:+.1f} min")
        if self.lacking:
            parts.append(f"lacking {' and '.join(self.lacking)}")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False, repr=False)
class FilledFrame:
    """One time step of the result. Its maps are (height, width), with row 0 in the south."""

    scene: Scene
    """The frame as its source has it, with its time and its grid."""
    observed: NDArray[np.bool_]
    """Where `vil` is radar. That is wherever the scene has any, unless the mode withheld it."""
    vil: NDArray[np.float32]
    """VIL codes: radar where it is observed, and else the model's, or NaN."""
    radar_age: NDArray[np.float32]
    """The minutes since each pixel was last observed: 0 where it is radar, and NaN if it never was."""
    support: tuple[np.datetime64, ...]
    """The times of the frames on which the model adapts to predict this one."""
    is_support: bool = False
    """Whether a later frame is known to have been predicted from this one."""
    measured: NDArray[np.float32] | None = None
    """The source's radar in kg/m², if it has that more exactly than as the scene's codes."""
    inputs: Inputs | None = None

    @property
    def time(self) -> np.datetime64:
        assert self.scene.times is not None
        return self.scene.times[0]

    @property
    def grid(self) -> Grid:
        assert self.scene.grid is not None
        return self.scene.grid

    @property
    def minutes_since_radar(self) -> float:
        """The minutes since any pixel was last observed. It is NaN for a zero-shot frame."""
        return float((self.time - self.support[-1]) / np.timedelta64(1, "m")) if self.support else np.nan

    @functools.cached_property
    def source(self) -> NDArray[np.int8]:
        """The `PixelSource` of each pixel of `vil`."""
        source = np.full(self.vil.shape, PixelSource.MODEL, np.int8)
        source[np.isnan(self.vil)], source[self.observed] = PixelSource.NOTHING, PixelSource.RADAR
        return source

    @property
    def role(self) -> Role:
        if self.observed.all():
            return Role.SUPPORT if self.is_support else Role.OBSERVED
        if self.observed.any():
            return Role.PARTLY_OBSERVED
        return Role.PREDICTED if self.source.any() else Role.MISSING

    def radar_kg_per_m2(self) -> NDArray[np.float32]:
        """Return all of the source's radar, withheld or not, with NaN where there is none."""
        return vil_to_kg_per_m2(self.scene["vil"][0, ..., 0]) if self.measured is None else self.measured

    def kg_per_m2(self) -> NDArray[np.float32]:
        """Return the filled map in kg/m²."""
        mass, missing = self.radar_kg_per_m2().copy(), ~self.observed
        mass[missing] = vil_to_kg_per_m2(self.vil[missing])
        return mass

    def describe(self) -> str:
        """Say in a line what the frame is made of."""
        shares = ", ".join(f"{np.mean(self.source == each):.1%} {each.name.lower()}" for each in reversed(PixelSource))
        basis = f"adapted on {len(self.support)} frames" if self.support else "zero-shot"
        return "; ".join(
            [f"{name_time(self.time)}: {shares}", basis, *([self.inputs.describe()] if self.inputs else [])]
        )


@dataclass(frozen=True)
class Heading:
    """What an output must know of its frames before they are made."""

    subject: str
    """Words such as "event S834603"."""
    origin: str
    """The source of the frames, unless they are simulated."""
    model_name: str
    model_simulated: bool
    frame_count: int
    with_observations: bool
    """Whether to show all of the source's radar beside the result."""
    event_id: str = ""

    def title(self, frame: FilledFrame) -> str:
        """Name the frames and the model, and say which of the two come from simulated storms."""
        subject = f"simulated {self.subject}" if frame.scene.simulated else self.subject
        caveat = " (trained on simulated storms)" if self.model_simulated else ""
        return f"{subject[0].upper()}{subject[1:]}, model {self.model_name}{caveat}"


def name_time(time: np.datetime64) -> str:
    """Return words such as "2024-05-09 08:30 UTC"."""
    return f"{np.datetime_as_string(time, 'm').replace('T', ' ')} UTC"


def name_frames(frames: Sequence[int]) -> str:
    """Name ascending frames in words such as "frames 3 to 7, 12"."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    spans = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"frames {spans}" if len(frames) > 1 else f"frame {spans}"


def mark_support(frames: Sequence[FilledFrame]) -> list[FilledFrame]:
    """Return the frames of a whole event, with those marked on which the model adapted."""
    used = {time for frame in frames if not frame.observed.all() for time in frame.support}
    return [dataclasses.replace(frame, is_support=frame.time in used) for frame in frames]


def describe_event(frames: Sequence[FilledFrame]) -> list[str]:
    """Say in a few sentences what was filled in among the frames of a whole event, and what could not be."""
    if all(frame.observed.all() for frame in frames):
        return ["No radar is missing. To see what the model would have said, give --mode after_support."]
    lines, numbers = [], {frame.time: number for number, frame in enumerate(frames)}
    if partial := [number for number, frame in enumerate(frames) if frame.role == Role.PARTLY_OBSERVED]:
        pixels = sum(np.count_nonzero(frames[number].source == PixelSource.MODEL) for number in partial)
        lines.append(f"Filled {pixels:,} missing pixels in {name_frames(partial)}, and kept the radar around them.")
    for support, group in groupby((each for each in frames if each.role == Role.PREDICTED), lambda each: each.support):
        basis = f"adapted on {name_frames([numbers[time] for time in support])}" if support else "zero-shot"
        lines.append(f"Predicted {name_frames([numbers[frame.time] for frame in group])}, {basis}.")
    if lacking := [number for number, frame in enumerate(frames) if not frame.source.all()]:
        lines.append(f"Infrared is missing too in all or part of {name_frames(lacking)}, and so is the result.")
    return lines
