"""The one check of whether a model has seen an event, which training, scoring and prediction all use."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from itertools import compress

import numpy as np

from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Fingerprint, Hashes
from sevir_tf.data.sevir import EVENT_SPAN
from sevir_tf.data.splits import shares_time
from sevir_tf.runs.record import ANY_EVENT, Record

Check = Callable[[Sequence[Event], Sequence[str]], Mapping[str, Fingerprint]]
"""Returns the fingerprints of some image types of some events, as `Source.check` does."""


class Leak(StrEnum):
    """How a model knows an event, from the most certain way to the least."""

    EVENT = "the model has seen it"
    FRAMES = "the model has seen its frames in a flat file"
    PERIOD = "the model has seen its period, in data without ids"
    HOURS = "the model has seen another event of the same hours"


def find_leaks(record: Record, events: Sequence[Event], check: Check, with_validation: bool = True) -> dict[str, Leak]:
    """Say, by id, which of `events` the model with this `record` knows, and how.

    Args:
        record: What the model has seen.
        events: The events that are about to be held out, scored or predicted.
        check: Reads their fingerprints. It is called only for a model that has learned from a flat file.
        with_validation: Whether events that only chose a checkpoint count as seen. They do for a test, but they may
            be validated on again.
    """
    seen = record.seen(with_validation)
    periods, named = seen[seen.id == ANY_EVENT], seen[seen.id != ANY_EVENT]
    ids = [event.id for event in events]
    leaks = dict.fromkeys(
        compress(ids, shares_time([each.time for each in events], named.time_utc.tolist())), Leak.HOURS
    )
    if len(periods):
        until = periods.time_utc.max() + EVENT_SPAN
        leaks |= {event.id: Leak.PERIOD for event in events if event.time < until}
    if record.flat_frames.size:
        known = set(record.flat_frames.tolist())
        for event_id, fingerprint in check(events, ["ir107"]).items():
            if not known.isdisjoint(fingerprint.frames.tolist()):
                leaks[event_id] = Leak.FRAMES
    leaks |= dict.fromkeys(set(ids) & set(named.id), Leak.EVENT)
    return {event_id: leaks[event_id] for event_id in ids if event_id in leaks}


def count_seen_frames(record: Record, frames: Hashes) -> int:
    """Count the `frames` of a flat file that the model has seen, in an archive or in a flat file."""
    return int(np.isin(frames, np.concatenate([record.event_frames, record.flat_frames])).sum())
