"""Counting a list of lightning flashes into frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import FRAME_SECONDS, MISSING_LIGHTNING

FLASH_COLUMNS = ("seconds", "latitude", "longitude", "x", "y")
LEAST_COVERAGE = 0.5
"""Lightning that was observed for less of a frame's five minutes is missing."""


class Coverage(NamedTuple):
    """When and where lightning was observed."""

    shares: NDArray[np.float64]
    """The share of each frame's five minutes."""
    view: NDArray[np.bool_]
    """The (y, x) pixels in the sensor's field of view."""

    @property
    def missing(self) -> float:
        """The share of all counts that are missing."""
        return float(1 - np.mean(self.shares >= LEAST_COVERAGE) * np.mean(self.view))


def count_flashes(flashes: NDArray[np.floating], frames: Sequence[int]) -> NDArray[np.int16]:
    """Count (K, 5) flashes per pixel in each of `frames`, giving (len(frames), 48, 48), indexed [frame, y, x].

    This is the official whole-event binning: a frame holds the five minutes after its time, and the first and last
    frames also take whatever comes before and after the event. Flashes off the grid or without a time are dropped.
    """
    size = sevir.SIZES["lght"]
    seconds, _, _, x, y = flashes.T
    valid = np.isfinite(seconds) & (x >= 0) & (x < size) & (y >= 0) & (y < size)
    # Dividing first is exact; adding 7200 first would round a flash just before 0 s into the next frame.
    steps = np.floor(seconds[valid].astype(np.float64) / FRAME_SECONDS) - sevir.FIRST_FRAME_SECONDS / FRAME_SECONDS
    frame = steps.clip(0, sevir.EVENT_FRAMES - 1).astype(np.intp)
    cells = (frame * size + y[valid].astype(np.intp)) * size + x[valid].astype(np.intp)
    counts = np.bincount(cells, minlength=sevir.EVENT_FRAMES * size * size).reshape(-1, size, size)
    return np.minimum(counts[list(frames)], np.iinfo(np.int16).max).astype(np.int16)


def allow_for_coverage(counts: NDArray[np.integer], coverage: Coverage) -> NDArray[np.int16]:
    """Scale (frames, y, x) counts to five minutes, and mark those that are missing.

    A flash beyond the view still counts, since that outline is approximate.
    """
    shares, view = coverage.shares[:, None, None], coverage.view
    scaled = np.minimum(np.rint(counts / np.maximum(shares, LEAST_COVERAGE)), np.iinfo(np.int16).max)
    return np.where((shares >= LEAST_COVERAGE) & (view | (counts > 0)), scaled, MISSING_LIGHTNING).astype(np.int16)
