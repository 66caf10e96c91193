"""Choosing the events that a model may be scored on."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sevir_tf.data import sevir
from sevir_tf.data.episodes import Case, EpisodeShape, read_case
from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Hashes, digest_of
from sevir_tf.data.sevir.archive import Archive
from sevir_tf.data.sevir.flat import BLOCK_FRAMES, FlatFile
from sevir_tf.data.sevir.inventory import exclusions
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.source import Source
from sevir_tf.data.splits import split_events, start_of, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import Leak, count_seen_frames, find_leaks
from sevir_tf.runs.model import StoredModel
from sevir_tf.runs.record import Record, splits_table
from sevir_tf.settings.base import OFFICIAL_TEST_DATE, SPLIT_SETTINGS, SplitMethod, SplitSettings
from sevir_tf.settings.evaluation import EvaluateSettings, Protocol
from sevir_tf.system.console import name_some
from sevir_tf.verification.holes import Holes

logger = logging.getLogger(__name__)

_DEFAULTS: dict[str, Any] = SplitSettings().model_dump(include=set(SPLIT_SETTINGS)) | {"n_support": 10, "n_query": 10}
"""For a user's function, which has no run to take them from."""


@dataclass(frozen=True)
class HeldOut:
    cases: Mapping[str, Callable[[], Case]]
    """A reader for each id, or for each of its holes."""
    events: Sequence[Event]
    """It is empty for a flat file, whose ids stand for blocks of frames."""
    shape: EpisodeShape | None
    """The support and query frames, or None if all frames or holes are scored."""
    protocol: Protocol
    split: str
    """In words, such as "test set of the date split"."""
    simulated: bool
    files: Sequence[Path]
    """Inputs that no output may replace."""
    fingerprints: Mapping[str, str]
    """For each id, a digest of a sample of its data."""
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["id", "reason"], dtype=str))
    """The `id` of each event that would belong here and is not scored, with the `reason`."""
    overlapping: Sequence[str] = ()
    """The ids that are scored although they overlap an event that the model has seen."""
    holes: Holes | None = None


def held_out_events(settings: EvaluateSettings, model: StoredModel | None) -> HeldOut:
    """Choose the events and frames to score. The model is None for a user's function, which is taken to know none."""
    if settings.test_data:
        if not settings.lpips:
            logger.info("For the official script's lpips column too, give --lpips.")
        return _flat_frames(settings.test_data, settings.num_test, model)
    own = model.settings.model_dump(include=set(_DEFAULTS)) if model else _DEFAULTS
    chosen_settings = own | settings.model_dump(include=set(_DEFAULTS), exclude_none=True)
    method = chosen_settings["split"]
    source = SevirSource(settings.sevir_data, settings.sevir_catalog, chosen_settings["max_missing"])
    archive = source.archive
    shape = holes = None
    if settings.protocol == "holes":
        holes = Holes(settings.hole, settings.hole_km, settings.hole_minutes, chosen_settings["n_support"])
    elif settings.has_leads:
        shape = _episode_shape(source, chosen_settings["n_support"], chosen_settings["n_query"], settings.outage_frame)
    elif settings.protocol == "thesis_joint":
        episode = _episode_shape(source, chosen_settings["n_support"], chosen_settings["n_query"], None)
        shape = EpisodeShape(0, len(episode.frames))
    archive.require_events()
    seed, test_date, max_missing = (chosen_settings[name] for name in ("split_seed", "test_date", "max_missing"))
    split = f"{settings.subset} set of the {method} split"
    split += f" at {test_date}" if method == "date" and test_date != OFFICIAL_TEST_DATE else ""
    split += f" with up to {max_missing:.0%} of radar missing" if max_missing else ""
    record = model.seen() if model else Record(splits_table({}))
    is_own_split = method == own["split"] and (
        test_date == own["test_date"] if method == "date" else seed == own["split_seed"]
    )
    recorded = set(record.ids(settings.subset)) if is_own_split else set()
    if recorded and (method, settings.subset) != ("date", "test") and max_missing > own["max_missing"]:
        raise UserError(f"The run has recorded its {settings.subset} events, so --max_missing cannot add to them.")
    candidates, left_out = _candidates(archive, method, seed, test_date, settings.subset, recorded)

    # Validation events chose the checkpoint, so they are no test, but they may be validated on again.
    leaks = find_leaks(record, candidates, source.check, with_validation=settings.subset == "test")
    allowed = {Leak.HOURS} if method == own["split"] == "random" else set()  # Its parts overlap in time by design.
    if settings.subset == "validation" and recorded & leaks.keys():
        allowed = {Leak.HOURS, Leak.PERIOD}  # The run has validated on them in spite of its initial weights.
    seen = {event_id: str(leak) for event_id, leak in leaks.items() if leak not in allowed}
    events = [event for event in candidates if event.id not in seen]
    left_out |= seen
    if not events:
        reasons = name_some([f"{event_id} ({reason})" for event_id, reason in left_out.items()]) or "none"
        raise UserError(
            f"The {split} of {archive.catalog} has {len(candidates)} events, and the model has seen {len(seen)} of "
            f"them or their hours. Left out: {reasons}. See `sevir-tf inspect`, and add events from after {test_date} "
            "that the model has not seen."
        )
    chosen = subsample(events, settings.num_test)
    fingerprints = source.check(chosen)
    episodes = {event.id: functools.partial(read_case, source, event, shape) for event in chosen}
    return HeldOut(
        cases=holes.cases(source, chosen) if holes else episodes,
        holes=holes,
        events=chosen,
        shape=shape,
        protocol=settings.protocol,
        split=split,
        simulated=archive.simulated,
        files=[archive.catalog],
        fingerprints={event_id: fingerprint.digest for event_id, fingerprint in fingerprints.items()},
        left_out=pd.DataFrame(sorted(left_out.items()), columns=["id", "reason"], dtype=str),
        overlapping=[event.id for event in chosen if event.id in leaks],
    )


