"""Dividing events into training, validation and test sets."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.events import Event
from sevir_tf.settings.base import OFFICIAL_TEST_DATE, SplitMethod


@dataclass(frozen=True)
class Splits:
    """Each event is in exactly one field, and each field is sorted by id."""

    train: tuple[Event, ...]
    validation: tuple[Event, ...]
    test: tuple[Event, ...]
    overlapping: tuple[Event, ...]
    """These are left out because they share time with a later split, whose weather they would give away."""


def split_events(
    events: Sequence[Event],
    method: SplitMethod = "date",
    seed: int = 0,
    test_date: date = OFFICIAL_TEST_DATE,
) -> Splits:
    """Split at the start of `test_date`, or 80/10/10 at random as the thesis does, whatever the order of `events`."""
    if method == "date":
        return _split_by_date(events, start_of(test_date))
    return _split_at_random(events, seed)


def start_of(day: date) -> datetime:
    """Return the first moment of `day`."""
    return datetime.combine(day, datetime.min.time())


def shares_time(times: Sequence[datetime], others: Sequence[datetime]) -> NDArray[np.bool_]:
    """Return, for an event at each of `times`, whether its span overlaps that of an event at any of `others`."""
    own = np.array(times, "datetime64[us]")
    ordered = np.sort(np.array(others, "datetime64[us]"))
    span = np.timedelta64(sevir.EVENT_SPAN)
    return np.searchsorted(ordered, own - span, "right") < np.searchsorted(ordered, own + span, "left")


def subsample[Item](events: Sequence[Item], count: int | None) -> tuple[Item, ...]:
    """Return at most `count` events, evenly spaced through the list, or all of them if `count` is None."""
    if count is None or count >= len(events):
        return tuple(events)
    return tuple(events[position * len(events) // count] for position in range(count))


def _split_by_date(events: Sequence[Event], end_of_training: datetime) -> Splits:
    test = [event for event in events if event.time > end_of_training]
    earlier = [event for event in events if event.time <= end_of_training]
    earlier.sort(key=lambda event: (event.time, event.id))
    boundary = max(1, len(earlier) - math.ceil(len(earlier) / 10))
    validation, near_test = _keep_apart(earlier[boundary:], test)
    train, near_held_out = _keep_apart(earlier[:boundary], validation + test)
    return Splits(_by_id(train), _by_id(validation), _by_id(test), _by_id(near_test + near_held_out))


def _keep_apart(events: Sequence[Event], held_out: Sequence[Event]) -> tuple[list[Event], list[Event]]:
    """Return the events that share no time with a held-out one, and those that do."""
    shared = shares_time([event.time for event in events], [event.time for event in held_out])
    return list(compress(events, ~shared)), list(compress(events, shared))


def _split_at_random(events: Sequence[Event], seed: int) -> Splits:
    ordered = _by_id(events)
    shuffled = [ordered[i] for i in np.random.default_rng(seed).permutation(len(ordered))]
    tenth = max(1, round(len(shuffled) / 10)) if len(shuffled) >= 3 else 0
    test, validation, train = shuffled[:tenth], shuffled[tenth : 2 * tenth], shuffled[2 * tenth :]
    return Splits(_by_id(train), _by_id(validation), _by_id(test), overlapping=())


def _by_id(events: Iterable[Event]) -> tuple[Event, ...]:
    return tuple(sorted(events, key=lambda event: event.id))
