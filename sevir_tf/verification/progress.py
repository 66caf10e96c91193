"""Scoring the held-out events one by one, and keeping each event's sums so that an interrupted evaluation resumes."""

from __future__ import annotations

import json
import logging
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from tqdm import tqdm

from sevir_tf.data.channels import Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system import outputs
from sevir_tf.system.parallel import read_ahead
from sevir_tf.verification.files import explaining_a_full_disk
from sevir_tf.verification.held_out import HeldOut
from sevir_tf.verification.identity import Identity, digest
from sevir_tf.verification.scores import SCORES
from sevir_tf.verification.systems import SYSTEMS
from sevir_tf.verification.tally import Columns, join_tallies, tally_case

if TYPE_CHECKING:
    from sevir_tf.system.cluster import Cluster

logger = logging.getLogger(__name__)


class Progress:
    """A hidden folder beside the scores, with a file of sums for each finished event or hole."""

    def __init__(self, scores: Path, identity: Identity, settings: EvaluateSettings) -> None:
        # The name covers all that the sums depend on, so that no other evaluation can take them for its own.
        name = digest([identity.id, settings.spatial, settings.lpips, list(SYSTEMS), list(SCORES)])
        self.folder = scores.with_name(f".{scores.stem}.{name}.progress")

    def read(self, case_id: str) -> Columns | None:
        """Return the sums of a case, or None if it is still to be scored."""
        try:
            return json.loads(self._path(case_id).read_bytes())
        except FileNotFoundError, ValueError:
            return None

    def write(self, case_id: str, columns: Columns) -> None:
        with explaining_a_full_disk(self.folder.parent):
            outputs.write_text(self._path(case_id), json.dumps(columns))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, case_id: str) -> Path:
        return self.folder / f"{digest(case_id)}.json"


def score_events(
    held_out: HeldOut,
    predict: Callable[[Case], Arrays],
    cluster: Cluster,
    settings: EvaluateSettings,
    progress: Progress | None,
) -> pd.DataFrame:
    """Return the rows of `tally_case` for all events.

    Args:
        held_out: The events. Each device of the cluster takes some of them, and every worker gets all rows.
        predict: Returns each system's VIL codes for a case's query frames.
        cluster: The devices and workers.
        settings: They say which of the slow scores to add.
        progress: Where finished events are kept and looked for, if anywhere.
    """
    if progress and (finished := len(list(progress.folder.glob("*.json")))):
        logger.info("Resuming an evaluation that had scored %d of %d.", finished, len(held_out.cases))

    def read(case_id: str) -> tuple[str, Case | Columns]:
        return case_id, (progress and progress.read(case_id)) or held_out.cases[case_id]()

    def score(case_id: str, case: Case | Columns, predictions: Arrays) -> Columns:
        if not isinstance(case, Case):
            return case
        columns = tally_case(case, predictions, settings.spatial, settings.lpips)
        _refuse_nan(case, columns)
        if progress:
            progress.write(case_id, columns)
        return columns

    def score_part(ids: Iterable[str]) -> list[Columns]:
        part: list[Future[Columns]] = []
        # One event is scored while the next is predicted. Even after an error or Ctrl-C, its sums are kept.
        with ThreadPoolExecutor(1) as scorer:
            for case_id, found in read_ahead(read, ids, ahead=2):
                predictions = predict(found) if isinstance(found, Case) else {}
                if part:
                    part[-1].result()
                part.append(scorer.submit(score, case_id, found, predictions))
                bar.update()
        return [scoring.result() for scoring in part]

    own_count = len(range(cluster.share.worker, len(held_out.cases), cluster.share.workers))
    unit = "hole" if held_out.holes else "event" if held_out.events else "block"
    shown = cluster.is_chief and logger.isEnabledFor(logging.INFO)
    with tqdm(desc="Evaluating", total=own_count, unit=unit, disable=None if shown else True) as bar:
        return join_tallies(cluster.divide(score_part, list(held_out.cases)))


def _refuse_nan(case: Case, columns: Columns) -> None:
    if (rows := np.flatnonzero(np.isnan(columns["absolute_error"]))).size:
        raise UserError(
            f"In frame {columns['frame'][rows[0]]} of {case.id}, the {columns['system'][rows[0]]} prediction is NaN or "
            "255 (missing) at pixels that have radar and satellite. Predict a VIL code there, which is 0 for clear sky."
        )
