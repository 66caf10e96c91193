"""Which radar a result may keep, and which frames each prediction adapts on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sevir_tf.settings.prediction import Mode

MEMORY_MINUTES = 240
"""How long a radar frame can serve as support. It is the longest outage on which models are trained and scored."""
AMPLE_COVERAGE = 0.1
"""A frame with radar over a smaller share of the map says little about the rest, and is the first to give way."""


def withhold(observed: NDArray[np.bool_], mode: Mode, n_support: int) -> NDArray[np.bool_]:
    """Return the radar that `mode` lets the result keep, given where a scene has any, as (frames, height, width, 1)."""
    if mode == "zero_shot":
        return np.zeros_like(observed)
    if mode == "after_support" or (mode == "auto" and observed.all()):
        is_early = observed.any(axis=(1, 2, 3)).cumsum() <= n_support
        return observed & is_early[:, None, None, None]
    return observed


def choose_support(minutes: ArrayLike, coverage: ArrayLike, n_support: int) -> list[int]:
    """Return the positions of the frames on which to adapt in order to predict the last frame.

    They are the latest frames that have radar. A frame with a hole is its own last support frame, so that the model
    sees the radar around the hole. There are none once the last radar is older than `MEMORY_MINUTES`.

    Args:
        minutes: The ascending times of the frames.
        coverage: The share of each frame's pixels that have radar.
        n_support: The most frames to choose.
    """
    times, shares = np.asarray(minutes), np.asarray(coverage)
    with_radar = np.flatnonzero(shares).tolist()
    if not with_radar or times[-1] - times[with_radar[-1]] > MEMORY_MINUTES:
        return []
    *earlier, latest = with_radar
    recent = [frame for frame in earlier if times[latest] - times[frame] <= MEMORY_MINUTES]
    best_first = sorted(recent, key=lambda frame: (shares[frame] >= AMPLE_COVERAGE, frame), reverse=True)
    return [*sorted(best_first[: n_support - 1]), latest]
