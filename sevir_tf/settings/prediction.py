"""The settings of `predict` and `export`, and of loading a model or episodes from Python."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings, Count, Location, Settings, Xla
from sevir_tf.settings.feeds import WITHOUT_RADAR, FeedSettings
from sevir_tf.settings.run import ComputeSettings

Mode = Literal["auto", "gaps", "after_support", "zero_shot"]


class EventSettings(ArchiveSettings):
    sevir_data: Location
    """The folder with CATALOG.csv and data/, or data/ itself."""
    event: str
    """The event's id. Its radar may have outages, or be absent."""


class PredictSettings(FeedSettings, ArchiveSettings):
    heading = "prediction"

    event: tuple[str, ...] = ()
    """The ids of one or more events of --sevir_data. Their radar may have holes and outages, or be absent."""
    subset: Literal["train", "validation", "test"] | None = None
    """In place of --event, every event of this set of the run's split, however much of its radar is missing."""
    model: Location
    """A run's folder, whose best checkpoint predicts, or an official Keras 2 .h5 file."""
    output: Location | None = None
    """The file to write."""
    mode: Mode = "gaps"
    """gaps keeps all radar and fills what is missing. To see what the model would have said, after_support hides all
    radar after an event's first frames or from --start on, and zero_shot all of it. auto is after_support for an event
    with nothing missing, else gaps."""
    n_support: Count | None = None
    """The most frames to adapt on; the run's own number if not given."""
    batch_size: Count = 10
    """Frames of an event to predict at once."""
    xla: Xla = "auto"
    """As in train. Prediction is always in float32."""
    follow: bool = False
    """Keep running, and write each step when its files have come. It begins at --start or else at the newest step,
    ends at --end if that is given, and takes up where it stopped."""
    patience: Annotated[float, Field(ge=0, le=86_400)] = 180
    """With --follow, the seconds to wait for what a step lacks, once it has ended and its other files have come."""

    @property
    def is_several(self) -> bool:
        return len(self.event) != 1

    def _unused(self) -> dict[str, str]:
        if self.goes and not self.mrms:
            return super()._unused() | dict.fromkeys(("n_support", "mode"), WITHOUT_RADAR)
        return {"n_support": "--mode zero_shot"} if self.mode == "zero_shot" else {}

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        if bool(self.sevir_data) == bool(self.goes):
            raise UserError("Give either --sevir_data, for events of an archive, or --goes, for NOAA's files.")
        if self.goes:
            self._check_period()
        else:
            self._check_events()
        return self

    def _check_events(self) -> None:
        self._refuse_changed([*FeedSettings.model_fields, "follow", "patience"], "--goes")
        if bool(self.event) == bool(self.subset):
            raise UserError("Give either --event, with one or more ids, or --subset.")
        if self.is_several and not self.output:
            raise UserError("Several events need --output, since they would not fit in memory together.")

    def _check_period(self) -> None:
        self._refuse_changed(["event", "subset", "sevir_catalog", "batch_size"], "--sevir_data")
        if not self.region:
            raise UserError("--goes needs --region SOUTH WEST NORTH EAST, in degrees.")
        if not self.follow:
            self._refuse_changed(["patience"], "--follow")
            if not (self.start and self.end):
                raise UserError("--goes needs --start and --end, in UTC, or --follow.")
        elif not self.output or self.output.suffix.lower() == ".gif":
            raise UserError("--follow writes a file for each step. Give an --output that ends in .nc, .tif or .png.")
        if self.mode == "after_support" and not self.mrms:
            raise UserError("--mode after_support adapts on radar. Give --mrms.")

    def _refuse_changed(self, names: list[str], needed: str) -> None:
        if changed := [name for name in names if self.is_changed(name)]:
            raise UserError(f"--{changed[0]} works only with {needed}. Leave it out.")


class ExportSettings(Settings):
    model: Location
    """A run's folder, whose best checkpoint is exported, or an official Keras 2 .h5 file."""
    output: Location
    """The SavedModel's folder: new, empty, or an earlier export."""


class LoadSettings(ComputeSettings):
    model: Location
    """A run's folder, or an official Keras 2 .h5 file."""
