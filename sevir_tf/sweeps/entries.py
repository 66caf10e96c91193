"""The runs that take part in a comparison, and which of them share a row."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from sevir_tf.errors import UserError
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.formats import CONFIG
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import RunSettings
from sevir_tf.settings.training import TrainSettings

DIVERGED = "diverged.txt"
"""A sweep leaves this file, with the reason, in a run that it has given up."""
LABEL = "sweep_label.txt"
"""A sweep leaves this file, with their name, beside the runs that differ only in seed."""

State = Literal["finished", "unfinished", "diverged"]

INCIDENTAL = {"logdir", "sevir_data", "sevir_catalog", "encoder", "log_every", "checkpoint_every", "verbosity"}


def what_is_learned(settings: RunSettings, *also_without: str) -> str:
    """Return a run's settings as text, without its logging and without the paths that change when folders move."""
    return json.dumps(settings.model_dump(mode="json", exclude={*INCIDENTAL, *also_without}), sort_keys=True)


@dataclass(frozen=True)
class Entry:
    folder: Path
    train: TrainSettings
    state: State
    label: str = ""
    """What a sweep calls the run, if it lies in one."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        run, label_file = RunFolder(folder), folder.parent / LABEL
        train = run.settings("train", TrainSettings)
        label = label_file.read_text(encoding="utf-8").strip() if label_file.is_file() else ""
        if (folder / DIVERGED).is_file():
            return cls(folder, train, "diverged", label)
        return cls(folder, train, "finished" if run.is_finished else "unfinished", label)

    def inputs(self) -> tuple[object, ...]:
        """Return the run's archive and encoder. The encoder counts by its settings, since each seed has its own."""
        encoder = self.train.encoder
        if encoder and (encoder / CONFIG).is_file():
            pretraining = what_is_learned(RunFolder(encoder).settings("pretrain", PretrainSettings), "seed")
            return self.train.sevir_data, self.train.sevir_catalog, pretraining
        return self.train.sevir_data, self.train.sevir_catalog, encoder


def rows_of(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Group the runs that differ only in seed, and return the groups by name."""
    groups: dict[object, dict[int, Entry]] = {}
    inputs: dict[object, object] = {}
    for entry in entries:
        settings = what_is_learned(entry.train, "seed")
        # A sweep's seeds belong together even if the sweep or its archive moved between one and the next.
        siblings = (entry.folder.parent if entry.label else entry.folder, settings)
        group = groups.setdefault((settings, inputs.setdefault(siblings, entry.inputs())), {})
        if (other := group.setdefault(entry.train.seed, entry)) is not entry:
            raise UserError(
                f"{other.folder} and {entry.folder} have the same settings and seed, and would count twice. "
                "Leave one out."
            )
    rows = [list(group.values()) for group in groups.values()]
    names = [" + ".join(dict.fromkeys(entry.label or entry.folder.name for entry in row)) for row in rows]
    counts, root = Counter(names), os.path.commonpath([entry.folder for entry in entries])
    return {
        name if counts[name] == 1 else " + ".join(str(entry.folder.relative_to(root)) for entry in row): row
        for name, row in zip(names, rows, strict=True)
    }
