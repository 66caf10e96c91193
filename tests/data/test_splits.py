import math
import random
from dataclasses import astuple
from datetime import datetime, timedelta

import pytest

from sevir_tf.data.events import Event
from sevir_tf.data.splits import shares_time, split_events, subsample

CUT = datetime(2019, 6, 1)
SPAN = timedelta(hours=4, minutes=5)


def events_at(times):
    return [Event(f"S{number:03}", time, "", 0.0, {}) for number, time in enumerate(times)]


def crowded_events(seed):
    """On a grid of a fifth of the span, so that ties and exact abutment are common."""
    draw = random.Random(seed)
    return events_at(CUT + SPAN / 5 * draw.randint(-100, 20) for _ in range(draw.randint(0, 80)))


def near(event, others):
    return any(abs(event.time - other.time) < SPAN for other in others)


@pytest.mark.parametrize("seed", range(30))
def test_the_date_split_keeps_its_promises(seed):
    events = crowded_events(seed)
    splits = split_events(events)
    assert sorted(splits.train + splits.validation + splits.test + splits.overlapping, key=lambda e: e.id) == events
    assert list(splits.test) == [event for event in events if event.time > CUT]
    earlier = sorted((event for event in events if event.time <= CUT), key=lambda event: event.time)
    latest = earlier[-math.ceil(len(earlier) / 10) :] if len(earlier) > 1 else []
    assert list(splits.validation) == [e for e in events if e in latest and not near(e, splits.test)]
    held_out = splits.validation + splits.test
    assert list(splits.train) == [e for e in events if e in earlier and e not in latest and not near(e, held_out)]


@pytest.mark.parametrize("method", ["date", "random"])
def test_order_has_no_effect(method):
    events = crowded_events(0)
    assert split_events(events[::-1], method) == split_events(events, method)


@pytest.mark.parametrize(("count", "train", "validation"), [(0, 0, 0), (1, 1, 0), (2, 1, 1), (10, 9, 1), (11, 9, 2)])
def test_validation_is_a_tenth_rounded_up(count, train, validation):
    splits = split_events(events_at(CUT - timedelta(days) for days in range(count)))
    assert [len(part) for part in astuple(splits)] == [train, validation, 0, 0]


@pytest.mark.parametrize(("count", "sizes"), [(100, [80, 10, 10, 0]), (3, [1, 1, 1, 0]), (2, [2, 0, 0, 0])])
def test_the_random_split_drops_nothing(count, sizes):
    events = events_at([CUT] * count)
    splits = split_events(events, "random")
    assert [len(part) for part in astuple(splits)] == sizes
    assert set(splits.train + splits.validation + splits.test) == set(events)


def test_the_random_split_follows_its_seed():
    events = events_at([CUT] * 100)
    assert split_events(events, "random", 1) == split_events(events, "random", 1) != split_events(events, "random", 2)


def test_events_share_time_until_the_last_lightning_ends():
    second = timedelta(seconds=1)
    times = [CUT - SPAN, CUT - SPAN + second, CUT, CUT + SPAN - second, CUT + SPAN]
    assert shares_time(times, [CUT]).tolist() == [False, True, True, True, False]
    assert shares_time([CUT], []).tolist() == [False]


@pytest.mark.parametrize(("count", "kept"), [(None, range(9)), (20, range(9)), (3, [0, 3, 6]), (0, [])])
def test_thin(count, kept):
    events = events_at([CUT] * 9)
    assert subsample(events, count) == tuple(events[i] for i in kept)
