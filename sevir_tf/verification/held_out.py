"""Choosing the events that a model may be scored on."""

import functools
import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.episodes import Case, EpisodeShape, read_case
from sevir_tf.data.events import Event
from sevir_tf.data.sevir.flat import FlatFile
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.source import Crop, Source
from sevir_tf.data.splits import split_events, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import is_seen, splits_table
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.evaluation import EvaluateSettings, Protocol

logger = logging.getLogger(__name__)

_SAMPLE = Crop(48, 48, 16)
_DEFAULTS: dict[str, Any] = {"split": "date", "split_seed": 0, "n_support": 10, "n_query": 10}
"""For a user's function, which has no run to take them from."""


@dataclass(frozen=True)
class HeldOut:
    cases: Mapping[str, Callable[[], Case]]
    """A reader for each id."""
    events: Sequence[Event]
    """It is empty for a flat file, whose ids stand for blocks of frames."""
    shape: EpisodeShape | None
    """The support and query frames, or None if all frames are scored."""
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


def held_out_events(settings: EvaluateSettings, model: StoredModel | None) -> HeldOut:
    """Choose the events and frames to score. The model is None for a user's function, which is taken to know none."""
    if settings.test_data:
        return _flat_frames(settings.test_data, settings.num_test, model)
    own = model.settings.model_dump(include=set(_DEFAULTS)) if model else _DEFAULTS
    chosen_settings = own | settings.model_dump(include=set(_DEFAULTS), exclude_none=True)
    method = chosen_settings["split"]
    source = SevirSource(settings.sevir_data, settings.sevir_catalog)
    archive = source.archive
    shape = None
    if settings.protocol != "all_frames":
        shape = _episode_shape(source, chosen_settings["n_support"], chosen_settings["n_query"], settings.outage_frame)
    archive.require_events()
    split = f"{settings.subset} set of the {method} split"
    candidates = getattr(split_events(archive.events, method, chosen_settings["split_seed"]), settings.subset)

    # Validation events chose the checkpoint, so they are no test either.
    splits = model.splits if model else splits_table({})
    seen = splits[~splits.split.isin({"test", settings.subset})]
    thesis_split = method == own["split"] == "random"  # Its parts overlap in time by design.
    was_seen = is_seen(splits_table({split: candidates}), seen, thesis_split)
    events = list(compress(candidates, ~was_seen))
    if not events:
        raise UserError(
            f"The {split} of {archive.catalog} has {len(candidates)} events, and the model has seen {was_seen.sum()} "
            "of them or their hours. See `sevir-tf inspect`, and add events from after 2019-06-01."
        )
    left_out = [(event.id, "the model has seen it or its hours") for event in compress(candidates, was_seen)]
    for exclusion in archive.excluded:
        if method == "random" or (exclusion.time > sevir.LAST_TRAINING_TIME) == (settings.subset == "test"):
            left_out.append((exclusion.id, exclusion.reason))
    chosen = subsample(events, settings.num_test)
    source.check(chosen)
    overlaps = is_seen(splits_table({split: chosen}), seen, allow_shared_time=False)
    return HeldOut(
        cases={event.id: functools.partial(read_case, source, event, shape) for event in chosen},
        events=chosen,
        shape=shape,
        protocol=settings.protocol,
        split=split,
        simulated=archive.simulated,
        files=[archive.catalog],
        fingerprints={event.id: _fingerprint(source.read(event, [0], _SAMPLE, ("ir107", "vil"))) for event in chosen},
        left_out=pd.DataFrame(left_out, columns=["id", "reason"], dtype=str),
        overlapping=[event.id for event in compress(chosen, overlaps)],
    )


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


def _fingerprint(images: Mapping[str, NDArray[Any]]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in images.values())).hexdigest()[:10]


def _flat_frames(path: Path, count: int | None, model: StoredModel | None) -> HeldOut:
    file = FlatFile(path)
    if model and model.settings.train_data and model.settings.train_data.resolve() == path.resolve():
        raise UserError(f"The model was trained on --test_data {path}. Give the testing file.")
    if "training" in path.name.lower():
        raise UserError(f"By its name, --test_data {path} holds the training period. Give the testing file.")
    if model and (model.splits.time_utc[model.splits.split != "test"] > sevir.LAST_TRAINING_TIME).any():
        raise UserError(
            f"The model has seen events after {sevir.LAST_TRAINING_TIME:%Y-%m-%d}, and --test_data {path} has no ids "
            "by which to leave them out. Give --sevir_data."
        )
    logger.info("A flat file has no ids, so it cannot be checked that the model has not seen its frames.")
    logger.info("The official lpips column is not offered: it needs PyTorch and ImageNet weights.")
    frames = min(count or file.frames, file.frames)
    cases = file.cases(range(frames))
    fingerprints = dict.fromkeys(cases, f"{_fingerprint(file.read(range(1), _SAMPLE))} of {frames} frames")
    return HeldOut(cases, [], None, "all_frames", f"flat file {path.name}", file.simulated, [path], fingerprints)
