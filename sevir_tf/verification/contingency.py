"""Hits, misses and false alarms at each threshold, and the scores that are ratios of those counts."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sevir_tf.data.vil import THRESHOLDS, has_radar
from sevir_tf.verification.definition import Image, Score, Sums, divide


class Counts(NamedTuple):
    """Numbers of pixels. Each field is a number, an array, a table's column or a tensor."""

    hits: Any
    misses: Any
    false_alarms: Any


RATIOS: dict[str, Callable[[Counts], tuple[Any, Any]]] = {
    "pod": lambda n: (n.hits, n.hits + n.misses),
    "sucr": lambda n: (n.hits, n.hits + n.false_alarms),
    "csi": lambda n: (n.hits, n.hits + n.misses + n.false_alarms),
    "bias": lambda n: (n.hits + n.false_alarms, n.hits + n.misses),
}
"""The (numerator, denominator) of each score, in the order of the official columns."""


def count(truth: Any, prediction: Any, threshold: float, count_true: Callable[[Any], Any]) -> Counts:
    """Count over the pixels that have radar, in arrays or tensors. A pixel at the threshold reaches it."""
    valid = has_radar(truth)
    observed, predicted = valid & (truth >= threshold), valid & (prediction >= threshold)
    hits = count_true(observed & predicted)
    return Counts(hits, count_true(observed) - hits, count_true(predicted) - hits)


def count_sums(truth: Image, predictions: Sequence[Image]) -> list[Sums]:
    """Return each prediction's counts at every threshold, under names such as `hits74`."""
    return [
        {
            f"{name}{threshold}": int(value)
            for threshold in THRESHOLDS
            for name, value in count(truth, prediction, threshold, np.count_nonzero)._asdict().items()
        }
        for prediction in predictions
    ]


def counts_at(sums: pd.DataFrame, threshold: int) -> Counts:
    """Pick the three columns of one threshold from a table of sums."""
    return Counts(*(sums[f"{name}{threshold}"] for name in Counts._fields))


def _ratio_score(name: str, threshold: int) -> Score:
    def formula(sums: pd.DataFrame, when_empty: float) -> pd.Series:
        return divide(*RATIOS[name](counts_at(sums, threshold)), when_empty)

    title = f"{name.upper()} {threshold}"
    return Score(f"{name}{threshold}", title, count_sums, formula, best="one" if name == "bias" else "highest")


def _heidke_score(threshold: int) -> Score:
    def formula(sums: pd.DataFrame, when_empty: float) -> pd.Series:
        hits, misses, false_alarms = counts_at(sums, threshold)
        observed, predicted = hits + misses, hits + false_alarms
        denominator = observed * (sums.pixels - predicted) + predicted * (sums.pixels - observed)
        return divide(2 * (hits * sums.pixels - observed * predicted), denominator, when_empty)

    return Score(f"hss{threshold}", f"HSS {threshold}", count_sums, formula)


def _mean_csi(sums: pd.DataFrame, when_empty: float) -> pd.Series:
    """Average over the thresholds that were observed, so that every system is averaged over the same ones."""
    observed = {}
    for threshold in THRESHOLDS:
        counts = counts_at(sums, threshold)
        csi, pod = (divide(*RATIOS[name](counts), when_empty) for name in ("csi", "pod"))
        observed[threshold] = csi.where(pod.notna())
    return pd.DataFrame(observed).mean(axis=1)


SCORES = (
    *(_ratio_score(name, threshold) for threshold in THRESHOLDS for name in RATIOS),
    *(_heidke_score(threshold) for threshold in THRESHOLDS),
)
MEAN_CSI = Score("mean_csi", "Mean CSI", count_sums, _mean_csi)
