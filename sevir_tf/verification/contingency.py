"""Counting hits, misses and false alarms, and the scores that are ratios of those counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sevir_tf.data.vil import has_radar


class Counts(NamedTuple):
    """Of pixels. Each field is a number, an array, a table's column or a tensor."""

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


def heidke(n: Counts, pixels: Any) -> tuple[Any, Any]:
    """The (numerator, denominator) of the Heidke skill score, which needs the number of all pixels with radar."""
    observed, predicted = n.hits + n.misses, n.hits + n.false_alarms
    return 2 * (n.hits * pixels - observed * predicted), observed * (pixels - predicted) + predicted * (
        pixels - observed
    )


def count(truth: Any, prediction: Any, threshold: float, count_true: Callable[[Any], Any]) -> Counts:
    """Count over the pixels that have radar, in arrays or tensors. A pixel at the threshold is an event."""
    valid = has_radar(truth)
    observed, predicted = valid & (truth >= threshold), valid & (prediction >= threshold)
    hits = count_true(observed & predicted)
    return Counts(hits, count_true(observed) - hits, count_true(predicted) - hits)
