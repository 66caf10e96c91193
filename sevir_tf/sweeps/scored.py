"""Reading what a comparison needs from a run's folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.logs import METRICS, VALIDATION
from sevir_tf.settings.formats import CONFIG, SPLITS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.verification.stored import find_scores

DIVERGED = "diverged.txt"
"""In a run that a sweep has given up, with the reason."""
LABEL = "sweep_label.txt"
"""Beside the runs of a sweep that differ only in seed, with their name."""

_INCIDENTAL = {"logdir", "seed", "log_every", "checkpoint_every", "verbosity"}


@dataclass(frozen=True)
class Entry:
    """A run that takes part in a comparison."""

    folder: Path
    train: TrainSettings
    pretrain: PretrainSettings | None
    name: str
    """What a sweep calls it, or nothing."""
    diverged: bool

    @classmethod
    def open(cls, folder: Path) -> "Entry":
        train = RunFolder(folder).settings("train", TrainSettings)
        pretrain = None
        if train.encoder and (train.encoder / CONFIG).is_file():  # It may have been deleted since.
            pretrain = RunFolder(train.encoder).settings("pretrain", PretrainSettings)
        label = folder.parent / LABEL
        name = label.read_text(encoding="utf-8").strip() if label.is_file() else ""
        return cls(folder, train, pretrain, name, (folder / DIVERGED).is_file())

    def recipe(self) -> dict[str, Any]:
        """All that sets the run apart but its seed. An encoder counts by its settings, as each seed has its own."""
        values = self.train.model_dump(mode="json", exclude=_INCIDENTAL)
        if self.pretrain:
            pretraining = self.pretrain.model_dump(mode="json", exclude=_INCIDENTAL)
            values |= {"encoder": "pretrained"} | {f"pretrain.{name}": value for name, value in pretraining.items()}
        return values


@dataclass(frozen=True)
class Results:
    scores: pd.DataFrame
    """The rows of `evaluate`, by system."""
    cases: frozenset[tuple[Any, ...]]
    """Each event's id, first frame and frame count, and its valid and wet pixels, which tell archives apart."""
    curve: pd.Series
    """Validation MAE in VIL codes, by step."""

    @classmethod
    def read(cls, run: Path, subset: str, protocol: str) -> "Results":
        stored = find_scores(run, subset, protocol)[0]
        return cls(stored.table, stored.cases, pd.read_csv(run / VALIDATION, index_col="step").mae)


def run_tables(run: Path) -> list[Path]:
    """The logs and scores in a run, which no comparison may replace."""
    return [run / SPLITS, run / METRICS, run / VALIDATION, *run.glob("test_*.csv"), *run.glob("validation_*.csv")]


def assignment(name: str, value: Any) -> str:
    """A setting as a label shows it, and as --set takes it."""
    if isinstance(value, float):
        return f"{name}={value:.12g}"
    return f"{name}={'null' if value is None else str(value).lower() if isinstance(value, bool) else value}"
