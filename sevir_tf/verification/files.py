"""The files that `evaluate` writes: FILE.csv, and those named after it."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system import outputs

logger = logging.getLogger(__name__)

_MARKS = {".csv": b",protocol,split,data", ".html": b"<title>Verification of "}
"""Stands near the start of each file of ours."""


class ScoreFiles:
    def __init__(self, options: EvaluateSettings) -> None:
        self._options = options
        self.scores = options.output or _default_output(options)
        if self.scores.suffix.lower() != ".csv":
            raise UserError(f"--output {self.scores} is not a .csv file. Give a name such as scores.csv.")
        self.events = events_file(self.scores)
        self.intervals, self.leads, self.page = (
            self.scores.with_name(self.scores.stem + ending) for ending in ("_intervals.csv", "_leads.csv", ".html")
        )
        wanted = {self.leads: options.protocol != "all_frames", self.page: options.report}
        self._companions = [self.events, self.intervals, *(path for path in wanted if wanted[path])]
        self._skipped = [path for path in wanted if not wanted[path]]

    def check(self, inputs: Sequence[Path]) -> None:
        """The user named only FILE.csv, so a companion may replace nothing but an earlier companion."""
        for path in (self.scores, *self._companions):
            outputs.check_file(path, inputs=inputs)
        for path in self._companions:
            if path.exists() and not _is_ours(path):
                raise UserError(
                    f"--output {self.scores} would replace {path}, which evaluate did not write. Choose another name."
                )
        self._keep_fuller_scores()

    def warn_of_leftovers(self) -> None:
        for path in self._skipped:
            if path.is_file() and _is_ours(path):
                logger.warning("%s is left from an earlier evaluation, and may not match these scores.", path)

    def _keep_fuller_scores(self) -> None:
        """A quick look with --num_test must not replace hours of scoring, unless the user names the file."""
        options = self._options
        if options.output or not options.num_test:
            return
        if not (self.scores.is_file() and _is_ours(self.scores)) or is_stale(self.scores):
            return
        unit = "frames" if options.test_data else "events"
        remedy = "Give another file as --output, or that one to replace it."
        if (scored := read_scores(self.scores, [unit], remedy)[unit].max()) > options.num_test:
            raise UserError(
                f"--num_test {options.num_test} would replace the scores of {scored} {unit} in {self.scores}. {remedy}"
            )


def scores_file(folder: Path, subset: str, protocol: str) -> Path:
    return folder / f"{subset}_{protocol}.csv"


def events_file(scores: Path) -> Path:
    return scores.with_name(f"{scores.stem}_events.csv")


def is_stale(scores: Path) -> bool:
    """Whether the run that holds `scores` has found better weights since."""
    best = Checkpoints(scores.parent).best_path
    return best.is_file() and scores.stat().st_mtime_ns < best.stat().st_mtime_ns


def read_scores(path: Path, columns: list[str], remedy: str) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, dtype={"id": str, "mae": float})
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}. {remedy}") from None
    if table.empty or not set(columns) <= set(table):
        raise UserError(f"{path} needs rows with {', '.join(columns)}. {remedy}")
    return table


def _default_output(options: EvaluateSettings) -> Path:
    """Scores of another data file or another adaptation get another name, so that they replace none of the run's."""
    data = options.test_data.stem if options.test_data else options.subset
    method = "_".join([options.protocol, *(f"{name}_{value}" for name, value in options.adaptation.items())])
    if options.model.is_dir():
        return scores_file(options.model, data, method)
    return scores_file(Path.cwd(), f"{options.model.stem}_{data}", method)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARKS[path.suffix] in file.read(4096)
