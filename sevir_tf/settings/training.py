"""The settings of `train`, which a run keeps and a model is rebuilt from."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.data import sevir
from sevir_tf.errors import UserError
from sevir_tf.settings.base import Count, Location, Rate, RunSettings, Width


class TrainSettings(RunSettings):
    logdir: Location = Field(default=None)  # type: ignore[assignment]
    """The run's folder; models/OPTIMIZATION_LOSS if not given. The same command on the same folder resumes."""
    train_data: Location | None = None
    """A flat file such as synrad_training.h5, in place of --sevir_data. --num_train then counts its first frames."""
    encoder: Location | None = None
    """A run of `pretrain`, whose encoder the generator starts from."""
    model: Location | None = None
    """A run, or an official Keras 2 .h5 file, whose generator this run starts from."""
    optimization: Literal["joint", "maml", "reptile"] = "maml"
    """Train on shuffled frames, or learn weights that adapt well to each event. joint on a flat file."""
    loss_fn: Literal["mae", "mse", "gan+mae"] = "mae"
    """The pixel error, or a PatchGAN's verdict plus --lambda_l1 times the mean absolute error."""
    csi_weight: Annotated[float, Field(ge=0)] = 0.0
    """Add this many times (1 - CSI), made smooth and averaged over the six thresholds, to the pixel error."""
    lr: Rate = 2e-4
    """Adam's learning rate."""
    average_weights: bool = False
    """Validate and keep an average of the weights over about the last tenth of the steps so far."""
    architecture: Literal["thesis", "official"] = "thesis"
    """The generator: the thesis's U-Net, or that of the official baselines."""
    width: Annotated[int, Field(ge=1, le=256)] = 32
    """Channels of the generator's first block."""
    batch_norm: bool = True
    """false gives the thesis's U-Net biases instead, so that what it learns on crops carries over to whole frames."""
    last_radar: bool = False
    """Give the network the last support frame's radar, moved along with the clouds. It still works without."""
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 20
    """Frames per step of joint training, over all devices."""
    meta_batch_size: Annotated[int, Field(ge=1, le=4096)] = 2
    """Events per step of meta-training, over all devices."""
    n_support: Count = 10
    """An event's first frames, which have radar to adapt on."""
    n_query: Count = 10
    """The frames after those, whose radar is to be predicted."""
    crop: Annotated[int, Field(ge=16, le=sevir.INPUT_SIZE, multiple_of=16)] | None = None
    """Train on random squares of this many input pixels. Validation and evaluation use whole frames."""
    storm_sampling: Annotated[float, Field(ge=0, le=8)] = 0.0
    """Draw events in proportion to their peak VIL to this power. 0 visits every event once per epoch."""

    inner_lr: Annotated[float, Field(ge=0)] = 1e-4
    """The rate of the steps that adapt to an event, or fine-tune a jointly trained model."""
    inner_steps: Annotated[int, Field(ge=1, le=20)] = 1
    """How many such steps."""
    first_order: bool = False
    """Leave out MAML's second derivatives."""
    query_norm: Literal["support", "query"] = "support"
    """Whose batch norm statistics query frames get in meta-training. query is the thesis's choice."""
    learn_inner_lr: bool = False
    """Meta-learn one inner rate for each layer, starting from --inner_lr."""
    adapt_layers: Literal["all", "decoder", "head"] = "all"
    """The part of the generator that adapts."""
    adapt_discriminator: bool = True
    """Whether the discriminator adapts too."""

    lambda_l1: Annotated[float, Field(ge=0)] = 100.0
    """The weight of the mean absolute error, in z-scores, beside the adversarial loss."""
    discriminator_width: Width | None = None
    """Channels of the discriminator's first layer; twice --width if not given."""
    spectral_norm: bool = False
    """Divide each of the discriminator's kernels by its largest singular value."""
    generator_updates: Count = 1
    """Updates of the generator for each update of the discriminator."""

    validate_every: Count = 1000
    """Steps between validations. The last step is validated too."""
    num_validation: Count = 64
    """Validate on at most this many events."""
    best_by: Literal["mae", "csi"] = "mae"
    """The validation score that picks the best checkpoint. csi is the mean over the six thresholds."""

    loss_weights: tuple[Rate, ...] = (1.0,)
    """Accepted from the official script. With one loss and Adam, its value has no effect."""
    verbosity: Annotated[int, Field(ge=0, le=2)] = 2
    """0 hides the progress bar."""

    @property
    def adversarial(self) -> bool:
        return self.loss_fn == "gan+mae"

    @property
    def system(self) -> Literal["adapted", "zero_shot"]:
        """The use that the model is trained for."""
        return "zero_shot" if self.optimization == "joint" and not self.last_radar else "adapted"

    def without_effect(self) -> dict[str, str]:
        """The settings that were changed from their default in vain, each with the reason."""
        unused = {
            "joint": ["meta_batch_size", "first_order", "query_norm"],
            "maml": ["batch_size"],
            "reptile": ["batch_size", "first_order"],
        }
        reasons = dict.fromkeys(unused[self.optimization], f"--optimization {self.optimization}")
        reasons |= {} if self.adversarial else {"lambda_l1": f"--loss_fn {self.loss_fn}"}
        return {name: reason for name, reason in reasons.items() if self._is_changed(name)}

    def _is_changed(self, name: str) -> bool:
        return getattr(self, name) != type(self).model_fields[name].default

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("loss_fn") == "mse+vgg":
            raise UserError("--loss_fn mse+vgg is not offered: it needs ImageNet weights. Give mse, mae or gan+mae.")
        if values.get("train_data"):
            values = {"optimization": "joint"} | values
        regime = (values.get(name, cls.model_fields[name].default) for name in ("optimization", "loss_fn"))
        return values | {"logdir": values.get("logdir") or "models/{}_{}".format(*regime).replace("+", "_")}

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        maml, reptile = self.optimization == "maml", self.optimization == "reptile"
        needs_events = {
            f"--optimization {self.optimization}": self.optimization != "joint",
            "--last_radar": self.last_radar,
            "--storm_sampling": self.storm_sampling,
            "--split random": self.split == "random",
        }
        refusals: dict[str, object] = {
            f"{flag} needs events, and the flat file {self.train_data} has only frames. Leave it out, or give "
            "--sevir_data.": self.train_data and given
            for flag, given in needs_events.items()
        }
        refusals |= {
            "--train_data takes the place of --sevir_data. Give one of them.": self.train_data and self.sevir_data,
            "--encoder and --model both give initial weights. Give one of them.": self.encoder and self.model,
            "--encoder fits the thesis's U-Net only. Give --architecture thesis and --batch_norm true.": (
                self.encoder and (self.architecture != "thesis" or not self.batch_norm)
            ),
            "--architecture official has batch norm. Leave --batch_norm out.": (
                self.architecture == "official" and not self.batch_norm
            ),
            f"--width {self.width} is odd, and the thesis's U-Net halves it. Give an even number.": (
                self.width % 2 and self.architecture == "thesis" and not self.model
            ),
            f"--loss_weights has {len(self.loss_weights)} values for one loss. Give 1.0.": len(self.loss_weights) != 1,
            f"--n_support {self.n_support} and --n_query {self.n_query} exceed an event's {sevir.EVENT_FRAMES} frames. "
            "Lower one of them.": self.n_support + self.n_query > sevir.EVENT_FRAMES,
            "--crop 16 is smaller than the discriminator's patches allow. Give 32 or more.": (
                self.adversarial and self.crop == 16
            ),
            "--learn_inner_lr needs second-order MAML. Give --optimization maml and --first_order false.": (
                self.learn_inner_lr and (self.first_order or not maml)
            ),
            "--learn_inner_lr multiplies --inner_lr, which is 0. Give a rate above 0.": (
                self.learn_inner_lr and self.inner_lr == 0
            ),
            "With --optimization reptile, what does not adapt never learns. Give --adapt_layers all and "
            "--adapt_discriminator true.": reptile and (self.adapt_layers != "all" or not self.adapt_discriminator),
            "--optimization reptile follows the inner steps, and --inner_lr is 0. Give a rate above 0.": (
                reptile and self.inner_lr == 0
            ),
        }
        for name in ("spectral_norm", "generator_updates", "adapt_discriminator"):
            message = f"--{name} {str(getattr(self, name)).lower()} needs a discriminator. Give --loss_fn gan+mae."
            refusals[message] = not self.adversarial and self._is_changed(name)
        if messages := [message for message, applies in refusals.items() if applies]:
            raise UserError("\n".join(messages))
        return self
