"""A cell of a sweep, and its progress, which is read from its runs and scores alone."""

from dataclasses import dataclass
from typing import Literal

from sevir_tf.errors import UserError
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.formats import CONFIG, SPLITS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import RunSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.entries import DIVERGED, what_is_learned
from sevir_tf.verification.stored import scores_for

Status = Literal["waiting", "started", "finished", "diverged"]
SETTLED = ("finished", "diverged")


@dataclass(frozen=True)
class Cell:
    """One model to pretrain if need be, to train and to score."""

    label: str
    """The variant's name and the axes' values. Cells that differ only in seed share it."""
    pretrain: PretrainSettings | None
    train: TrainSettings
    evaluate: EvaluateSettings
    """The scoring that is alike for all cells."""
    for_table: EvaluateSettings
    """The scoring that goes beside the thesis's published figures. For most cells it is the same."""
    is_leak_free: bool = False
    """Whether it repeats another cell of a table of the thesis under our own protocol."""

    def __str__(self) -> str:
        return f"{self.name}, seed {self.train.seed}"

    @property
    def name(self) -> str:
        return f"{self.label}, leak-free" if self.is_leak_free else self.label

    @property
    def runs(self) -> dict[str, RunSettings]:
        """The settings of the cell's runs by their commands, in the order in which they are made."""
        return {"pretrain": self.pretrain, "train": self.train} if self.pretrain else {"train": self.train}

    @property
    def has_diverged(self) -> bool:
        return any((settings.logdir / DIVERGED).is_file() for settings in self.runs.values())

    def status(self) -> Status:
        if self.has_diverged:
            return "diverged"
        if all(map(self.has_run, self.runs)) and not self.unscored():
            return "finished"
        return "started" if (self.train.logdir / CONFIG).exists() else "waiting"

    def has_run(self, command: str) -> bool:
        """Return whether the run of `command` has ended, with the settings and the length that the cell asks for."""
        settings = self.runs[command]
        folder = RunFolder(settings.logdir)
        if not folder.is_finished:
            return False
        stored = folder.settings(command, type(settings))
        if isinstance(stored, TrainSettings) and not self.pretrain and stored.encoder != self.train.encoder:
            return False  # Only `train` can tell an encoder that has moved from another one.
        return what_is_learned(stored) == what_is_learned(settings)

    def unscored(self) -> list[EvaluateSettings]:
        """Return the scorings that the run lacks for its present weights, on the events that the archive holds now."""
        wanted = list(dict.fromkeys([self.evaluate, self.for_table]))
        try:
            return [settings for settings in wanted if scores_for(settings) is None]
        except UserError:  # Scoring the cell will report it, and a list of the cells needs no archive.
            return wanted

    def check_folders(self) -> None:
        """Refuse folders that hold runs of other settings. Each run checks its events when its turn comes."""
        for command, settings in self.runs.items():
            folder = RunFolder(settings.logdir)
            if (folder.path / SPLITS).exists():
                folder.check(command, settings)
        run = RunFolder(self.train.logdir)
        if self.pretrain and run.has_begun:
            encoder = run.settings("train", TrainSettings).encoder
            if encoder is None or encoder.name != self.pretrain.logdir.name:
                raise UserError(
                    f"{run.path} holds a run with other pretraining. Repeat its settings, or choose a new --logdir."
                )
