from datetime import date, datetime, timedelta

import pytest

from sevir_tf.data.events import Event
from sevir_tf.data.sevir.fetching.choice import in_order_of_choice, matching
from sevir_tf.data.splits import split_events

EVENTS = [
    Event(f"S{hour:04}", datetime(2019, 5, 1) + timedelta(hours=hour), ("Hail", "Flash Flood", "")[hour % 3], 0.0, {})
    for hour in range(1000)
]
"""Hourly, so that neighbours share time."""


@pytest.mark.parametrize(
    ("count", "sizes"), [(3, (1, 1, 1)), (10, (7, 1, 2)), (50, (36, 4, 10)), (500, (360, 40, 100))]
)
def test_the_first_events_fill_each_split_and_keep_their_side(count, sizes):
    whole, part = split_events(EVENTS), split_events(list(in_order_of_choice(EVENTS, seed=0))[:count])
    assert (len(part.train), len(part.validation), len(part.test)) == sizes
    for name in ("train", "validation", "test"):
        assert set(getattr(part, name)) <= set(getattr(whole, name))


@pytest.mark.parametrize("events", [EVENTS, EVENTS[:50], EVENTS[-50:]])
def test_every_event_comes_once_in_an_order_set_by_the_seed(events):
    order = list(in_order_of_choice(events, seed=0))
    assert sorted(order, key=lambda event: event.id) == events
    assert order == list(in_order_of_choice(events[::-1], seed=0)) != list(in_order_of_choice(events, seed=1))


def test_filters_include_both_days_and_ignore_letter_case():
    assert matching(EVENTS, date(2019, 5, 2), date(2019, 5, 3), ()) == EVENTS[24:72]
    assert {event.event_type for event in matching(EVENTS, None, None, ("flash FLOOD", "random"))} == {
        "Flash Flood",
        "",
    }
