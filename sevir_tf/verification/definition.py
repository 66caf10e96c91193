"""What a score is: sums over the pixels of a frame, and a formula that turns any total of those sums into a value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Image = NDArray[Any]
"""One frame of VIL codes, (height, width)."""
Sums = dict[str, float]


@dataclass(frozen=True)
class Score:
    name: str
    """Its column in the tables, such as "csi74"."""
    title: str
    """Its name in charts and reports, such as "CSI 74"."""
    sums: Callable[[Image, Sequence[Image]], list[Sums]]
    """Takes the truth and several predictions, and returns each prediction's sums. Related scores share one such
    function, which is called once for all of them."""
    formula: Callable[[pd.DataFrame, float], pd.Series]
    """Takes rows of sums and the value of a skill score that has nothing to count, and returns each row's score."""
    best: Literal["highest", "lowest", "one"] = "highest"
    digits: int = 3
    """The decimals that are worth showing."""
    spatial: bool = False
    """Whether it compares neighbourhoods of pixels. Those scores are slow, and only a report computes them."""


def divide(numerator: pd.Series, denominator: pd.Series, when_empty: float = float("nan")) -> pd.Series:
    """Return the ratio, which is `when_empty` for zero over zero and NaN for anything else over zero."""
    above, below = numerator.to_numpy(float), denominator.to_numpy(float)  # pandas is slow at so many small steps.
    ratio = above / np.where(below > 0, below, np.nan)
    return pd.Series(np.where((above == 0) & (below == 0), when_empty, ratio), numerator.index)
