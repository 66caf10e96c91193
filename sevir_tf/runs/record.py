"""What a run keeps of its data: which events it used, for what, and their fingerprints."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from sevir_tf.data import sevir
from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Hashes, joined
from sevir_tf.errors import UserError
from sevir_tf.settings.formats import SPLITS
from sevir_tf.system.arrays import DAMAGE, read_arrays, write_arrays
from sevir_tf.system.tables import unescaped, write_csv

FINGERPRINTS = "fingerprints.npz"
PRETRAIN = "pretrain"
"""The `split` of an event that the run's initial weights have seen."""
ANY_EVENT = "*"
"""An id that stands for every event up to its time."""
_END_OF_TESTING = datetime(2020, 1, 1)
"""SEVIR ends with 2019."""
_COLUMNS = ["id", "time_utc", "split"]


@dataclass(frozen=True, eq=False)
class Record:
    """`splits` is the run's splits.csv. The other fields are in fingerprints.npz, which runs of format 1 lack."""

    splits: pd.DataFrame
    """The `id, time_utc, split` of the run's own events, and of those that its initial weights have seen."""
    digests: Mapping[str, str] = field(default_factory=dict)
    """The fingerprint of each event that the run reads. A flat file's is under ANY_EVENT."""
    event_frames: Hashes = field(default_factory=lambda: joined([]))
    """The hashes of the frames that the model has seen in archives."""
    flat_frames: Hashes = field(default_factory=lambda: joined([]))
    """The hashes of the frames that it has seen in flat files."""
    flat_length: int = 0
    """The number of frames that the run uses of its flat file."""
    initial_weights: str = ""
    """The fingerprint of the encoder or the model that the run started from."""
    only_validated: frozenset[str] = frozenset()
    """The ids under PRETRAIN that helped to choose the initial weights, and did not train them."""

    def ids(self, *splits: str) -> list[str]:
        """Return the ids that have one of these `splits`, in the recorded order."""
        return self.splits.id[self.splits.split.isin(splits)].tolist()

    def seen(self, with_validation: bool = True) -> pd.DataFrame:
        """Return the rows of the events that the model was trained on, and of those that chose its checkpoints."""
        rows = self.splits[self.splits.split != "test"]
        if with_validation:
            return rows
        validated = (rows.split == "validation") | ((rows.split == PRETRAIN) & rows.id.isin(self.only_validated))
        return rows[~validated]

    def started_from(self, earlier: Record, weights: str) -> Self:
        """Return this record with all that the initial `weights` have seen, whose own record is `earlier`."""
        seen = earlier.seen().assign(split=PRETRAIN)
        return dataclasses.replace(
            self,
            splits=pd.concat([self.splits, seen], ignore_index=True),
            event_frames=np.union1d(self.event_frames, earlier.event_frames),
            flat_frames=np.union1d(self.flat_frames, earlier.flat_frames),
            initial_weights=weights,
            only_validated=frozenset(seen.id) - frozenset(earlier.seen(with_validation=False).id),
        )

    def write(self, run: Path) -> None:
        write_csv(run / SPLITS, self.splits)
        arrays = {
            "digests": np.array(list(self.digests.items()), str),
            "event_frames": self.event_frames,
            "flat_frames": self.flat_frames,
            "flat_length": self.flat_length,
            "initial_weights": self.initial_weights,
            "only_validated": np.array(sorted(self.only_validated), str),
        }
        write_arrays(run / FINGERPRINTS, arrays)

    @classmethod
    def read(cls, run: Path) -> Self:
        splits = read_splits(run)
        if not (run / FINGERPRINTS).exists():
            return cls(splits)
        try:
            arrays = read_arrays(run / FINGERPRINTS)
            return cls(
                splits,
                dict(arrays["digests"].tolist()),
                arrays["event_frames"],
                arrays["flat_frames"],
                int(arrays["flat_length"]),
                str(arrays["initial_weights"]),
                frozenset(arrays["only_validated"].tolist()),
            )
        except (*DAMAGE, KeyError) as error:
            raise UserError(
                f"{run / FINGERPRINTS} is damaged. Restore it, or delete it to go on without checking the data."
            ) from error


def read_splits(run: Path) -> pd.DataFrame:
    """Return the `id, time_utc, split` in a run's splits.csv."""
    try:
        table = pd.read_csv(run / SPLITS, dtype=str, keep_default_na=False)[_COLUMNS]
        return table.assign(id=unescaped(table.id), time_utc=pd.to_datetime(table.time_utc, format="ISO8601"))
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"Cannot read which events the run saw from {run / SPLITS}. Restore it.") from error


def splits_table(splits: Mapping[str, Sequence[Event]]) -> pd.DataFrame:
    """Return `id, time_utc, split` for events that are given by the name of their split."""
    rows = [(event.id, event.time, name) for name, events in splits.items() for event in events]
    return pd.DataFrame(rows, columns=_COLUMNS)


def official_period(flat_file: Path | None = None) -> pd.DataFrame:
    """Return the splits of a model that learned from a flat file or by the official scripts, which keep no ids.

    It counts as having seen the whole training period, and the test period too if the file's name says "testing".
    """
    is_testing = flat_file is not None and "testing" in flat_file.name.lower()
    until = _END_OF_TESTING if is_testing else sevir.LAST_TRAINING_TIME
    return pd.DataFrame([(ANY_EVENT, until, "train")], columns=_COLUMNS)
