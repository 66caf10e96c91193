"""A cell of a sweep: its stages, and what the disk says of their progress."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.base import Settings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.formats import CONFIG, SPLITS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import RunSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.scored import DIVERGED
from sevir_tf.system import outputs
from sevir_tf.verification.stored import scores_for

Status = Literal["waiting", "started", "finished", "diverged"]


@dataclass(frozen=True)
class Stage:
    command: str
    settings: Settings
    folder: Path
    receipt: Path
    """Written when the stage ends. It holds the settings, so that a stage with more steps is no longer finished."""

    @property
    def finished(self) -> bool:
        return self.receipt.is_file() and self.receipt.read_bytes() == self._request().encode()

    @property
    def diverged(self) -> bool:
        return (self.folder / DIVERGED).is_file()

    def record_finished(self) -> None:
        outputs.write_text(self.receipt, self._request())

    def _request(self) -> str:
        return json.dumps(self.settings.model_dump(mode="json", exclude_defaults=True), sort_keys=True) + "\n"


class Scoring(Stage):
    settings: EvaluateSettings

    @property
    def finished(self) -> bool:
        return super().finished and scores_for(self.settings) is not None


@dataclass(frozen=True)
class Cell:
    label: str
    """The variant's name and the axes' values. Cells that differ only in seed share it."""
    pretrain: PretrainSettings | None
    train: TrainSettings
    evaluate: EvaluateSettings

    def __str__(self) -> str:
        return f"{self.label}, seed {self.train.seed}"

    @property
    def stages(self) -> list[Stage]:
        run = self.train.logdir
        learning = [Stage(name, each, each.logdir, each.logdir / ".finished") for name, each in self._runs().items()]
        receipt = run / f".finished_{self.evaluate.subset}_{self.evaluate.protocol}"
        return [*learning, Scoring("evaluate", self.evaluate, run, receipt)]

    @property
    def status(self) -> Status:
        if any(stage.diverged for stage in self.stages):
            return "diverged"
        if all(stage.finished for stage in self.stages):
            return "finished"
        return "started" if (self.train.logdir / CONFIG).exists() else "waiting"

    def check_folders(self) -> None:
        """Refuse folders that hold runs of other settings. Each command checks its events when its turn comes."""
        for command, settings in self._runs().items():
            folder = RunFolder(settings.logdir)
            if (folder.path / SPLITS).exists():
                folder.check(command, settings, folder.splits())

    def _runs(self) -> dict[str, RunSettings]:
        return {"pretrain": self.pretrain, "train": self.train} if self.pretrain else {"train": self.train}
