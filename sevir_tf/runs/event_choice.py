"""Which data a run reads. A new run chooses it and records it, and a resumed run keeps to its record."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Fingerprint, Hashes, digest_of, joined
from sevir_tf.data.sevir.archive import Archive
from sevir_tf.data.sevir.flat import FlatFile
from sevir_tf.data.sevir.inventory import log_left_out
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.splits import split_events, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import Check
from sevir_tf.runs.record import ANY_EVENT, PRETRAIN, Record, official_period, splits_table
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.console import name_some

logger = logging.getLogger(__name__)

_REMEDY = "Give the data that it began with, or choose a new --logdir."


@dataclass(frozen=True)
class ChosenData:
    """The record of a run's own data, and its events. A flat file has no events."""

    record: Record
    train: Sequence[Event] = ()
    validation: Sequence[Event] = ()
    """The events that the run validates on, which are at most --num_validation of the recorded ones."""
    held_out: Mapping[str, Sequence[Event]] = field(default_factory=dict)
    """All events of the "validation" and "test" sets that the archive has."""
    check: Check = lambda events, types: {}


def choose_events(settings: TrainSettings, source: SevirSource, recorded: Record | None) -> ChosenData:
    """Split the archive, or find the `recorded` events in it, and check the data of all that training will read."""
    archive = source.archive
    if recorded:
        table = recorded.splits[recorded.splits.split != PRETRAIN]
        train = find_recorded(recorded.ids("train"), archive, source.events)
        validation = find_recorded(
            subsample(recorded.ids("validation"), settings.num_validation), archive, source.events
        )
        log_unrecorded(recorded, source.events)
    else:
        archive.require_events()
        splits = split_events(source.events, settings.split, settings.split_seed, settings.test_date)
        log_left_out(archive, splits)
        if not splits.train or not splits.validation:
            raise UserError(
                f"The {settings.split} split of {archive.catalog} has {len(splits.train)} training and "
                f"{len(splits.validation)} validation events, and each needs one. See `sevir-tf inspect`; add events "
                f"from before {settings.test_date}, or move --test_date into the time that the archive covers."
            )
        train = subsample(splits.train, settings.num_train)
        validation = subsample(splits.validation, settings.num_validation)
        log_subsample("num_train", train, splits.train)
        log_subsample("num_validation", validation, splits.validation)
        table = splits_table({"train": train, "validation": splits.validation, "test": splits.test})

    fingerprints = source.check([*train, *validation])
    digests = {event_id: fingerprint.digest for event_id, fingerprint in fingerprints.items()}
    if settings.storm_sampling:  # The catalog's peaks then decide which events are drawn.
        digests |= {event.id: f"{digests[event.id]} {event.peak_vil:g}" for event in train}
    refuse_changes(recorded, digests, archive)
    split_of = dict(zip(table.id, table.split, strict=True))
    held_out = {
        name: [each for each in source.events if split_of.get(each.id) == name] for name in ("validation", "test")
    }
    return ChosenData(Record(table, digests, frames_of(fingerprints)), train, validation, held_out, source.check)


def choose_frames(settings: TrainSettings, file: FlatFile, recorded: Record | None) -> ChosenData:
    """Decide how many of a flat file's first frames are used, which is the record's `flat_length`."""
    length = (recorded and recorded.flat_length) or min(settings.num_train or file.frames, file.frames)
    if length > file.frames:
        raise UserError(f"The run uses {length:,} frames, and {file.path} has only {file.frames:,}. {_REMEDY}")
    if length < file.frames:
        logger.info("The run uses the first %s of the %s frames in %s.", length, file.frames, file.path)
    contents, frames = file.hash_frames(length)
    digest = digest_of([contents])
    if recorded and recorded.digests.get(ANY_EVENT, digest) != digest:
        raise UserError(f"--train_data {file.path} holds other frames than the run has learned from. {_REMEDY}")
    return ChosenData(Record(official_period(file.path), {ANY_EVENT: digest}, flat_frames=frames, flat_length=length))


def find_recorded(ids: Sequence[str], archive: Archive, usable: Sequence[Event]) -> tuple[Event, ...]:
    """Return the events with these `ids` from among the archive's `usable` ones, and refuse if any is lost."""
    by_id = {event.id: event for event in usable}
    if lost := [event_id for event_id in ids if event_id not in by_id]:
        reasons = {exclusion.id: exclusion.reason for exclusion in archive.excluded}
        named = name_some([f"{event_id} ({reasons.get(event_id, 'not listed')})" for event_id in lost])
        raise UserError(f"{archive.catalog} lacks {len(lost):,} of the events that the run reads: {named}. {_REMEDY}")
    return tuple(by_id[event_id] for event_id in ids)


def refuse_changes(recorded: Record | None, digests: Mapping[str, str], archive: Archive) -> None:
    """Refuse events whose `digests` are not the recorded ones."""
    before = recorded.digests if recorded else {}
    if changed := [event_id for event_id, digest in digests.items() if before.get(event_id, digest) != digest]:
        raise UserError(
            f"The data of {len(changed):,} of the run's events has changed in {archive.data_folder}: "
            f"{name_some(changed)}. {_REMEDY}"
        )


def frames_of(fingerprints: Mapping[str, Fingerprint]) -> Hashes:
    """Return the hashes of all frames of some events."""
    return joined(fingerprint.frames for fingerprint in fingerprints.values())


def log_unrecorded(recorded: Record, events: Sequence[Event]) -> None:
    """Name the `events` that a resumed run does not use."""
    if others := sorted({event.id for event in events} - set(recorded.splits.id)):
        logger.info("The run keeps to its recorded events, and leaves out %d: %s.", len(others), name_some(others))


def log_subsample(flag: str, chosen: Sequence[Event], events: Sequence[Event]) -> None:
    """Name the `events` that the setting `flag` leaves out."""
    if others := sorted({event.id for event in events} - {event.id for event in chosen}):
        logger.info("--%s %d leaves out %d events: %s.", flag, len(chosen), len(others), name_some(others))
