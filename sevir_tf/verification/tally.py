"""Sums over each frame's pixels. Every score is computed from totals of these, so none depends on batching."""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.data.vil import MISSING_VIL, has_radar
from sevir_tf.system import blas
from sevir_tf.system.parallel import read_ahead
from sevir_tf.verification.definition import Image, Score, Sums
from sevir_tf.verification.holes import bands
from sevir_tf.verification.scores import chosen

if TYPE_CHECKING:
    from sevir_tf.system.cluster import Cluster

Columns = dict[str, list[Any]]
"""A table as lists by column, which is small and can be sent between workers as JSON."""


def tally_all(cluster: Cluster, cases: Sequence[Callable[[], Case]], predict: Callable[[Case], Arrays]) -> pd.DataFrame:
    """Return one row of sums for each case, frame and system. Each device takes some cases, and all get every row."""

    def tally_part(part: Iterable[Callable[[], Case]]) -> list[Columns]:
        return [tally_case(case, predict(case)) for case in read_ahead(operator.call, part, ahead=2)]

    return join_tallies(cluster.divide(tally_part, cases))


def join_tallies(parts: Iterable[Iterable[Columns]]) -> pd.DataFrame:
    """Join the cases that each device has tallied into one table, in the order of their ids and frames."""
    joined: Columns = defaultdict(list)
    for part in parts:
        for columns in part:
            for name, values in columns.items():
                joined[name] += values
    return pd.DataFrame(joined).sort_values(["id", "frame"], kind="stable", ignore_index=True)


@blas.on_one_thread
def tally_case(case: Case, predictions: Arrays, spatial: bool = False, lpips: bool = False) -> Columns:
    """Compute the sums of one case, with a row for each query frame and system, and each band of distance in a hole.

    Where the satellite is missing, a system may answer NaN. Those pixels are then left out for every system, and are
    counted as `unpredicted_pixels`. Any other NaN makes that system's sums NaN, and is never taken for clear sky.

    Args:
        case: Its query frames hold the truth.
        predictions: Each system's VIL codes, in the shape of the query's radar.
        spatial: Whether to add the sums of SSIM and FSS, which are slow.
        lpips: Whether to add those of LPIPS too.
    """
    wanted = chosen(spatial, lpips)
    parts: list[tuple[dict[str, int], Any]] = [({}, ...)]
    if case.hole:
        parts = [({"from_km": near}, pixels) for near, pixels in bands(case.hole).items()]
    columns = defaultdict(list)
    for index, images in enumerate(zip(case.query["vil"], *predictions.values(), strict=True)):
        truth, *predicted = (image[..., 0] for image in images)
        unpredicted = np.isnan(predicted).any(axis=0) & has_radar(truth)
        if unpredicted.any():
            unpredicted &= ~_has_satellite(case, index)
            truth = np.where(unpredicted, MISSING_VIL, truth)
        for band, pixels in parts:
            rows = _tally_frame(truth[pixels], [image[pixels] for image in predicted], wanted)
            left_out = {"unpredicted_pixels": int(np.count_nonzero(unpredicted[pixels]))}
            for system, sums in zip(predictions, rows, strict=True):
                keys = {"id": case.id, "system": system, "frame": case.first_frame + index}
                for name, value in (keys | band | sums | left_out).items():
                    columns[name].append(value)
    return dict(columns)


def _has_satellite(case: Case, index: int) -> Image:
    from sevir_tf.translator import gate  # Reading stored scores must not start TensorFlow.

    infrared = {name: case.query[name][index : index + 1].astype(np.float32) for name in ("ir069", "ir107")}
    return np.asarray(gate.has_satellite(infrared))[0, ..., 0]


def _tally_frame(truth: Image, predictions: Sequence[Image], wanted: Sequence[Score]) -> list[Sums]:
    gaps = [np.isnan(image) for image in predictions]
    filled = [np.where(gap, 0, image) if gap.any() else image for image, gap in zip(predictions, gaps, strict=True)]
    functions = dict.fromkeys(score.sums for score in wanted)
    rows: list[Sums] = [{} for _ in predictions]
    for function in functions:
        for row, sums in zip(rows, function(truth, filled), strict=True):
            row.update(sums)
    valid = has_radar(truth)
    return [dict.fromkeys(row, math.nan) if (gap & valid).any() else row for row, gap in zip(rows, gaps, strict=True)]
