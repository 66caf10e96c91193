"""What pretraining sees: pairs of satellite frames, which follow from the seed and the step alone."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sevir_tf.data.channels import SATELLITE_TYPES, Arrays
from sevir_tf.data.events import Event
from sevir_tf.data.sampling import Sampler, Stream, count_events
from sevir_tf.data.sevir.archive import Archive
from sevir_tf.data.sevir.inventory import log_exclusions
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.splits import shares_time, split_events, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs import event_choice
from sevir_tf.runs.record import PRETRAIN, Record, splits_table
from sevir_tf.settings.base import SplitSettings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.console import name_some
from sevir_tf.system.parallel import Share, read_ahead

logger = logging.getLogger(__name__)

ANCHOR_SPACING = 6
"""The frames from one anchor to the next, which is also the most that a partner may follow its anchor."""


class PairDataset:
    """An archive's pairs, in one endless sequence. Constructing it checks every file that pretraining will read."""

    def __init__(self, settings: PretrainSettings, recorded: Record | None = None) -> None:
        source = SevirSource(settings.sevir_data, settings.sevir_catalog, settings.max_missing)
        events, self.record = _choose_events(settings, source, recorded)
        self._settings, self._source = settings, source
        self._anchors = np.arange(0, source.frame_count - ANCHOR_SPACING, ANCHOR_SPACING)
        self._sampler = Sampler(events, settings.seed, settings.crop, source.size)

        self.simulated, self.description = source.simulated, count_events(events, source)
        self.size = source.size
        self.steps_per_epoch = len(events) * len(self._anchors) / settings.batch_size
        if self.steps_per_epoch < 1:
            logger.warning(
                "--batch_size %d exceeds the %d pairs of %d events, so a batch repeats frames as if they differed.",
                settings.batch_size,
                len(events) * len(self._anchors),
                len(events),
            )

    def batches(self, first_step: int, share: Share, devices: int) -> Iterator[dict[str, Any]]:
        """Yield a batch for each of a worker's `devices` in turn. Together they take what a single device would.

        `frames` holds the N anchors and then their N partners, and `seed` is the (2,) seed of their augmentation.
        """
        batch_size = self._settings.batch_size
        count = batch_size // (share.workers * devices)
        starts, starts_to_read = itertools.tee(
            step * batch_size + (share.worker * devices + device) * count
            for step in itertools.count(first_step)
            for device in range(devices)
        )
        jobs = (pairs for start in starts_to_read for pairs in self._by_event(start, count))
        events = read_ahead(self._read, jobs, ahead=devices * (count // len(self._anchors) + 2))
        for start in starts:
            parts = [next(events) for _ in self._by_event(start, count)]
            frames = {
                name: np.concatenate([part[name][side::2] for side in (0, 1) for part in parts])
                for name in SATELLITE_TYPES
            }
            yield {"frames": frames, "seed": np.array([self._settings.seed, start], np.int64)}

    def _by_event(self, start: int, count: int) -> list[range]:
        """Cut `count` places in the sequence of pairs where one event ends and the next begins."""
        stop, length = start + count, len(self._anchors)
        firsts = range(start // length * length, stop, length)
        return [range(max(start, first), min(stop, first + length)) for first in firsts]

    def _read(self, pairs: range) -> Arrays:
        """Read some pairs of one event, in the order anchor, partner, anchor, partner and so on."""
        position, first = divmod(pairs.start, len(self._anchors))
        random = self._sampler.random(Stream.PARTNERS, position)
        offsets = random.integers(self._settings.max_offset, size=len(self._anchors), endpoint=True)
        frames = np.column_stack([self._anchors, self._anchors + offsets])[first : first + len(pairs)].ravel().tolist()
        event, crop = self._sampler.event(position), self._sampler.crop(position)
        return self._source.read(event, frames, crop, SATELLITE_TYPES).images


def _choose_events(
    settings: PretrainSettings, source: SevirSource, recorded: Record | None
) -> tuple[Sequence[Event], Record]:
    """Return the events to pretrain on and their record. A run that has begun gets its `recorded` ones."""
    archive = source.archive
    everything = (*archive.events, *archive.satellite_only)
    if recorded:
        events = event_choice.find_recorded(recorded.ids(PRETRAIN), archive, everything)
        event_choice.log_unrecorded(recorded, everything)
    else:
        allowed = pretraining_events(archive, settings)
        usable = {event.id for event in everything}
        log_exclusions(archive, [exclusion for exclusion in archive.excluded if exclusion.id not in usable])
        if held_out := sorted(usable - {event.id for event in allowed}):
            logger.info("Held out, or sharing time with a held-out event: %d (%s).", len(held_out), name_some(held_out))
        events = subsample(allowed, settings.num_train)
        event_choice.log_subsample("num_train", events, allowed)
    fingerprints = source.check(events, SATELLITE_TYPES)
    digests = {event_id: fingerprint.digest for event_id, fingerprint in fingerprints.items()}
    event_choice.refuse_changes(recorded, digests, archive)
    return events, Record(splits_table({PRETRAIN: events}), digests, event_choice.frames_of(fingerprints))


def pretraining_events(archive: Archive, settings: SplitSettings) -> list[Event]:
    """Return, sorted by id, the events with satellite frames that give away nothing of a held-out event."""
    everything = sorted((*archive.events, *archive.satellite_only), key=lambda event: event.id)
    if not everything:
        archive.require_events()
    by_date = settings.split == "date"
    # Radar may be downloaded later, which moves the date split to where it lies among all events.
    populations = (archive.events, everything) if by_date else (archive.events or everything,)
    splits = [
        split_events(population, settings.split, settings.split_seed, settings.test_date) for population in populations
    ]
    held_out = {event.id: event.time for split in splits for event in (*split.validation, *split.test)}
    events = [event for event in everything if event.id not in held_out]
    if by_date:
        shared = shares_time([event.time for event in events], list(held_out.values()))
        events = list(itertools.compress(events, ~shared))
    if not events:
        raise UserError(
            f"The {settings.split} split of {archive.catalog} leaves none of its {len(everything):,} events to "
            f"pretrain on. Add events from before {settings.test_date}, or give a later --test_date."
        )
    return events
