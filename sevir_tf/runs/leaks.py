"""Which events a model has seen, as a table of `id, time_utc, split` that its run keeps."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.events import Event
from sevir_tf.data.splits import shares_time

PRETRAIN = "pretrain"
"""The `split` of an event that the run's initial weights have seen."""
ANY_EVENT = "*"
"""An id that stands for every event up to its time."""
_COLUMNS = ["id", "time_utc", "split"]


def splits_table(splits: Mapping[str, Sequence[Event]]) -> pd.DataFrame:
    rows = [(event.id, event.time, name) for name, events in splits.items() for event in events]
    return pd.DataFrame(rows, columns=_COLUMNS)


def official_training_period() -> pd.DataFrame:
    """For what was learned from a flat file or by the official scripts, which keep no ids."""
    return pd.DataFrame([(ANY_EVENT, sevir.LAST_TRAINING_TIME, "train")], columns=_COLUMNS)


def is_seen(events: pd.DataFrame, seen: pd.DataFrame, allow_shared_time: bool) -> NDArray[np.bool_]:
    """For each of `events`: is it among `seen`, or, unless that is allowed, does it share time with one of them?"""
    found = events.id.isin(seen.id).to_numpy()
    for until in seen.time_utc[seen.id == ANY_EVENT]:
        found = found | (events.time_utc <= until).to_numpy()
    return found if allow_shared_time else found | shares_time(events.time_utc.tolist(), seen.time_utc.tolist())
