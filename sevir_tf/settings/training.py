"""The settings of `train`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import Count, CropSize, Location, Rate, Settings
from sevir_tf.settings.files import read_yaml
from sevir_tf.settings.model import ModelSettings
from sevir_tf.settings.recipe_files import SHIPPED, PathLike, format_1_settings
from sevir_tf.settings.run import RunSettings

_INNER_STEPS = ["inner_lr", "inner_steps", "first_order", "query_norm", "adapt_layers"]
_UNUSED = {
    "ridge": ["batch_size", "shuffle_buffer", *_INNER_STEPS],
    "joint": ["meta_batch_size", "first_order", "query_norm"],
    "maml": ["batch_size", "shuffle_buffer"],
    "reptile": ["batch_size", "shuffle_buffer", "first_order"],
}
_NAMES_A_METHOD = {
    *("optimization", "architecture", "batch_norm", "last_radar", "loss_fn", "encoder", "model", "train_data"),
    *("learn_inner_lr", *_INNER_STEPS),
}
"""With any of these and no --optimization, `train` does not use the recommended recipe."""

_ADAPTER_DEFAULTS = {
    "inner_lr": 1.0,
    "inner_steps": 3,
    "csi_weight": 1.0,
    "lr": 1e-3,
    "average_weights": True,
    "best_by": "csi",
}
_OF_ADAPTED_WEIGHTS = ("query_norm", "learn_inner_lr", "adapt_discriminator")
"""These settings mean something only if the networks' own weights adapt."""


def _with_adapter_defaults(values: dict[str, Any]) -> dict[str, Any]:
    """MAML adapts an adapter unless told otherwise, and an adapter has defaults of its own."""
    if values.get("optimization", "maml") == "maml" and values.keys().isdisjoint(_OF_ADAPTED_WEIGHTS):
        values = {"adapt_layers": "adapter"} | values
    if values.get("adapt_layers") != "adapter":
        return values
    network_is_given = values.get("encoder") or values.get("model") or values.get("architecture") == "official"
    return _ADAPTER_DEFAULTS | ({} if network_is_given else {"batch_norm": False}) | values


class SamplingSettings(Settings):
    heading = "data"

    train_data: Location | None = None
    """A flat file such as synrad_training.h5, in place of --sevir_data. --num_train then counts its first frames."""
    training_frames: Literal["all", "first"] = "all"
    """Draw frames and episodes from the whole event, or as in the thesis only its first --n_support + --n_query."""
    crop: CropSize | None = None
    """Train on random squares of this many infrared pixels. Validation and evaluation use whole frames."""
    storm_sampling: Annotated[float, Field(ge=0, le=8)] = 0.0
    """Draw events in proportion to their peak VIL to this power. 0 visits every event once per epoch."""
    shuffle_buffer: Annotated[int, Field(ge=0, le=10**6)] = 32
    """Joint training holds this many events, or blocks of a flat file, in memory and shuffles their frames together.
    0 takes all frames in their stored order."""


class OptimizerSettings(Settings):
    heading = "optimiser"

    lr: Rate = 2e-4
    """Adam's learning rate."""
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 20
    """Frames per step of joint training, over all devices."""
    meta_batch_size: Annotated[int, Field(ge=1, le=4096)] = 2
    """Events per step of meta-training, over all devices."""
    generator_updates: Count = 1
    """Updates of the generator for each update of the discriminator."""
    average_weights: bool = False
    """Validate and keep an average of the weights over about the last tenth of the steps so far."""
    loss_weights: tuple[Rate, ...] = (1.0,)
    """The two factors on the terms of --loss_fn mse+vgg; 1 and 1 if not given. Any other loss accepts one value,
    which has no effect."""
    vgg_weights: Location | None = None
    """The Keras .h5 weights of VGG19 without its top, for --loss_fn mse+vgg. If not given, Keras downloads them."""
    conventions: Literal["thesis", "official"] = "thesis"
    """Whose initial weights, constants of Adam and momentum of batch norm to use. official also trains the last layer
    as if it gave VIL codes and not z-scores, as the official script does."""


class ValidationSettings(Settings):
    heading = "validation"

    validate_every: Count = 1000
    """Steps between validations. The last step is validated too."""
    num_validation: Count = 64
    """Validate on at most this many events."""
    best_by: Literal["mae", "csi", "last"] = "mae"
    """The validation score that picks the best checkpoint. csi is the mean over the six thresholds, and last uses the
    latest weights whatever they score."""


