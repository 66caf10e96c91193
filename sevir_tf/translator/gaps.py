"""Which frames of a scene need the model, and which frames each prediction adapts on."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.settings.prediction import Mode


class Gap(NamedTuple):
    """Consecutive frames that lack some or all of their radar, and are predicted after one adaptation."""

    support: list[int]
    """The latest frames that have radar, up to and including the gap's first. There are none at a scene's start."""
    frames: range


def withhold(observed: NDArray[np.bool_], mode: Mode, n_support: int) -> NDArray[np.bool_]:
    """Return the radar that `mode` lets the result keep, given where a scene has any, as (frames, height, width, 1)."""
    if mode == "zero_shot":
        return np.zeros_like(observed)
    if mode == "after_support" or (mode == "auto" and observed.all()):
        is_early = observed.any(axis=(1, 2, 3)).cumsum() <= n_support
        return observed & is_early[:, None, None, None]
    return observed


def plan_gaps(observed: NDArray[np.bool_], n_support: int) -> list[Gap]:
    """Return the gaps of a scene that has radar where `observed` is true. No support frame is later than its gap.

    A frame with a hole is its own last support frame, so that the model sees the radar around the hole.
    """
    with_radar = np.flatnonzero(observed.any(axis=(1, 2, 3)))
    incomplete = np.flatnonzero(~observed.all(axis=(1, 2, 3))).tolist()
    gaps = []
    for support, group in groupby(incomplete, lambda frame: with_radar[with_radar <= frame][-n_support:].tolist()):
        frames = list(group)
        gaps.append(Gap(support, range(frames[0], frames[-1] + 1)))
    return gaps


def name_frames(frames: Sequence[int]) -> str:
    """Name ascending frames in words such as "frames 3 to 7, 12"."""
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    spans = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"frames {spans}" if len(frames) > 1 else f"frame {spans}"
