"""Taking radar away from simulated events, in the ways in which a real mosaic loses it."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.holes import draw_hole
from sevir_tf.data.vil import MISSING_VIL
from sevir_tf.settings.evaluation import HoleShape

_RADIUS_KM = (40, 140)
_THROUGHOUT = 1 / 3
"""The share of holes that last for a whole event."""


class Outages:
    """Chooses `share` of an archive's events, to the nearest whole number, and takes some of their radar away."""

    def __init__(self, num_events: int, share: float, seed: int) -> None:
        # These streams are apart from the weather's, so the storms are the same with any share.
        choice, *streams = np.random.default_rng(seed).spawn(1 + num_events)
        chosen = choice.permutation(num_events)[: round(share * num_events)]
        self._streams = {int(number): streams[number] for number in chosen}

    def apply(self, number: int, vil: NDArray[np.integer]) -> None:
        """If the event of this `number` was chosen, mark a part of its (height, width, frames) radar as missing."""
        if (rng := self._streams.get(number)) is None:
            return
        rows, columns, frames = vil.shape
        length = rng.integers(1, frames // 2, endpoint=True)
        start = rng.integers(frames - length, endpoint=True)
        span = slice(start, start + length)
        shape = rng.choice([*get_args(HoleShape), "whole frames"])
        if shape == "whole frames":
            vil[..., span] = MISSING_VIL
        else:
            hole = draw_hole(rng, shape, rows, columns, rng.uniform(*_RADIUS_KM))
            vil[hole, slice(None) if rng.random() < _THROUGHOUT else span] = MISSING_VIL
