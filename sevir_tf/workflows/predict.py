"""Filling in the radar of an archive's events, or of a period of NOAA's files."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sevir_tf.data.events import file_names
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.archive import Cause, FoundEvent, find_events, open_archive
from sevir_tf.data.sevir.inventory import log_exclusions
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.sevir.source import check_whole_event, read_whole_event
from sevir_tf.data.splits import split_events
from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError
from sevir_tf.reports.prediction import Prediction, writer_of
from sevir_tf.runs.leaks import find_leaks
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs
from sevir_tf.translator.filled import Heading, mark_support
from sevir_tf.translator.gaps import withhold
from sevir_tf.workflows.follow import follow
from sevir_tf.workflows.loading import load_filler, with_paths
from sevir_tf.workflows.period import predict_period

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

logger = logging.getLogger(__name__)


def predict(model: Translator | PathLike, **flags: Any) -> Any:
    """Keep the radar that an event or a period has, and fill in all that it lacks.

    Args:
        model: A model from `load` or `train`, a run's folder, or an official Keras 2 `.h5` file.
        **flags: The flags of `sevir-tf predict`. For events, give `sevir_data`, and `event` or `subset`. For NOAA's
            files, give `goes`, `region`, `start` and `end`, and `mrms` if there is radar. Those two may also be
            xarray data: ABI and GLM Datasets, and DataArrays of kg/m². With `output`, the result is saved.

    Returns:
        The `Prediction` for one event, or for a period without `output`. Otherwise the frames are not kept in memory,
        and it returns the list of the files that were written.
    """
    opened = {
        name: flags[name] for name in ("goes", "mrms") if not isinstance(flags.get(name), str | os.PathLike | None)
    }
    settings = PredictSettings.of(**with_paths({"model": model, **flags, **dict.fromkeys(opened, "xarray")}))
    if opened and (settings.follow or "goes" not in opened or (settings.mrms and "mrms" not in opened)):
        raise UserError("With xarray data, give both goes and mrms as such or leave mrms out, and do not give follow.")
    settings.warn_of_unused()
    if settings.follow:
        return list(follow(settings))
    if settings.goes:
        return predict_period(settings, opened) or [settings.output]
    results = predict_each(settings)
    return [path for _, path in results] if settings.is_several else next(results)[0]


def predict_each(settings: PredictSettings) -> Iterator[tuple[Prediction, Path | None]]:
    """Check every event and output, and then yield each prediction with the file that it was saved to, if any."""
    assert settings.sevir_data
    stored = open_model(settings.model)
    events = find_events(
        settings.sevir_data, settings.sevir_catalog, dict.fromkeys(settings.event or _subset(settings, stored))
    )
    paths = [_checked_output(settings, stored, found) for found in events]
    reader = EventReader(events[0].data_folder)
    for found in events:
        check_whole_event(found, reader)
        if "vil" not in found.event.entries:
            logger.warning(
                "The radar of %s has no catalog row, or its file is not in %s.", found.event.id, found.data_folder
            )
    leaks = find_leaks(stored.seen(), [found.event for found in events], reader.check)
    for event_id, leak in leaks.items():
        logger.warning("Predicting %s is no test of skill, since %s.", event_id, leak)
    for found, path in zip(events, paths, strict=True):
        prediction = _fill_event(settings, stored, read_whole_event(found, reader))
        if path:
            prediction.save(path)
        yield prediction, path


def _subset(settings: PredictSettings, stored: StoredModel) -> list[str]:
    """Return the ids of a set. An event that the run did not record counts where the run's split would put it."""
    assert settings.sevir_data
    archive, own = open_archive(settings.sevir_data, settings.sevir_catalog, max_missing=1), stored.settings
    ambiguous = {exclusion.id for exclusion in archive.excluded if exclusion.cause is Cause.LISTED_TWICE}
    events = [event for event in (*archive.events, *archive.satellite_only) if event.id not in ambiguous]
    usable = {event.id for event in events}
    log_exclusions(archive, [exclusion for exclusion in archive.excluded if exclusion.id not in usable])
    # The run's own rows come before those of its initial weights.
    recorded = stored.record.splits.drop_duplicates("id").set_index("id").split.to_dict()
    splits = split_events(events, own.split, own.split_seed, own.test_date)
    ids = {event.id for event in getattr(splits, str(settings.subset)) if event.id not in recorded}
    ids |= {event.id for event in events if recorded.get(event.id) == settings.subset}
    if not ids:
        raise UserError(
            f"{archive.catalog} has no event in the {settings.subset} set of this run's split. Give --event."
        )
    return sorted(ids)


def _checked_output(settings: PredictSettings, stored: StoredModel, found: FoundEvent) -> Path | None:
    if not (path := settings.output):
        return None
    writer_of(path)
    if settings.is_several:
        path = path.with_stem(f"{path.stem}_{found.event.id}")
    files = [found.data_folder / name for name in file_names([found.event])]
    outputs.check_file(path, inputs=[found.catalog, *stored.files, *files])
    return path


def _fill_event(settings: PredictSettings, stored: StoredModel, scene: Scene) -> Prediction:
    n_support = settings.n_support or stored.config.n_support
    if n_support >= scene.frame_count:
        raise UserError(f"--n_support is {n_support}, and {scene.id} has {scene.frame_count} frames. Give fewer.")
    present = has_radar(scene["vil"])
    observed = withhold(present, settings.mode, n_support)
    incomplete, with_radar = int((~observed.all(axis=(1, 2, 3))).sum()), int(observed.any(axis=(1, 2, 3)).sum())
    at_once, support_frames = min(settings.batch_size, incomplete), min(n_support, with_radar) if incomplete else 0
    filler = load_filler(settings, stored, at_once, support_frames, scene["ir107"][0].size)
    frames = mark_support(filler.fill(scene, observed, settings.batch_size))
    subject = f"event {scene.id} ({scene.event_type})" if scene.event_type else f"event {scene.id}"
    heading = Heading(subject, "SEVIR", stored.path.name, stored.simulated, len(frames), present.any(), scene.id)
    return Prediction(heading, frames)
