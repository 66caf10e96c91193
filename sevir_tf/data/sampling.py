"""What each training step sees. It follows from the seed and the step alone, so a resumed run sees the same."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.channels import Arrays
from sevir_tf.data.events import Event
from sevir_tf.data.source import CROP_STEP, Crop, Source
from sevir_tf.data.vil import MAX_VIL
from sevir_tf.errors import UserError
from sevir_tf.system.console import counted
from sevir_tf.system.parallel import Share, read_ahead

_READ_AHEAD = 32
_CALM_PEAK_VIL = 16


class Stream(IntEnum):
    """The independent random streams of a run. Stored runs depend on these numbers."""

    ORDER = 0
    CROP = 1
    FRAMES = 2
    PAIRING = 3
    FIRST_FRAME = 4
    OUTAGE = 5
    PARTNERS = 100


class Sampler[Item]:
    """An endless sequence of events, in a new order each epoch: each once, or drawn by their `chances`.

    With a `crop`, each place in the sequence also has a random square of that side, within frames of the side `size`.
    One frame costs as much to read as its whole event, so frames are shuffled among `buffer` events at a time. A
    `buffer` of 0 leaves both the events and their frames in order.
    """

    def __init__(
        self,
        events: Sequence[Item],
        seed: int,
        crop: int | None = None,
        size: int = 0,
        chances: NDArray[np.float64] | None = None,
        buffer: int = 32,
    ) -> None:
        if crop and crop > size:
            raise UserError(f"--crop {crop} is larger than a frame of {size} infrared pixels. Give {size} or less.")
        self.events, self._seed, self._crop, self._size, self._chances = events, seed, crop, size, chances
        self.buffer = buffer
        self._order = functools.lru_cache(maxsize=4)(self._draw_order)

    def random(self, stream: Stream, position: int) -> np.random.Generator:
        """Return a generator that depends only on the seed, the stream and the place in the sequence."""
        return np.random.default_rng([self._seed, stream, position])

    def event(self, position: int) -> Item:
        """Return the event at a position in the endless stream of shuffled epochs."""
        epoch, place = divmod(position, len(self.events))
        return self.events[self._order(epoch)[place] if self.buffer else place]

    def crop(self, position: int) -> Crop | None:
        """Return the crop at a position in the stream, or None if training takes whole frames."""
        if self._crop is None:
            return None
        places = (self._size - self._crop) // CROP_STEP + 1
        row, column = self.random(Stream.CROP, position).integers(places, size=2) * CROP_STEP
        return Crop(int(row), int(column), self._crop)

    def first_frame(self, position: int, latest: int) -> int:
        """Draw the frame, from 0 to `latest`, at which an episode starts."""
        return int(self.random(Stream.FIRST_FRAME, position).integers(latest, endpoint=True))

    def _draw_order(self, epoch: int) -> NDArray[np.int64]:
        rng, count = self.random(Stream.ORDER, epoch), len(self.events)
        return rng.permutation(count) if self._chances is None else rng.choice(count, count, p=self._chances)


def count_events(events: Sequence[Event], source: Source) -> str:
    """Return words such as "36 simulated events"."""
    return counted(len(events), "simulated event" if source.simulated else "event")


def positions(first_step: int, events_per_step: int, share: Share) -> Iterator[int]:
    """Yield a worker's places in the sampler's sequence. Together, workers take what a single one would."""
    return itertools.count(first_step * events_per_step + share.worker, share.workers)


def shuffled_frames(
    read: Callable[[int], Arrays],
    sampler: Sampler[Any],
    frames: range,
    frames_per_step: int,
    first_step: int,
    share: Share,
    devices: int = 1,
) -> Iterator[Arrays]:
    """Yield a worker's batches for each of its `devices` in turn. An epoch holds each event's `frames` once."""
    batch_size = frames_per_step // (share.workers * devices)
    first_frame = first_step * devices * batch_size
    groups, groups_to_read = itertools.tee(_groups(sampler, len(frames), first_frame, share))
    events = read_ahead(read, (position for group, _ in groups_to_read for position in group), _READ_AHEAD)
    batch: list[Arrays] = []
    for group, already_seen in groups:
        held = list(itertools.islice(events, len(group)))
        order = np.arange(len(group) * len(frames))
        if sampler.buffer:
            sampler.random(Stream.FRAMES, group[0]).shuffle(order)
        for event, frame in zip(*np.divmod(order[already_seen:], len(frames)), strict=True):
            batch.append({name: images[frame] for name, images in held[event].items()})
            if len(batch) == batch_size:
                yield {name: np.stack([each[name] for each in batch]) for name in batch[0]}
                batch = []
        del held


def _groups(sampler: Sampler[Any], frames: int, first_frame: int, share: Share) -> Iterator[tuple[list[int], int]]:
    """Yield the positions whose frames are shuffled together, with how many of those frames precede `first_frame`."""
    count = len(sampler.events)
    own = np.arange(share.worker % count, count, share.workers)
    first_epoch, to_skip = divmod(first_frame, len(own) * frames)
    for epoch in itertools.count(first_epoch):
        for group in np.array_split(own + epoch * count, math.ceil(len(own) / max(sampler.buffer, 1))):
            if to_skip < len(group) * frames:
                yield group.tolist(), to_skip
            to_skip = max(0, to_skip - len(group) * frames)


def chances_by_peak(events: Sequence[Event], power: float) -> NDArray[np.float64]:
    """Return each event's chance of being drawn, in proportion to its highest VIL code to this `power`."""
    peaks = np.array([event.peak_vil for event in events])
    if np.isnan(peaks).all():
        raise UserError(f"--storm_sampling {power:g} needs the catalog's data_max, which is empty. Give 0.")
    weights = np.nan_to_num(peaks, nan=np.nanmedian(peaks)).clip(_CALM_PEAK_VIL, MAX_VIL) ** power
    return weights / weights.sum()
