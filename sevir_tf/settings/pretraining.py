"""The settings of `pretrain`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import Count, CropSize, Location, Rate, Width
from sevir_tf.settings.run import DEFAULT_EPOCHS, RunSettings

_RATE_PER_PAIR = 0.015 / 256


class PretrainSettings(RunSettings):
    heading = "pretraining"

    logdir: Location = Field(default=None)  # type: ignore[assignment]
    """The run's folder; models/pretrain_METHOD if not given. The same command on the same folder resumes."""
    method: Literal["simclr", "simsiam", "moco"] = "simclr"
    """Tell a view's partner from all other views, predict it without negatives, or MoCo v3's momentum encoder."""
    width: Width = 32
    """Channels of the encoder's first block."""
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 128
    """Pairs of views per step, over all devices. An event gives 8."""
    temperature: Rate = 0.1
    """Divides the cosine similarities of simclr and moco."""
    moco_momentum: Annotated[float, Field(ge=0, lt=1)] = 0.999
    """The share of itself that moco's momentum encoder keeps at each step."""

    lr: Rate | None = None
    """SGD's highest learning rate; 0.015 x --batch_size / 256 if not given."""
    weight_decay: Annotated[float, Field(ge=0)] = 5e-4
    """This multiple of each weight is added to its gradient."""
    decay_epochs: Count = Field(default=None)  # type: ignore[assignment]
    """The epoch at which the rate has fallen to zero; --nepochs, or else 40. A longer run starts the cosine again."""
    warmup_epochs: Annotated[float, Field(ge=0)] | None = None
    """Epochs over which the rate rises to --lr; a tenth of --decay_epochs if not given."""

    max_offset: Annotated[int, Field(ge=0, le=6)] = 2
    """A partner is up to this many frames after its anchor. 2 is the thesis's interval [0, 3); 0 is the same frame."""
    crop: CropSize | None = None
    """Take the views from a random square of this many input pixels, which saves time and memory."""
    resized_crop: bool = True
    """Stretch a random part of each view, 0.2 to 1 of its area, to the view's size."""
    flip: bool = True
    """Mirror half of the views east to west."""
    noise: bool = True
    """Add Gaussian noise of 0.1 z-scores to half of the views."""
    blur: bool = True
    """Blur a fifth of the views, with a sigma of 0.1 to 2 pixels."""

    @property
    def peak_rate(self) -> float:
        return self.lr or _RATE_PER_PAIR * self.batch_size

    @property
    def warmup(self) -> float:
        """The length of the warm-up, in epochs."""
        return self.decay_epochs / 10 if self.warmup_epochs is None else self.warmup_epochs

    def _unused(self) -> dict[str, str]:
        names = {"simclr": ["moco_momentum"], "simsiam": ["moco_momentum", "temperature"], "moco": []}[self.method]
        return super()._unused() | dict.fromkeys(names, f"--method {self.method}")

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        # The run stores its decay, so that extending it cannot change the rates of the steps it has taken.
        decay_epochs = values.get("decay_epochs")
        if decay_epochs is None:
            decay_epochs = DEFAULT_EPOCHS if values.get("nepochs") is None else values["nepochs"]
        logdir = values.get("logdir") or f"models/pretrain_{values.get('method', 'simclr')}"
        return values | {"logdir": logdir, "decay_epochs": decay_epochs}

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        if self.warmup >= self.decay_epochs:
            raise UserError(
                f"--warmup_epochs {self.warmup:g} leaves nothing of --decay_epochs {self.decay_epochs}. Give fewer."
            )
        if not (self.max_offset or self.resized_crop or self.flip or self.noise or self.blur):
            raise UserError(
                "With --max_offset 0 and no augmentation, the two views of a pair are the same. "
                "Raise --max_offset, or switch on one of --resized_crop, --flip, --noise and --blur."
            )
        return self
