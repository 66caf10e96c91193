"""The settings of `predict` and `export`, and of loading a model or episodes from Python."""

from typing import Literal, Self

from pydantic import model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings, Count, Location, Settings, Xla
from sevir_tf.settings.run import ComputeSettings

Mode = Literal["auto", "gaps", "after_support", "zero_shot"]


class EventSettings(ArchiveSettings):
    sevir_data: Location
    """The folder with CATALOG.csv and data/, or data/ itself."""
    event: str
    """The event's id. Its radar may have outages, or be absent."""


class PredictSettings(ArchiveSettings):
    heading = "prediction"

    sevir_data: Location
    """The folder with CATALOG.csv and data/, or data/ itself."""
    event: tuple[str, ...] = ()
    """The ids of one or more events. Their radar may have holes and outages, or be absent."""
    subset: Literal["train", "validation", "test"] | None = None
    """In place of --event, every event of this set of the run's split, however much of its radar is missing."""
    model: Location
    """A run's folder, whose best checkpoint predicts, or an official Keras 2 .h5 file."""
    output: Location | None = None
    """FILE.nc for CF NetCDF, FILE.png for a few frames, or FILE.gif for an animation. With several events, each
    gets a file of its own, such as FILE_S834603.nc."""
    mode: Mode = "gaps"
    """gaps keeps all radar and fills what is missing. To see what the model would have said, after_support hides all
    radar after the first frames, and zero_shot all of it. auto is after_support if nothing is missing, else gaps."""
    n_support: Count | None = None
    """The most frames to adapt on; the run's own number if not given."""
    batch_size: Count = 10
    """Frames to predict at once."""
    xla: Xla = "auto"
    """As in train. Prediction is always in float32."""

    @property
    def is_several(self) -> bool:
        return len(self.event) != 1

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        if bool(self.event) == bool(self.subset):
            raise UserError("Give either --event, with one or more ids, or --subset.")
        if self.is_several and not self.output:
            raise UserError("Several events need --output, since they would not fit in memory together.")
        return self


class ExportSettings(Settings):
    model: Location
    """A run's folder, whose best checkpoint is exported, or an official Keras 2 .h5 file."""
    output: Location
    """The SavedModel's folder: new, empty, or an earlier export."""


class LoadSettings(ComputeSettings):
    model: Location
    """A run's folder, or an official Keras 2 .h5 file."""
