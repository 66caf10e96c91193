"""Which frames of an event are predicted, and which earlier frames each prediction adapts on."""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.vil import has_radar
from sevir_tf.settings.prediction import Mode

MIN_COVERAGE = 0.9
"""A frame is an outage below this share of the radar in the best frame so far.

The coast may be out of range throughout, and that is no outage.
"""


class Gap(NamedTuple):
    """Consecutive frames to predict."""

    support: list[int]
    """The latest frames with radar before them, ending directly before them; empty at the start of the event."""
    frames: range

    def __str__(self) -> str:
        basis = f"adapted on frames {', '.join(map(str, self.support))}" if self.support else "zero-shot"
        return f"Predicted frames {self.frames[0]} to {self.frames[-1]}, {basis}."


def plan_gaps(radar: NDArray[Any], mode: Mode, n_support: int) -> list[Gap]:
    """Return the gaps in `radar`, which is (frames, height, width, 1) VIL codes. Some modes withhold radar first."""
    coverage = has_radar(radar).sum(axis=(1, 2, 3))
    usable = (coverage > 0) & (coverage >= MIN_COVERAGE * np.maximum.accumulate(coverage))
    if mode == "zero_shot":
        usable[:] = False
    elif mode == "after_support" or (mode == "auto" and usable.all()):
        usable &= usable.cumsum() <= n_support
    runs = (list(frames) for is_usable, frames in groupby(range(len(usable)), usable.__getitem__) if not is_usable)
    return [Gap(np.flatnonzero(usable[: run[0]])[-n_support:].tolist(), range(run[0], run[-1] + 1)) for run in runs]
