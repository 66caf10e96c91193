"""Creating, resuming and opening a run folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import filelock
import pandas as pd
import yaml

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.logs import METRICS, VALIDATION, StepLog
from sevir_tf.settings.files import read_yaml
from sevir_tf.settings.formats import CONFIG, FORMAT_VERSION, LAST_STEP, RUN_FACTS, SPLITS, settings_of
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import DEFAULT_EPOCHS, RunSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system import outputs
from sevir_tf.system.tables import unescaped, write_csv

_LOCK = ".lock"
_LENGTH = ("nepochs", "max_steps")

SettingsType = TypeVar("SettingsType", bound=RunSettings)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def config(self) -> dict[str, Any]:
        """The stored settings as text, with `format_version`, `command` and `simulated`."""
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

    def settings(self, command: str, kind: type[SettingsType]) -> SettingsType:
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
        try:
            table = pd.read_csv(self.path / SPLITS, dtype=str, keep_default_na=False)[["id", "time_utc", "split"]]
            return table.assign(id=unescaped(table.id), time_utc=pd.to_datetime(table.time_utc, format="ISO8601"))
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"Cannot read which events the run saw from {self.path / SPLITS}. Restore it.") from error

    def check(self, command: str, settings: RunSettings, splits: pd.DataFrame) -> None:
        """Refuse, without writing, unless the folder is free or holds this same run, as long or shorter."""
        outputs.check_writable(self.path, f"--logdir {self.path}")
        if not (self.path / CONFIG).exists():
            if self.path.exists() and not all(map(_is_scratch, self.path.iterdir())):
                raise UserError(f"--logdir {self.path} holds files that are not a run. Choose a new or empty folder.")
            return
        stored = self.settings(command, type(settings))
        if not self.has_begun:  # Such as after running out of memory, where the remedy is another setting.
            return
        differences = _differences(stored, settings)
        if not differences and (self.path / SPLITS).exists():
            before, now = (set(zip(table.id, table.split, strict=True)) for table in (self.splits(), splits))
            if changed := sorted({event for event, _ in before ^ now}):
                differences = [f"the archive now gives other splits, as for {changed[0]} ({len(changed):,} in all)"]
        if differences:
            raise UserError(
                f"--logdir {self.path} holds another run: {'; '.join(differences)}. "
                "Repeat its settings to resume it, or choose a new folder."
            )

    def check_length(self, last_step: int) -> None:
        if (step := Checkpoints(self.path).latest_step()) > last_step:
            raise UserError(
                f"{self.path} is at step {step}, past the {last_step} asked for. Raise --max_steps or --nepochs."
            )

    @property
    def has_begun(self) -> bool:
        return Checkpoints(self.path).folder.exists() or (self.path / METRICS).exists()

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
        self, command: str, settings: RunSettings, splits: pd.DataFrame, simulated: bool, last_step: int
    ) -> Iterator[None]:
        """Hold the folder against other jobs, with its settings and splits written."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"Another job is writing {self.path}. Wait for it, or choose another --logdir.") from None
        with lock:
            self.check(command, settings, splits)  # Another job may have come and gone since the first check.
            for leftover in list(self.path.rglob(f".*{outputs.SCRATCH_SUFFIX}")):
                shutil.rmtree(leftover, ignore_errors=True)
            # A run keeps the format that it was begun in, by which its command is read whenever it is repeated.
            version = int(self.config()["format_version"]) if self.has_begun else FORMAT_VERSION
            facts = {"format_version": version, "command": command, "simulated": simulated, LAST_STEP: last_step}
            config = facts | settings.model_dump(mode="json")
            outputs.write_text(self.path / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            if not self.has_begun:
                write_csv(self.path / SPLITS, splits)
            yield


def _is_scratch(path: Path) -> bool:
    return path.name == _LOCK or path.name.endswith(outputs.SCRATCH_SUFFIX)


def _differences(stored: RunSettings, given: RunSettings) -> list[str]:
    differences = []
    for name in type(given).model_fields:
        before, now = getattr(stored, name), getattr(given, name)
        if isinstance(before, Path) and isinstance(now, Path):
            before, now = os.path.realpath(before), os.path.realpath(now)
        if name in _LENGTH:
            # A limit that is left out is no limit, unless both are.
            default = DEFAULT_EPOCHS if name == "nepochs" and not given.max_steps else None
            differs = before is not None and (now or default or before) < before
        else:
            differs = name not in ("logdir", "sevir_data") and before != now
        if differs:
            differences.append(f"--{name} was {before} and is now {now}")
    return differences
