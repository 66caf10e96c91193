"""Pairing training frames with an earlier frame that has radar, as an outage does."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.source import Crop
from sevir_tf.data.vil import MISSING_VIL

Pairing = Callable[[np.random.Generator, int], NDArray[np.int64]]
"""Draws, for each of a number of frames, the earlier one whose radar it may see."""

ZERO_SHOT_SHARE = 0.3
"""The share of training frames that get no earlier radar, so that the model also works where there is none."""
NONE = -1
LAST_RADAR_CHANNELS = 3
"""The number of inputs that `Preprocessing` makes of an earlier frame."""


def any_earlier_frames(rng: np.random.Generator, count: int, oldest: int) -> NDArray[np.int64]:
    """Draw, for each of `count` consecutive frames, one that is 1 to `oldest` before it, or NONE."""
    frames = np.arange(count)
    earlier = frames - rng.integers(1, np.clip(frames, 1, oldest), endpoint=True)
    return np.where(rng.random(count) < ZERO_SHOT_SHARE, NONE, earlier)


def last_support_frames(rng: np.random.Generator, count: int, n_support: int) -> NDArray[np.int64]:
    """Draw, for each query frame, the last support frame or NONE. Support frames always get NONE."""
    return np.where((np.arange(count) < n_support) | (rng.random(count) < ZERO_SHOT_SHARE), NONE, n_support - 1)


def with_earlier_frames(
    whole: dict[str, NDArray[Any]], earlier: NDArray[np.int64], crop: Crop | None
) -> dict[str, NDArray[Any]]:
    """Crop the frames, and add whole ones from which to follow the clouds: what drifts in comes from outside a crop."""
    context = {"last_ir107": whole["ir107"][earlier], "last_vil": whole["vil"][earlier]}
    context["last_vil"][earlier == NONE] = MISSING_VIL
    if crop is None:
        return whole | context
    cropped = {name: images[(slice(None), *crop.slices(name))].copy() for name, images in whole.items()}
    corner = np.full((len(earlier), 2), (crop.row, crop.column), np.int32)
    return cropped | context | {"whole_ir107": whole["ir107"], "corner": corner}
