"""The settings of `evaluate`."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import (
    SPLIT_SETTINGS,
    UNUSED_BY_SPLIT,
    ArchiveSettings,
    Count,
    Fraction,
    Location,
    Seed,
    SplitMethod,
    Xla,
)

Protocol = Literal["few_shot", "all_frames", "thesis", "thesis_joint", "holes"]
HoleShape = Literal["disc", "wedge", "coast"]

OUTAGE_PROTOCOLS = ("few_shot", "thesis")
"""The protocols in which all radar stops, so that the scored frames have lead times."""
AVERAGED_PROTOCOLS = ("thesis", "thesis_joint")
"""The protocols that average the events' own scores. The others pool the counts."""

_OF_A_HOLE = {"hole", "hole_km", "hole_minutes"}
_WITHOUT_EFFECT = {
    "few_shot": _OF_A_HOLE,
    "thesis": _OF_A_HOLE,
    **dict.fromkeys(("all_frames", "thesis_joint"), _OF_A_HOLE | {"inner_lr", "inner_steps", "outage_frame"}),
    "holes": {"n_query", "outage_frame"},
}


class EvaluateSettings(ArchiveSettings):
    model: Location | None
    """A run's folder, whose best checkpoint is scored, or a Keras 2 .h5 file of the official U-Net."""
    test_data: Location | None = None
    """A flat file such as synrad_testing.h5, in place of --sevir_data. All its frames are scored, zero-shot."""
    output: Location | None = None
    """FILE.csv, with FILE.html and further tables, FILE_*.csv, beside it. If not given, SUBSET_PROTOCOL.csv in
    the run, or MODEL_SUBSET_PROTOCOL.csv in the working directory for an .h5 file. Other scores are never replaced:
    one of the two sets gets an id added to its name."""
    report: bool = True
    """false skips the page and the spatial scores (SSIM and FSS), as sweeps do."""
    lpips: bool = False
    """Add the perceptual distance LPIPS of the official baselines. It needs `pip install 'sevir-tf[lpips]'`."""
    protocol: Protocol = "few_shot"
    """few_shot pools the query frames; all_frames scores every frame, zero-shot; thesis averages over events, and
    thesis_joint does so zero-shot on the support frames too; holes hides a part of the radar and scores only that. Any
    of the --hole flags implies holes."""
    subset: Literal["test", "validation"] = "test"
    """Choose among models on validation, and keep test for the end."""
    split: SplitMethod | None = None
    """date or random; the run's own if not given. Events that the model has seen are never scored."""
    split_seed: Seed | None = None
    """Draws the random split; the run's own if not given."""
    test_date: date | None = None
    """Events after the start of this day are the test set of the date split; the run's own if not given."""
    max_missing: Fraction | None = None
    """Score events whose radar lacks up to this share of its pixels; the run's own share if not given."""
    num_test: Count | None = None
    """Score only this many events, spread evenly over the subset. With --test_data, this many frames."""
    n_support: Count | None = None
    """Frames to adapt on; the run's own number if not given."""
    n_query: Count | None = None
    """Frames to score after those; the run's own number if not given. 36 are three hours."""
    outage_frame: Count | None = None
    """The first frame without radar, counting from 0. The support frames come just before it; if not given, they are
    an event's first."""
    hole: HoleShape = "disc"
    """What --protocol holes hides: the disc of a site that is down, the wedge of a blocked beam, or all that lies
    beyond a coast."""
    hole_km: Annotated[int, Field(ge=5)] = 100
    """The radius of the disc. A wedge is 2.3 times as long, and 1.5 times as much is hidden beyond a coast."""
    hole_minutes: Annotated[int, Field(ge=5, multiple_of=5)] = 60
    """How long the hole has been there when a frame is scored."""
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
        """The settings of adaptation that replace the run's own."""
        return self.model_dump(include={"inner_lr", "inner_steps"}, exclude_none=True)

    @property
    def has_default_hole(self) -> bool:
        return not self.model_dump(include=_OF_A_HOLE, exclude_defaults=True)

    @property
    def has_leads(self) -> bool:
        """Whether the scored frames follow the last radar frame."""
        return self.protocol in OUTAGE_PROTOCOLS

    @property
    def spatial(self) -> bool:
        """Whether SSIM and FSS are computed. Their windows do not fit in a hole."""
        return self.report and self.protocol != "holes"

    @property
    def is_default(self) -> bool:
        """Whether all of the subset's events are scored, in the model's own split and frames or the usual holes."""
        choices = {*SPLIT_SETTINGS, "num_test", "n_support", "n_query", "outage_frame"}
        return self.has_default_hole and not self.model_dump(include=choices, exclude_none=True)

    def _unused(self) -> dict[str, str]:
        reasons = {}
        if self.protocol == "all_frames":
            reasons = dict.fromkeys(("n_support", "n_query"), "--protocol all_frames")
        if self.test_data:  # The recipe `official` names the other settings of the split, and also serves a flat file.
            reasons |= dict.fromkeys(("subset", "split_seed"), "--test_data")
        elif self.split:
            reasons[UNUSED_BY_SPLIT[self.split]] = f"--split {self.split}"
        if self.model is None:
            reasons |= dict.fromkeys(("batch_size", "xla"), "a function")
        return reasons

    @model_validator(mode="before")
    @classmethod
    def _imply_the_protocol(cls, values: dict[str, object]) -> dict[str, object]:
        if values.get("test_data"):
            return {"protocol": "all_frames", **values}
        return {"protocol": "holes", **values} if _OF_A_HOLE & values.keys() else values

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        if self.test_data and (self.sevir_data or self.sevir_catalog):
            raise UserError(f"--test_data {self.test_data} takes the place of an archive. Give it or --sevir_data.")
        if self.test_data and self.protocol != "all_frames":
            raise UserError(
                f"--protocol {self.protocol} needs events, and the flat file {self.test_data} has none. "
                "Leave --protocol out, or give --sevir_data."
            )
        if self.lpips and not self.spatial:
            cause = "--protocol holes" if self.report else "--report false"
            raise UserError(f"--lpips is a spatial score, and {cause} leaves those out. Leave one of the two out.")
        if idle := self.model_dump(include=_WITHOUT_EFFECT[self.protocol], exclude_defaults=True):
            name, value = next(iter(idle.items()))
            cause = "--test_data" if self.test_data else f"--protocol {self.protocol}"
            raise UserError(f"--{name} {value} has no effect with {cause}. Leave it out.")
        if self.outage_frame and self.n_support and self.n_support > self.outage_frame:
            raise UserError(
                f"--n_support {self.n_support} frames do not fit before --outage_frame {self.outage_frame}. "
                "Give fewer frames, or a later outage."
            )
        return self
