"""The fractions skill score (Roberts and Lean, 2008).

With f and o the predicted and observed shares of a window that reach a threshold, FSS = 2 Σ f·o / Σ (f² + o²),
over every window that fits in the frame. The numerator is called the overlap here, and the denominator the total.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data.vil import has_radar
from sevir_tf.verification.definition import Image, Score, Sums, divide

THRESHOLDS = (16, 74, 133)
SCALES = (1, 2, 4, 8, 16, 32, 64)
"""The windows' sides in pixels, which are kilometres. Each is twice the last."""


def column(name: str, threshold: int, scale: int) -> str:
    """Name a score or a sum, such as fss74_16km."""
    return f"{name}{threshold}_{scale}km"


def fraction_sums(truth: Image, predictions: Sequence[Image]) -> list[Sums]:
    """Return the overlaps and totals of each prediction. A pixel without radar counts in neither image."""
    valid = has_radar(truth)
    sums: list[Sums] = [{} for _ in predictions]
    for threshold in THRESHOLDS:
        observed, *predicted = (_window_counts(valid & (image >= threshold)) for image in (truth, *predictions))
        for scale, counts, *others in zip(SCALES, observed, *predicted, strict=True):
            own = float(counts @ counts)
            for of_prediction, other in zip(sums, others, strict=True):
                of_prediction[column("overlap", threshold, scale)] = 2 * float(counts @ other) / scale**4
                of_prediction[column("total", threshold, scale)] = (own + float(other @ other)) / scale**4
    return sums


def _window_counts(events: NDArray[np.bool_]) -> Iterator[NDArray[np.float32]]:
    """Yield, for each scale, the count of true pixels in every window. A window is four of the scale before."""
    counts = events.astype(np.uint16)
    for scale in SCALES:
        if half := scale // 2:
            rows = counts[:-half] + counts[half:]
            counts = rows[:, :-half] + rows[:, half:]
        yield counts.ravel().astype(np.float32)


def _score(threshold: int, scale: int) -> Score:
    def formula(sums: pd.DataFrame, when_empty: float) -> pd.Series:
        return divide(sums[column("overlap", threshold, scale)], sums[column("total", threshold, scale)], when_empty)

    return Score(column("fss", threshold, scale), f"FSS {threshold}, {scale} km", fraction_sums, formula, spatial=True)


SCORES = tuple(_score(threshold, scale) for threshold in THRESHOLDS for scale in SCALES)