class TrainSettings(ValidationSettings, OptimizerSettings, ModelSettings, SamplingSettings, RunSettings):
    heading = "the run"

    logdir: Location = Field(default=None)  # type: ignore[assignment]
    """The run's folder; models/OPTIMIZATION_LOSS if not given. The same command on the same folder resumes."""
    encoder: Location | None = None
    """A run of `pretrain`, whose encoder the generator starts from."""
    model: Location | None = None
    """A run, or an official Keras 2 .h5 file, whose generator this run starts from."""
    steps_per_epoch: Count | None = None
    """The steps that --nepochs counts as one epoch; a pass over the training data if not given."""
    verbosity: Annotated[int, Field(ge=0, le=2)] = 2
    """0 hides the progress bar."""

    @classmethod
    def of(cls, config: PathLike | Sequence[PathLike] | None = None, **flags: Any) -> Self:
        """Build the settings from recipes and flags. A format 1 run in the default folder counts as if it was named."""
        settings = super().of(config, **flags)
        if format_1_settings(settings.logdir):
            return super().of(config, **flags | {"logdir": settings.logdir})
        return settings

    def last_step(self, steps_per_epoch: float) -> int:
        return super().last_step(self.steps_per_epoch or steps_per_epoch)

    def _unused(self) -> dict[str, str]:
        reasons = super()._unused()
        if not self.batch_norm:
            reasons["query_norm"] = "--batch_norm false"
        reasons |= dict.fromkeys(_UNUSED[self.optimization], f"--optimization {self.optimization}")
        if self.train_data:
            reasons |= dict.fromkeys(("sevir_catalog", "split_seed", "test_date", "max_missing"), "--train_data")
        if not self.adversarial:
            reasons["lambda_l1"] = reasons["discriminator"] = f"--loss_fn {self.loss_fn}"
        if self.loss_fn != "mse+vgg":
            reasons["vgg_weights"] = f"--loss_fn {self.loss_fn}"
        return reasons

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("loss_fn") == "mse+vgg":
            values = {"optimization": "joint", "loss_weights": (1.0, 1.0)} | values
        if values.get("train_data"):
            values = {"optimization": "joint"} | values
        named = {name for name in _NAMES_A_METHOD if values.get(name) is not None}
        if not named or values.get("optimization") == "ridge" or values.get("architecture") == "blending":
            values = read_yaml(SHIPPED["recommended"]) | values
            if values.get("architecture", "thesis") == "thesis":  # The presets of width name it too.
                values["architecture"] = "blending"
        values = _with_adapter_defaults(values)
        optimization, loss = (values.get(name, cls.model_fields[name].default) for name in ("optimization", "loss_fn"))
        return values | {"logdir": values.get("logdir") or f"models/{optimization}_{loss}".replace("+", "_")}

    @model_validator(mode="after")
    def _refuse_what_cannot_work(self) -> Self:
        checks = (self._flat_file_problems, self._network_problems, self._loss_problems, self._inner_loop_problems)
        if problems := [problem for check in checks for problem in check()]:
            raise UserError("\n".join(problems))
        return self

    def _flat_file_problems(self) -> Iterator[str]:
        if not self.train_data:
            return
        needs_events = (
            f"needs events, and the flat file {self.train_data} has only frames. Leave it out, or give --sevir_data."
        )
        if self.optimization != "joint":
            yield f"--optimization {self.optimization} {needs_events}"
        for name in ("last_radar", "storm_sampling", "split"):
            if self.is_changed(name):
                yield f"--{name} {str(getattr(self, name)).lower()} {needs_events}"
        if self.sevir_data:
            yield "--train_data takes the place of --sevir_data. Give one of them."

    def _network_problems(self) -> Iterator[str]:
        if self.encoder and self.model:
            yield "--encoder and --model both give initial weights. Give one of them."
        if self.encoder and self.optimization == "ridge":
            yield "--encoder fits the thesis's U-Net only. Give --optimization joint or maml, and no other recipe."
        elif self.encoder and (self.architecture != "thesis" or not self.batch_norm):
            yield "--encoder fits the thesis's U-Net only. Give --architecture thesis and --batch_norm true."
        if (self.optimization == "ridge") != (self.architecture == "blending"):
            yield (
                f"--optimization {self.optimization} cannot train --architecture {self.architecture}: ridge and "
                "blending go together. Leave one of the two flags out."
            )
        if self.optimization == "ridge" and (self.batch_norm or self.adversarial):
            yield "--optimization ridge has no batch norm and no discriminator. Give --optimization joint or maml."
        if self.optimization == "ridge" and self.conventions == "official":
            yield "--conventions official is for the U-Nets. Give --optimization joint."
        if self.architecture == "official" and not self.batch_norm:
            yield "--architecture official has batch norm. Leave --batch_norm out."
        if self.width % 2 and self.architecture == "thesis" and not self.model:
            yield f"--width {self.width} is odd, and the thesis's U-Net halves it. Give an even number."

    def _loss_problems(self) -> Iterator[str]:
        if self.loss_fn == "mse+vgg":
            if len(self.loss_weights) != 2:
                yield "--loss_fn mse+vgg needs a factor on each of its two terms. Give --loss_weights 1.0 1.0."
            if self.optimization != "joint":
                yield f"--optimization {self.optimization} cannot use --loss_fn mse+vgg. Give --optimization joint."
        elif len(self.loss_weights) != 1:
            yield f"--loss_weights has {len(self.loss_weights)} values for one loss. Give 1.0."
        if self.storm_sampling and not self.shuffle_buffer:
            yield "--storm_sampling draws events at random, and --shuffle_buffer 0 keeps their order. Leave one out."
        if self.adversarial and self.crop == 16:
            yield "--crop 16 is smaller than the discriminator's patches allow. Give 32 or more."
        for name in ("spectral_norm", "generator_updates", "adapt_discriminator"):
            if self.is_changed(name) and not self.adversarial:
                yield f"--{name} {str(getattr(self, name)).lower()} needs a discriminator. Give --loss_fn gan+mae."

    def _inner_loop_problems(self) -> Iterator[str]:
        for name in _OF_ADAPTED_WEIGHTS:
            if self.is_changed(name) and self.adapt_layers == "adapter":
                yield f"--{name} does not apply to --adapt_layers adapter. Leave one of the two flags out."
        if self.learn_inner_lr and (self.first_order or self.optimization != "maml"):
            yield "--learn_inner_lr needs second-order MAML. Give --optimization maml and --first_order false."
        if self.learn_inner_lr and self.inner_lr == 0:
            yield "--learn_inner_lr multiplies --inner_lr, which is 0. Give a rate above 0."
        if self.optimization == "reptile" and (self.adapt_layers != "all" or not self.adapt_discriminator):
            yield (
                "With --optimization reptile, what does not adapt never learns. Give --adapt_layers all and "
                "--adapt_discriminator true."
            )
        if self.optimization == "reptile" and self.inner_lr == 0:
            yield "--optimization reptile follows the inner steps, and --inner_lr is 0. Give a rate above 0."
