"""Sums over each frame's pixels. Every score is computed from sums of these, so none depends on batching."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevir_tf import contingency
from sevir_tf.data import sevir
from sevir_tf.data.cases import Case
from sevir_tf.data.parallel import read_ahead

if TYPE_CHECKING:
    from sevir_tf.cluster import Cluster

Row = dict[str, Any]

KEYS = ["id", "system", "frame"]


def tally_all(
    cluster: "Cluster",
    cases: Sequence[Callable[[], Case]],
    predict: Callable[[Case], dict[str, NDArray[Any]]],
    on_done: Callable[[], object] = lambda: None,
) -> pd.DataFrame:
    """One row for each case, system and frame. Each device takes some cases, and every worker gets all rows."""

    def tally_part(part: Sequence[Callable[[], Case]]) -> list[Row]:
        rows: list[Row] = []
        for case in read_ahead(operator.call, part, ahead=2):
            for system, prediction in predict(case).items():
                rows += _tally_case(case, system, prediction)
            on_done()
        return rows

    rows = [row for part in cluster.divide(tally_part, cases) for row in part]
    return pd.DataFrame(rows).sort_values("id", kind="stable", ignore_index=True)


def _tally_case(case: Case, system: str, prediction: NDArray[Any]) -> Iterator[Row]:
    for frame, (truth, predicted) in enumerate(zip(case.query["vil"], prediction, strict=True), case.first_frame):
        yield {"id": case.id, "system": system, "frame": frame, **tally_frame(truth, predicted)}


def tally_frame(truth: NDArray[Any], prediction: NDArray[Any]) -> dict[str, float]:
    valid = contingency.has_radar(truth)
    error = np.where(valid, prediction - truth.astype(np.float32), np.float32(0))
    sums: dict[str, float] = {
        "pixels": int(np.count_nonzero(valid)),
        "absolute_error": float(np.abs(error).sum(dtype=np.float64)),
        "squared_error": float(np.square(error).sum(dtype=np.float64)),
    }
    for threshold in sevir.THRESHOLDS:
        counts = contingency.count(truth, prediction, threshold, np.count_nonzero)
        sums |= {f"{name}{threshold}": int(value) for name, value in counts._asdict().items()}
    return sums
