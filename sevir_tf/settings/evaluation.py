"""The settings of `evaluate`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings, Count, Location, Seed, SplitMethod, Xla

Protocol = Literal["few_shot", "all_frames", "thesis"]


class EvaluateSettings(ArchiveSettings):
    model: Location
    """A run's folder, whose best checkpoint is scored, or a Keras 2 .h5 file of the official U-Net."""
    test_data: Location | None = None
    """A flat file such as synrad_testing.h5, in place of --sevir_data. All its frames are scored, zero-shot."""
    output: Location | None = None
    """FILE.csv, with FILE.html and FILE_{events,intervals,leads}.csv beside it. If not given, SUBSET_PROTOCOL.csv in
    the run, or MODEL_SUBSET_PROTOCOL.csv in the working directory for an .h5 file."""
    report: bool = True
    """false skips the page and the spatial scores (SSIM and FSS), as sweeps do."""
    protocol: Protocol = "few_shot"
    """few_shot pools the query frames; all_frames scores all 49, zero-shot; thesis averages over events."""
    subset: Literal["test", "validation"] = "test"
    """Choose among models on validation, and keep test for the end."""
    split: SplitMethod | None = None
    """date or random; the run's own if not given. Events that the model has seen are never scored."""
    split_seed: Seed | None = None
    """Draws the random split; the run's own if not given."""
    num_test: Count | None = None
    """Score only this many events, spread evenly over the subset. With --test_data, this many frames."""
    n_support: Count | None = None
    """Frames to adapt on; the run's own number if not given."""
    n_query: Count | None = None
    """Frames to score after those; the run's own number if not given."""
    inner_lr: Annotated[float, Field(ge=0)] | None = None
    """The rate at which the adapted system adapts; the run's own if not given. Tune it on --subset validation."""
    inner_steps: Annotated[int, Field(ge=1, le=20)] | None = None
    """How many steps it takes; the run's own number if not given."""
    batch_size: Count = 10
    """Frames to predict at once. The scores do not depend on it."""
    xla: Xla = "auto"
    """As in train. Scoring is always in float32."""

    @property
    def adaptation(self) -> dict[str, float]:
        """Those of the run's settings that are replaced."""
        return self.model_dump(include={"inner_lr", "inner_steps"}, exclude_none=True)

    @model_validator(mode="before")
    @classmethod
    def _score_all_frames_of_a_flat_file(cls, values: dict[str, object]) -> dict[str, object]:
        return {"protocol": "all_frames", **values} if values.get("test_data") else values

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        if self.test_data and (self.sevir_data or self.sevir_catalog):
            raise UserError(f"--test_data {self.test_data} takes the place of an archive. Give it or --sevir_data.")
        if self.test_data and self.protocol != "all_frames":
            raise UserError(
                f"--protocol {self.protocol} needs events, and the flat file {self.test_data} has none. "
                "Leave --protocol out, or give --sevir_data."
            )
        if self.protocol == "all_frames" and self.adaptation:
            name, value = next(iter(self.adaptation.items()))
            raise UserError(
                f"--{name} {value} has no effect, since nothing adapts with --protocol all_frames or --test_data. "
                "Leave it out."
            )
        return self
