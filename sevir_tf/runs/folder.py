"""Creating, resuming and opening a run folder."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import yaml

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.logs import METRICS, VALIDATION, StepLog
from sevir_tf.runs.record import Record, official_period, read_splits
from sevir_tf.settings.files import read_yaml
from sevir_tf.settings.formats import CONFIG, FORMAT_VERSION, LAST_STEP, RUN_FACTS, SPLITS, settings_of
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import DEFAULT_EPOCHS, RunSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system import outputs

_LOCK = ".lock"
_LENGTH = ("nepochs", "max_steps")
_FREE = ("logdir", "sevir_data", "sevir_catalog", "log_every", "checkpoint_every", "verbosity", "vgg_weights")
"""The settings that decide neither a run's events nor its weights. VGG19's are checked by their fingerprint."""
_MOVABLE = ("train_data", "encoder", "model")
"""The inputs that are known by their fingerprints, and not by their paths."""


@dataclass(frozen=True)
class RunFolder:
    """The folder of a run of `train` or `pretrain`, which need not exist yet."""

    path: Path

    def config(self) -> dict[str, Any]:
        """Return the stored settings as text, with `format_version`, `command` and `simulated`."""
        if not (self.path / CONFIG).is_file():
            raise UserError(f"{self.path} is not a run: it has no {CONFIG}. Give the folder that was --logdir.")
        config = read_yaml(self.path / CONFIG)
        version = str(config.get("format_version"))
        if not version.isdecimal() or not config.keys() >= RUN_FACTS:
            raise UserError(f"{self.path / CONFIG} was not written by sevir-tf. Give another folder.")
        if int(version) > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format_version {version}, and this sevir-tf reads up to {FORMAT_VERSION}. Upgrade it."
            )
        return config

    def settings[SettingsType: RunSettings](self, command: str, kind: type[SettingsType]) -> SettingsType:
        """Return the stored settings, which must be those of `command`."""
        config = self.config()
        if config["command"] != command:
            raise UserError(f"{self.path} is a run of `{config['command']}`. Give a run of `{command}`.")
        try:
            return kind.parse(settings_of(config))
        except UserError as error:
            raise UserError(f"In {self.path / CONFIG}: {error}") from None

    @property
    def simulated(self) -> bool:
        """Whether any of the data that the run learned from was simulated."""
        return self.config()["simulated"] == "true"

    def splits(self) -> pd.DataFrame:
        """Return the `id, time_utc, split` of the run's events."""
        return read_splits(self.path)

    def record(self) -> Record:
        """Return what the run has recorded of its data, with what the settings imply for a run of format 1."""
        record, config = Record.read(self.path), self.config()
        if record.digests or config["command"] != "train":
            return record
        settings = self.settings("train", TrainSettings)
        if settings.train_data:
            record = dataclasses.replace(
                record, splits=pd.concat([record.splits, official_period(settings.train_data)])
            )
        if settings.model:  # If that model is gone, it is taken to have had the same validation events, as is usual.
            earlier = Record.read(settings.model) if (settings.model / SPLITS).is_file() else record
            record = dataclasses.replace(record, only_validated=frozenset(earlier.ids("validation")))
        return record

    def check(self, command: str, settings: RunSettings) -> None:
        """Refuse, without writing, unless the folder is free or holds this same run, as long or shorter.

        It needs no data. Whether the run's events are still the same is checked when they are opened.
        """
        outputs.check_writable(self.path, f"--logdir {self.path}")
        if not (self.path / CONFIG).exists():
            if any(path.name != _LOCK for path in outputs.contents(self.path)):
                raise UserError(f"--logdir {self.path} holds files that are not a run. Choose a new or empty folder.")
            return
        stored = self.settings(command, type(settings))
        if not self.has_begun:  # It may have run out of memory, and then the remedy is another setting.
            return
        if differences := _differences(stored, settings):
            raise UserError(
                f"--logdir {self.path} holds another run: {'; '.join(differences)}. "
                "Repeat its settings to resume it, or choose a new folder."
            )
        logged = max(StepLog(self.path / METRICS).steps(), default=0)
        if logged > stored.checkpoint_every and not self.has_checkpoint:
            raise UserError(
                f"{self.path} reached step {logged}, and its checkpoints are gone. "
                "Restore them, or choose a new --logdir."
            )

    def check_length(self, last_step: int) -> None:
        """Refuse a length that the run has already passed."""
        if (step := Checkpoints(self.path).latest_step()) > last_step:
            raise UserError(
                f"{self.path} is at step {step}, past the {last_step} asked for. Raise --max_steps or --nepochs."
            )

    @property
    def has_begun(self) -> bool:
        """Whether the run has taken a step. From then on, its settings and its events are fixed."""
        return Checkpoints(self.path).folder.exists() or (self.path / METRICS).exists()

    @property
    def has_checkpoint(self) -> bool:
        checkpoints = Checkpoints(self.path)
        return checkpoints.latest_step() > 0 or checkpoints.best_path.exists()

    @property
    def is_finished(self) -> bool:
        """Whether the run has taken all the steps that it was last asked for and, if it validates, validated them."""
        step = Checkpoints(self.path).latest_step()
        if not step:
            return False
        config = self.config()
        if config["command"] == "train" and step not in StepLog(self.path / VALIDATION).steps():
            return False
        return step >= int(config.get(LAST_STEP) or self._last_step_in_format_1())

    def _last_step_in_format_1(self) -> int:
        events = self.splits().split.value_counts()
        if self.config()["command"] == "pretrain":
            pretraining = self.settings("pretrain", PretrainSettings)
            return pretraining.last_step(8 * events.sum() / pretraining.batch_size)  # An event gave 8 pairs.
        settings = self.settings("train", TrainSettings)
        if settings.train_data:  # The file's length was not recorded, so only --max_steps can be checked.
            return settings.max_steps if settings.max_steps and not settings.nepochs else 0
        if settings.optimization == "joint":
            return settings.last_step(events["train"] * (settings.n_support + settings.n_query) / settings.batch_size)
        return settings.last_step(events["train"] / settings.meta_batch_size)

    @contextmanager
    def claim(
        self, command: str, settings: RunSettings, record: Record, simulated: bool, last_step: int
    ) -> Iterator[None]:
        """Hold the folder against other jobs, with its settings and its record written."""
        with outputs.writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(
                    f"Another job is writing {self.path}. Wait for it, or choose another --logdir."
                ) from None
        with lock:
            self.check(command, settings)  # Another job may have come and gone since the first check.
            if self.has_checkpoint and Record.read(self.path).digests != record.digests:
                raise UserError(f"Another job has begun {self.path} on other data. Choose another --logdir.")
            for folder in (self.path, Checkpoints(self.path).folder):
                outputs.remove_drafts(folder)
            # A run keeps the format that it was begun in, by which its command is read whenever it is repeated.
            version = int(self.config()["format_version"]) if self.has_begun else FORMAT_VERSION
            facts = {"format_version": version, "command": command, "simulated": simulated, LAST_STEP: last_step}
            config = facts | settings.model_dump(mode="json")
            outputs.write_text(self.path / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            if not self.has_checkpoint:
                record.write(self.path)
            yield


def _differences(stored: RunSettings, given: RunSettings) -> list[str]:
    differences = []
    for name in type(given).model_fields:
        before, now = getattr(stored, name), getattr(given, name)
        if name in _LENGTH:
            # A limit that is left out is no limit, unless both are.
            default = DEFAULT_EPOCHS if name == "nepochs" and not given.max_steps else None
            differs = before is not None and (now or default or before) < before
        elif name in _MOVABLE:
            differs = (before is None) != (now is None)
        else:
            differs = name not in _FREE and before != now
        if differs:
            differences.append(f"--{name} was {before} and is now {now}")
    return differences
