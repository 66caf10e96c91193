"""The sums behind the fractions skill score (Roberts and Lean, 2008).

With f and o the predicted and observed shares of a window that reach a threshold, FSS = 2 Σ f·o / Σ (f² + o²),
over every window that fits in the frame. The numerator is called the overlap here, and the denominator the total.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.vil import has_radar

THRESHOLDS = (16, 74, 133)
SCALES = (1, 2, 4, 8, 16, 32, 64)
"""The windows' sides in pixels, which are kilometres. Each is twice the last."""


def column(name: str, threshold: int, scale: int) -> str:
    return f"{name}{threshold}_{scale}km"


def fraction_sums(truth: NDArray[Any], predictions: Sequence[NDArray[Any]]) -> list[dict[str, float]]:
    """The overlaps and totals of each (height, width) prediction. Pixels of missing truth count in neither image."""
    valid = has_radar(truth)
    sums: list[dict[str, float]] = [{} for _ in predictions]
    for threshold in THRESHOLDS:
        observed, *predicted = (_window_counts(valid & (image >= threshold)) for image in (truth, *predictions))
        for scale, counts, *others in zip(SCALES, observed, *predicted, strict=True):
            own = float(counts @ counts)
            for of_prediction, other in zip(sums, others, strict=True):
                of_prediction[column("overlap", threshold, scale)] = 2 * float(counts @ other) / scale**4
                of_prediction[column("total", threshold, scale)] = (own + float(other @ other)) / scale**4
    return sums


def _window_counts(events: NDArray[np.bool_]) -> Iterator[NDArray[np.float32]]:
    """For each scale, the number of events in every window, flattened. A window is four of the scale before."""
    counts = events.astype(np.uint16)
    for scale in SCALES:
        if half := scale // 2:
            rows = counts[:-half] + counts[half:]
            counts = rows[:, :-half] + rows[:, half:]
        yield counts.ravel().astype(np.float32)
