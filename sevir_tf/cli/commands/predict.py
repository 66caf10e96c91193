import logging
from typing import Annotated

from pydantic import Field

from sevir_tf.data import sevir
from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings, Count, Location, Xla
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator.gaps import Mode, plan_gaps

logger = logging.getLogger(__name__)


class Options(ArchiveSettings):
    sevir_data: Location
    """The folder with CATALOG.csv and data/, or data/ itself."""
    model: Location
    """A run's folder, whose best checkpoint predicts, or an official Keras 2 .h5 file."""
    event: str
    """The event's id. Its radar may have outages, or be absent."""
    output: Location
    """FILE.nc for CF NetCDF, FILE.png for a few frames, or FILE.gif for an animation."""
    mode: Mode = "auto"
    """gaps fills in radar outages; after_support predicts all that follows the first frames; zero_shot uses no radar.
    auto is gaps if the event has an outage, and else after_support."""
    n_support: Annotated[int, Field(ge=1, lt=sevir.EVENT_FRAMES)] | None = None
    """The most frames to adapt on; the run's own number if not given."""
    batch_size: Count = 10
    """Frames to predict at once."""
    xla: Xla = "auto"
    """As in train. Prediction is always in float32."""


def run(options: Options) -> None:
    from sevir_tf.data.grid import Grid
    from sevir_tf.data.sevir.archive import find_event, is_simulated
    from sevir_tf.data.sevir.reader import EventReader
    from sevir_tf.reports.animation import write_animation, write_sheet
    from sevir_tf.reports.netcdf import write_netcdf
    from sevir_tf.runs.model import open_model
    from sevir_tf.translator.filling import FilledEvent, fill, read_frames

    write = {".nc": write_netcdf, ".png": write_sheet, ".gif": write_animation}.get(options.output.suffix.lower())
    if write is None:
        raise UserError(f"--output {options.output} is of no format that predict writes. End it in .nc, .png or .gif.")
    model = open_model(options.model)
    event, corners, catalog, data_folder = find_event(options.sevir_data, options.sevir_catalog, options.event)
    file_names = [source.file_name for source in event.entries.values()]
    outputs.check_file(options.output, inputs=[catalog, *model.files, *(data_folder / name for name in file_names)])
    grid = Grid.of(event.id, corners)
    frames = read_frames(EventReader(data_folder), event)
    gaps = plan_gaps(frames["vil"], options.mode, options.n_support or model.settings.n_support)
    if not gaps:
        raise UserError(f"--mode is {options.mode}, and {event.id} has no radar outage. Give --mode after_support.")
    if "vil" not in event.entries:
        logger.warning("The radar of %s has no catalog row, or its file is not in %s.", event.id, data_folder)
    if event.id in set(model.splits.id[model.splits.split != "test"]):
        logger.warning("The model has seen %s in training or validation, so this is no test of its skill.", event.id)

    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator

    vil = fill(Translator.of(model, choose_compute("float32", options.xla)), frames, gaps, options.batch_size)
    filled = FilledEvent(event, grid, frames, gaps, vil, model.path.name, is_simulated(file_names), model.simulated)
    with outputs.staged(options.output) as draft:
        write(draft, filled)
    print(f"{filled.title}: {options.output}", *(f"  {gap}" for gap in gaps), sep="\n")
