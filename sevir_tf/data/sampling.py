"""What each training step sees. It follows from the seed and the step alone, so a resumed run sees the same."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import Arrays
from sevir_tf.data.events import Event
from sevir_tf.data.last_radar import with_earlier_frames
from sevir_tf.data.sevir.reader import CROP_STEP, Crop, EventReader
from sevir_tf.data.vil import MAX_VIL
from sevir_tf.errors import UserError
from sevir_tf.system.parallel import Share, read_ahead

Item = TypeVar("Item")
Pairing = Callable[[np.random.Generator, int], NDArray[np.int64]]
"""Draws, for each of a number of frames, the earlier one whose radar it may see."""

SHUFFLED_EVENTS = 32
"""One frame costs as much to read as its whole event, so frames are shuffled among this many events at a time."""
_CALM_PEAK_VIL = 16
_ORDER, _CROP, _FRAMES, _PAIRING = range(4)  # Independent random streams.


@dataclass(frozen=True)
class EpisodeShape:
    n_support: int
    n_query: int

    def __post_init__(self) -> None:
        if min(self.n_support, self.n_query) < 1 or len(self.frames) > sevir.EVENT_FRAMES:
            raise UserError(
                f"n_support is {self.n_support} and n_query {self.n_query}. "
                f"Give at least 1 of each, and at most {sevir.EVENT_FRAMES} together."
            )

    @property
    def frames(self) -> range:
        return range(self.n_support + self.n_query)

    def divide(self, frames: Arrays) -> dict[str, Arrays]:
        return {
            "support": {name: images[: self.n_support] for name, images in frames.items()},
            "query": {name: images[self.n_support :] for name, images in frames.items()},
        }


class Sampler(Generic[Item]):
    """An endless sequence of events, in a new order each epoch: each once, or drawn by their `chances`."""

    def __init__(
        self, events: Sequence[Item], seed: int, crop: int | None = None, chances: NDArray[np.float64] | None = None
    ) -> None:
        self.events, self.seed, self._crop, self._chances = events, seed, crop, chances
        self._order = functools.lru_cache(maxsize=4)(self._draw_order)

    def event(self, position: int) -> Item:
        epoch, place = divmod(position, len(self.events))
        return self.events[self._order(epoch)[place]]

    def crop(self, position: int) -> Crop | None:
        if self._crop is None:
            return None
        places = (sevir.INPUT_SIZE - self._crop) // CROP_STEP + 1
        row, column = np.random.default_rng([self.seed, _CROP, position]).integers(places, size=2) * CROP_STEP
        return Crop(int(row), int(column), self._crop)

    def _draw_order(self, epoch: int) -> NDArray[np.int64]:
        rng = np.random.default_rng([self.seed, _ORDER, epoch])
        count = len(self.events)
        return rng.permutation(count) if self._chances is None else rng.choice(count, count, p=self._chances)


def positions(first_step: int, events_per_step: int, share: Share) -> Iterator[int]:
    """A worker's places in the sampler's sequence. Together, workers take what a single one would."""
    return itertools.count(first_step * events_per_step + share.worker, share.workers)


def event_reader(
    reader: EventReader, sampler: Sampler[Event], shape: EpisodeShape, pairing: Pairing | None = None
) -> Callable[[int], Arrays]:
    """Returns a function from a position to its event's support and query frames, paired with earlier ones if asked."""

    def read(position: int) -> Arrays:
        event, crop = sampler.event(position), sampler.crop(position)
        if pairing is None:
            return reader.read(event, shape.frames, crop)
        earlier = pairing(np.random.default_rng([sampler.seed, _PAIRING, position]), len(shape.frames))
        return with_earlier_frames(reader.read(event, shape.frames), earlier, crop)

    return read


def shuffled_frames(
    read: Callable[[int], Arrays],
    sampler: Sampler[Any],
    frames: range,
    frames_per_step: int,
    first_step: int,
    share: Share,
    devices: int = 1,
) -> Iterator[Arrays]:
    """A worker's endless batches, for each of its `devices` in turn. An epoch holds each event's `frames` once."""
    batch_size = frames_per_step // (share.workers * devices)
    first_frame = first_step * devices * batch_size
    groups, groups_to_read = itertools.tee(_groups(len(sampler.events), len(frames), first_frame, share))
    events = read_ahead(read, (position for group, _ in groups_to_read for position in group), SHUFFLED_EVENTS)
    batch: list[Arrays] = []
    for group, already_seen in groups:
        held = list(itertools.islice(events, len(group)))
        order = np.random.default_rng([sampler.seed, _FRAMES, group[0]]).permutation(len(group) * len(frames))
        for event, frame in zip(*np.divmod(order[already_seen:], len(frames)), strict=True):
            batch.append({name: images[frame] for name, images in held[event].items()})
            if len(batch) == batch_size:
                yield {name: np.stack([each[name] for each in batch]) for name in batch[0]}
                batch = []
        del held


def _groups(count: int, frames: int, first_frame: int, share: Share) -> Iterator[tuple[list[int], int]]:
    """The positions whose frames are shuffled together, with how many of those frames precede `first_frame`."""
    own = np.arange(share.worker % count, count, share.workers)
    first_epoch, to_skip = divmod(first_frame, len(own) * frames)
    for epoch in itertools.count(first_epoch):
        for group in np.array_split(own + epoch * count, math.ceil(len(own) / SHUFFLED_EVENTS)):
            if to_skip < len(group) * frames:
                yield group.tolist(), to_skip
            to_skip = max(0, to_skip - len(group) * frames)


def chances_by_peak(events: Sequence[Event], power: float) -> NDArray[np.float64]:
    """In proportion to each event's highest VIL code, to this power."""
    peaks = np.array([event.peak_vil for event in events])
    if np.isnan(peaks).all():
        raise UserError(f"--storm_sampling {power:g} needs the catalog's data_max, which is empty. Give 0.")
    weights = np.nan_to_num(peaks, nan=np.nanmedian(peaks)).clip(_CALM_PEAK_VIL, MAX_VIL) ** power
    return weights / weights.sum()
