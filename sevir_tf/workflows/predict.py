"""Filling in the radar of one event."""

import html
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr
from matplotlib.figure import Figure

from sevir_tf.data.sevir.archive import find_event
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.sevir.source import read_whole_event
from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError
from sevir_tf.reports.animation import draw_sheet, write_animation, write_sheet
from sevir_tf.reports.figures import as_data_url
from sevir_tf.reports.netcdf import as_dataset, write_netcdf
from sevir_tf.runs.leaks import find_leaks
from sevir_tf.runs.model import open_model
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator.filling import FilledEvent, fill
from sevir_tf.translator.gaps import plan_gaps, withhold
from sevir_tf.workflows.loading import load, with_paths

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


def predict(model: "Translator | PathLike", **flags: Any) -> Prediction:
    """Adapt on the frames of one event that have radar, and fill in the rest.

    Args:
        model: A model from `load` or `train`, a run's folder, or an official Keras 2 `.h5` file.
        **flags: The flags of `sevir-tf predict`. `sevir_data` and `event` are required. With `output`, the result is
            also saved.
    """
    settings = PredictSettings.of(**with_paths({"model": model, **flags}))
    stored = open_model(settings.model)
    found = find_event(settings.sevir_data, settings.sevir_catalog, settings.event)
    if settings.output:
        _writer(settings.output)
        files = [found.data_folder / entry.file_name for entry in found.event.entries.values()]
        outputs.check_file(settings.output, inputs=[found.catalog, *stored.files, *files])
    scene = read_whole_event(found)
    n_support = settings.n_support or stored.config.n_support
    if n_support >= scene.frame_count:
        raise UserError(f"--n_support is {n_support}, and {scene.id} has {scene.frame_count} frames. Give fewer.")
    observed = withhold(has_radar(scene["vil"]), settings.mode, n_support)
    gaps = plan_gaps(observed, n_support)
    if "vil" not in found.event.entries:
        logger.warning("The radar of %s has no catalog row, or its file is not in %s.", scene.id, found.data_folder)
    if leaks := find_leaks(stored.seen(), [found.event], EventReader(found.data_folder).check):
        logger.warning("Predicting %s is no test of skill, since %s.", scene.id, leaks[scene.id])
    start_tensorflow()
    from sevir_tf.workflows.footprint import check_prediction

    longest = max((len(gap.frames) for gap in gaps), default=0)
    support_frames = max((len(gap.support) for gap in gaps), default=0)
    check_prediction(stored.config, min(settings.batch_size, longest), support_frames, scene["ir107"].shape[1])
    vil = fill(load(settings.model, xla=settings.xla), scene, observed, gaps, settings.batch_size)
    prediction = Prediction(scene, observed, gaps, vil, stored.path.name, stored.simulated)
    if settings.output:
        prediction.save(settings.output)
    return prediction


def _writer(path: Path) -> Callable[[Path, FilledEvent], None]:
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"--output {path} is of no format that predict writes. End it in .nc, .png or .gif.")
    return _WRITERS[path.suffix.lower()]
