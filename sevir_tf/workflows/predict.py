"""Filling in the radar of an archive's events."""

import html
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr
from matplotlib.figure import Figure

from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.archive import Cause, FoundEvent, find_events, open_archive
from sevir_tf.data.sevir.inventory import log_exclusions
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.sevir.source import grid_of, read_whole_event
from sevir_tf.data.splits import split_events
from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError
from sevir_tf.reports.animation import draw_sheet, write_animation, write_sheet
from sevir_tf.reports.figures import as_data_url
from sevir_tf.reports.netcdf import as_dataset, write_netcdf
from sevir_tf.runs.leaks import find_leaks
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator.filling import FilledEvent, fill
from sevir_tf.translator.gaps import plan_gaps, withhold
from sevir_tf.workflows.loading import with_paths

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

logger = logging.getLogger(__name__)

_WRITERS = {".nc": write_netcdf, ".png": write_sheet, ".gif": write_animation}


class Prediction(FilledEvent):
    """One event with its radar filled in. `vil` holds the codes, and `scene` what the archive has."""

    def to_xarray(self) -> xr.Dataset:
        """Return what the NetCDF file holds: VIL in kg/m², with times, places and the role of each frame."""
        return as_dataset(self)

    def figure(self) -> Figure:
        """Draw cloud tops, the result and the archive's radar for a few frames."""
        return draw_sheet(self)

    def save(self, path: PathLike) -> None:
        """Write CF NetCDF, a picture or an animation, as `path` ends in .nc, .png or .gif."""
        path = Path(path).expanduser()
        write = _writer(path)
        outputs.check_file(path)
        with outputs.staged(path) as draft:
            write(draft, self)

    def __repr__(self) -> str:
        return "\n".join([self.title, *self.describe()])

    def _repr_html_(self) -> str:
        return f'<p>{html.escape(" ".join(self.describe()))}</p><img src="{as_data_url(self.figure())}">'


def predict(model: "Translator | PathLike", **flags: Any) -> Any:
    """Keep the radar that an event has, and fill in all that it lacks.

    Args:
        model: A model from `load` or `train`, a run's folder, or an official Keras 2 `.h5` file.
        **flags: The flags of `sevir-tf predict`. `sevir_data` is required, and so is `event` or `subset`. With
            `output`, the result is also saved.

    Returns:
        The `Prediction` for one event. For several, it returns the list of the files that were written.
    """
    settings = PredictSettings.of(**with_paths({"model": model, **flags}))
    results = predict_each(settings)
    return [path for _, path in results] if settings.is_several else next(results)[0]


def predict_each(settings: PredictSettings) -> Iterator[tuple[Prediction, Path | None]]:
    """Check every event and output, and then yield each prediction with the file that it was saved to, if any."""
    stored = open_model(settings.model)
    events = find_events(
        settings.sevir_data, settings.sevir_catalog, dict.fromkeys(settings.event or _subset(settings, stored))
    )
    paths = [_checked_output(settings, stored, found) for found in events]
    reader = EventReader(events[0].data_folder)
    for found in events:
        grid_of(found.event.id, found.corners)
        reader.check([found.event], tuple(found.event.entries))
        if "vil" not in found.event.entries:
            logger.warning(
                "The radar of %s has no catalog row, or its file is not in %s.", found.event.id, found.data_folder
            )
    leaks = find_leaks(stored.seen(), [found.event for found in events], reader.check)
    for event_id, leak in leaks.items():
        logger.warning("Predicting %s is no test of skill, since %s.", event_id, leak)
    for found, path in zip(events, paths, strict=True):
        prediction = _fill_event(settings, stored, read_whole_event(found))
        if path:
            prediction.save(path)
        yield prediction, path


def _subset(settings: PredictSettings, stored: StoredModel) -> list[str]:
    """Return the ids of a set. An event that the run did not record counts where the run's split would put it."""
    archive, own = open_archive(settings.sevir_data, settings.sevir_catalog, max_missing=1), stored.settings
    ambiguous = {exclusion.id for exclusion in archive.excluded if exclusion.cause is Cause.LISTED_TWICE}
    events = [event for event in (*archive.events, *archive.satellite_only) if event.id not in ambiguous]
    usable = {event.id for event in events}
    log_exclusions(archive, [exclusion for exclusion in archive.excluded if exclusion.id not in usable])
    recorded = dict(zip(stored.record.splits.id[::-1], stored.record.splits.split[::-1], strict=True))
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
    _writer(path)
    if settings.is_several:
        path = path.with_stem(f"{path.stem}_{found.event.id}")
    files = [found.data_folder / entry.file_name for entry in found.event.entries.values()]
    outputs.check_file(path, inputs=[found.catalog, *stored.files, *files])
    return path


def _fill_event(settings: PredictSettings, stored: StoredModel, scene: Scene) -> Prediction:
    n_support = settings.n_support or stored.config.n_support
    if n_support >= scene.frame_count:
        raise UserError(f"--n_support is {n_support}, and {scene.id} has {scene.frame_count} frames. Give fewer.")
    observed = withhold(has_radar(scene["vil"]), settings.mode, n_support)
    gaps = plan_gaps(observed, n_support)
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator
    from sevir_tf.workflows.footprint import check_prediction

    longest = max((len(gap.frames) for gap in gaps), default=0)
    support_frames = max((len(gap.support) for gap in gaps), default=0)
    check_prediction(stored.config, min(settings.batch_size, longest), support_frames, scene["ir107"].shape[1])
    translator = Translator.of(stored, choose_compute("float32", settings.xla))
    vil = fill(translator, scene, observed, gaps, settings.batch_size)
    return Prediction(scene, observed, gaps, vil, stored.path.name, stored.simulated)


def _writer(path: Path) -> Callable[[Path, FilledEvent], None]:
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"--output {path} is of no format that predict writes. End it in .nc, .png or .gif.")
    return _WRITERS[path.suffix.lower()]