def _candidates(
    archive: Archive, method: SplitMethod, seed: int, test_date: date, subset: str, recorded: Set[str]
) -> tuple[Sequence[Event], dict[str, str]]:
    """Return the events of a subset, and by id why others that belong to it are not there.

    The random split, and the date split's validation set, move when an archive grows. So in the archive that a run
    was trained on, they are the `recorded` ids.
    """
    splits = split_events(archive.events, method, seed, test_date)
    reasons = {exclusion.id: exclusion.reason for exclusion in archive.excluded}
    usable = {event.id for event in archive.events}
    is_same_archive = not recorded.isdisjoint(usable | reasons.keys())
    lost = recorded - usable if is_same_archive else set()
    left_out = {event_id: reasons.get(event_id, "no longer in the catalog") for event_id in lost}
    if is_same_archive and (method, subset) != ("date", "test"):
        events = [event for event in archive.events if event.id in recorded]
    else:
        events = getattr(splits, subset)

    # An id that the catalog excludes is in no set, so it counts wherever its time could have put it.
    start, end = datetime.min, datetime.max
    if method == "date" and subset == "test":
        start = start_of(test_date)
    elif method == "date":
        start, end = min((event.time for event in events), default=start), start_of(test_date)
    chosen = {event.id for event in events}
    for exclusion in exclusions(archive, splits):
        if start < exclusion.time <= end and exclusion.id not in chosen:
            left_out[exclusion.id] = exclusion.reason
    return events, left_out


def _episode_shape(source: Source, n_support: int, n_query: int, outage_frame: int | None) -> EpisodeShape:
    """An early outage leaves fewer support frames than the model's own number."""
    if outage_frame is None:
        shape = EpisodeShape(n_support, n_query)
    elif outage_frame + n_query > source.frame_count:
        raise UserError(
            f"--n_query {n_query} frames from --outage_frame {outage_frame} on do not fit in an event's "
            f"{source.frame_count} frames. Give fewer frames, or an earlier outage."
        )
    else:
        shape = EpisodeShape(min(n_support, outage_frame), n_query, max(outage_frame - n_support, 0))
    shape.check(source)
    return shape


def _flat_frames(path: Path, count: int | None, model: StoredModel | None) -> HeldOut:
    file = FlatFile(path)
    if "training" in path.name.lower():
        raise UserError(f"By its name, --test_data {path} holds the training period. Give the testing file.")
    length = min(count or file.frames, file.frames)
    contents, frames = file.hash_frames(length)
    if model:
        _refuse_seen_frames(path, frames, model)
    cases = file.cases(range(length))
    blocks = np.split(contents, range(BLOCK_FRAMES, length, BLOCK_FRAMES))
    fingerprints = {name: digest_of([block]) for name, block in zip(cases, blocks, strict=True)}
    return HeldOut(cases, [], None, "all_frames", f"flat file {path.name}", file.simulated, [path], fingerprints)


def _refuse_seen_frames(path: Path, frames: Hashes, model: StoredModel) -> None:
    record = model.seen()
    if model.settings.train_data and model.settings.train_data.resolve() == path.resolve():
        raise UserError(f"The model was trained on --test_data {path}. Give the testing file.")
    if seen := count_seen_frames(record, frames):
        raise UserError(f"The model was trained on {seen:,} frames of --test_data {path}. Give the testing file.")
    if (record.seen().time_utc > sevir.LAST_TRAINING_TIME).any():
        raise UserError(
            f"The model has seen events after {sevir.LAST_TRAINING_TIME:%Y-%m-%d}, and --test_data {path} has no ids "
            "by which to leave them out. Give --sevir_data."
        )
    if not record.digests:
        logger.info(
            "The model has no fingerprints of its data, so it cannot be checked that it has not seen these frames."
        )
