"""Sums over each frame's pixels. Every score is computed from sums of these, so none depends on batching."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.data.vil import THRESHOLDS, has_radar
from sevir_tf.system.parallel import read_ahead
from sevir_tf.verification import contingency
from sevir_tf.verification.fractions import fraction_sums
from sevir_tf.verification.ssim import multiscale_ssim

if TYPE_CHECKING:
    from sevir_tf.system.cluster import Cluster

Row = dict[str, Any]

KEYS = ["id", "system", "frame"]


def tally_all(
    cluster: "Cluster",
    cases: Sequence[Callable[[], Case]],
    predict: Callable[[Case], Arrays],
    on_done: Callable[[], object] = lambda: None,
    spatial: bool = False,
) -> pd.DataFrame:
    """One row for each case, frame and system. Each device takes some cases, and every worker gets all rows."""

    def tally_part(part: Iterable[Callable[[], Case]]) -> dict[str, list[Any]]:
        columns = defaultdict(list)  # Far smaller than a dictionary for each row.
        for case in read_ahead(operator.call, part, ahead=2):
            for row in tally_case(case, predict(case), spatial):
                for name, value in row.items():
                    columns[name].append(value)
            on_done()
        return columns

    parts = [pd.DataFrame(columns) for columns in cluster.divide(tally_part, cases) if columns]
    return pd.concat(parts).sort_values("id", kind="stable", ignore_index=True)


def tally_case(case: Case, predictions: Arrays, spatial: bool = False) -> Iterator[Row]:
    """`predictions` are the query frames' VIL codes by system. `spatial` adds the sums of SSIM and FSS."""
    for frame, images in enumerate(zip(case.query["vil"], *predictions.values(), strict=True), case.first_frame):
        truth, *predicted = (image[..., 0] for image in images)
        extras = _spatial_sums(truth, predicted) if spatial else [{}] * len(predicted)
        for system, image, extra in zip(predictions, predicted, extras, strict=True):
            yield {"id": case.id, "system": system, "frame": frame, **tally_frame(truth, image), **extra}


def tally_frame(truth: NDArray[Any], prediction: NDArray[Any]) -> dict[str, float]:
    valid = has_radar(truth)
    error = np.abs(np.subtract(prediction, truth, dtype=np.float32))
    error[~valid] = 0
    sums: dict[str, float] = {
        "pixels": int(np.count_nonzero(valid)),
        "absolute_error": float(error.sum()),
        "squared_error": float(np.square(error).sum()),
    }
    for threshold in THRESHOLDS:
        counts = contingency.count(truth, prediction, threshold, np.count_nonzero)
        sums |= {f"{name}{threshold}": int(value) for name, value in counts._asdict().items()}
    return sums


def _spatial_sums(truth: NDArray[Any], predictions: Sequence[NDArray[Any]]) -> list[dict[str, float]]:
    return [
        {"ssim_sum": float(np.nan_to_num(ssim)), "ssim_frames": int(np.isfinite(ssim)), **fractions}
        for ssim, fractions in zip(multiscale_ssim(truth, predictions), fraction_sums(truth, predictions), strict=True)
    ]
