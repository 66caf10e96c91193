"""Which events to fetch."""

import math
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from sevir_tf.data.events import Event
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError

RANDOM_TYPE = "random"
"""Stands for the events that no storm report chose, which have no type."""


def matching(events: Sequence[Event], start: date | None, end: date | None, types: Sequence[str]) -> list[Event]:
    """Return the events from `start` to `end`, both included, of any of `types` in any letter case."""
    if not events:
        raise UserError("The source's catalog has no complete event. See `sevir-tf inspect --sevir_catalog`.")
    known = sorted({_type(event) for event in events})
    wanted = [name.casefold() for name in types] or known
    if unknown := [name for name in types if name.casefold() not in known]:
        raise UserError(f"--event_type {unknown[0]!r} is not in the catalog. Choose from {', '.join(known)}.")
    typed = [event for event in events if _type(event) in wanted]
    found = [event for event in typed if (start or date.min) <= event.time.date() <= (end or date.max)]
    if not found:
        days = [event.time.date() for event in typed]
        raise UserError(
            f"No event lies between --start_date {start or min(days)} and --end_date {end or max(days)}. "
            f"Widen the range: the source's run from {min(days)} to {max(days)}."
        )
    return found


def in_order_of_choice(events: Sequence[Event], seed: int) -> Iterator[Event]:
    """Yield every event, in an order whose first N fill the three sets of the date split.

    A fifth of them is for testing, and a tenth of the rest for validation.
    The order does not depend on N, so asking for more later reuses all that was fetched.
    """
    splits, random = split_events(events), np.random.default_rng(seed)
    train, validation, test = (
        [split[position] for position in random.permutation(len(split))]
        for split in (splits.train, splits.validation, splits.test)
    )
    earlier = validating = testing = 0
    while train or validation or test:
        test_is_due = earlier and testing < math.ceil((earlier + testing + 1) / 5)
        validation_is_due = earlier and validating < math.ceil((earlier + 1) / 10)
        if test and (test_is_due or not (train or validation)):
            testing += 1
            yield test.pop()
        elif validation and (validation_is_due or not train):
            earlier, validating = earlier + 1, validating + 1
            yield validation.pop()
        else:
            earlier += 1
            yield train.pop()
    yield from splits.overlapping


def _type(event: Event) -> str:
    return event.event_type.casefold() or RANDOM_TYPE
