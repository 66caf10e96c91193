"""Choosing the events that a model may be scored on."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from sevir_tf.data import sevir
from sevir_tf.data.episodes import Case, EpisodeShape, read_case
from sevir_tf.data.events import Event
from sevir_tf.data.sevir.flat import FlatFile
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.data.splits import split_events, subsample
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import is_seen, splits_table
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.evaluation import EvaluateSettings, Protocol

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    cases: Mapping[str, Callable[[], Case]]
    """A reader for each id."""
    events: Sequence[Event]
    protocol: Protocol
    split: str
    """In words, such as "test set of the date split"."""
    simulated: bool
    files: Sequence[Path]
    """Inputs that no output may replace."""


def held_out_events(settings: EvaluateSettings, model: StoredModel) -> HeldOut:
    if settings.test_data:
        return _flat_frames(settings.test_data, settings.num_test, model)
    trained = model.settings
    method = settings.split or trained.split
    seed = trained.split_seed if settings.split_seed is None else settings.split_seed
    shape = EpisodeShape(settings.n_support or trained.n_support, settings.n_query or trained.n_query)
    source = SevirSource(settings.sevir_data, settings.sevir_catalog)
    archive = source.archive
    shape.check(source)
    archive.require_events()
    split = f"{settings.subset} set of the {method} split"
    candidates = getattr(split_events(archive.events, method, seed), settings.subset)

    # Validation events chose the checkpoint, so they are no test either.
    seen = model.splits[~model.splits.split.isin({"test", settings.subset})]
    thesis_split = method == trained.split == "random"  # Its parts overlap in time by design.
    events = list(compress(candidates, ~is_seen(splits_table({split: candidates}), seen, thesis_split)))
    left_out = len(candidates) - len(events)
    if not events:
        raise UserError(
            f"The {split} of {archive.catalog} has {len(candidates)} events, and the model has seen {left_out} of "
            "them or their hours. See `sevir-tf inspect`, and add events from after 2019-06-01."
        )
    if left_out:
        logger.warning("Leaving out %d events that the model has seen, or whose hours it has seen.", left_out)
    chosen = subsample(events, settings.num_test)
    source.check(chosen)
    episodes = None if settings.protocol == "all_frames" else shape
    cases = {event.id: functools.partial(read_case, source, event, episodes) for event in chosen}
    return HeldOut(cases, chosen, settings.protocol, split, archive.simulated, [archive.catalog])


def _flat_frames(path: Path, count: int | None, model: StoredModel) -> HeldOut:
    file = FlatFile(path)
    if model.settings.train_data and model.settings.train_data.resolve() == path.resolve():
        raise UserError(f"The model was trained on --test_data {path}. Give the testing file.")
    if "training" in path.name.lower():
        raise UserError(f"By its name, --test_data {path} holds the training period. Give the testing file.")
    seen = model.splits[model.splits.split != "test"]
    if (seen.time_utc > sevir.LAST_TRAINING_TIME).any():
        raise UserError(
            f"The model has seen events after {sevir.LAST_TRAINING_TIME:%Y-%m-%d}, and --test_data {path} has no ids "
            "by which to leave them out. Give --sevir_data."
        )
    logger.info("A flat file has no ids, so it cannot be checked that the model has not seen its frames.")
    logger.info("The official lpips column is not offered: it needs PyTorch and ImageNet weights.")
    cases = file.cases(range(min(count or file.frames, file.frames)))
    return HeldOut(cases, [], "all_frames", f"flat file {path.name}", file.simulated, [path])
