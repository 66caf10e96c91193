"""The settings that describe a model, and the config that is stored with its weights."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field

from sevir_tf.settings.base import Count, Settings, Width
from sevir_tf.system.console import counted

ZScores = Mapping[str, tuple[float, float]]


class NetworkSettings(Settings):
    heading = "network"

    architecture: Literal["thesis", "official", "blending"] = "thesis"
    """The generator: the thesis's U-Net, that of the official baselines, or that of --optimization ridge."""
    width: Annotated[int, Field(ge=1, le=256)] = 32
    """Channels of the generator's first block."""
    batch_norm: bool = True
    """false gives the thesis's U-Net biases instead, so that what it learns on crops carries over to whole frames."""
    last_radar: bool = False
    """Give the network the latest support radar, moved along with the storm. It still works without."""


class LossSettings(Settings):
    """The settings of the loss. They are stored with the model, which minimises the same loss when it adapts."""

    heading = "loss"

    loss_fn: Literal["mae", "mse", "mse+vgg", "gan+mae"] = "mae"
    """mae and mse are pixel errors. mse+vgg adds the error in VGG19's features, in joint training only. gan+mae is a
    PatchGAN's verdict plus --lambda_l1 times the mean absolute error."""
    csi_weight: Annotated[float, Field(ge=0)] = 0.0
    """Add this many times (1 - CSI), made smooth and averaged over the six thresholds, to the pixel error."""
    lambda_l1: Annotated[float, Field(ge=0)] = 100.0
    """The weight of the mean absolute error, in z-scores, beside the adversarial loss."""
    discriminator: Literal["thesis", "official"] = "thesis"
    """The thesis's PatchGAN, or that of the official baselines, which sees stored units and not z-scores."""
    discriminator_width: Width | None = None
    """Channels of the discriminator's first layer; twice --width if not given."""
    spectral_norm: bool = False
    """Divide each of the discriminator's kernels by its largest singular value."""

    @property
    def adversarial(self) -> bool:
        return self.loss_fn == "gan+mae"


class AdaptationSettings(Settings):
    heading = "adapting to a storm"

    optimization: Literal["ridge", "joint", "maml", "reptile"] = "maml"
    """ridge is the recommended model, which meta-learns through a least-squares fit to each event. joint trains on
    shuffled frames, and maml and reptile learn weights that adapt by gradient steps. Without this flag it is ridge,
    unless another flag belongs to the others: then it is maml, or joint on a flat file."""
    n_support: Count = 10
    """The frames of an episode that have radar to adapt on."""
    n_query: Count = 10
    """The frames after those, whose radar is to be predicted."""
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
    adapt_layers: Literal["adapter", "all", "decoder", "head"] = "all"
    """What adapts: a small adapter that shifts and scales the prediction, or this part of the generator. With
    --optimization maml it is adapter, which changes the defaults of other flags to --batch_norm false --csi_weight 1
    --inner_lr 1 --inner_steps 3 --lr 1e-3 --average_weights true --best_by csi."""
    adapt_discriminator: bool = True
    """Whether the discriminator adapts too."""


class ModelSettings(AdaptationSettings, LossSettings, NetworkSettings):
    """The flags of `train` that describe the model, as opposed to its data and its run."""

    @property
    def system(self) -> Literal["adapted", "zero_shot"]:
        """The use that the model is trained for."""
        return "zero_shot" if self.optimization == "joint" and not self.last_radar else "adapted"


class ModelConfig(ModelSettings):
    """All that is needed, beside the weights, to build a model and to adapt it. Every checkpoint holds it as JSON."""

    z_scores: ZScores
    """The (shift, scale) that normalises each image type."""
    motion: Literal["none", "cloud_shift", "lucas_kanade"]
    """How the last radar is moved. What a name computes never changes; a better method gets a new name."""

    @classmethod
    def for_training(cls, settings: ModelSettings, z_scores: ZScores) -> Self:
        """Return the config of the model that `settings` train."""
        values = settings.model_dump(include=set(ModelSettings.model_fields))
        motion = "lucas_kanade" if settings.optimization == "ridge" else "cloud_shift"
        return cls.parse(values | {"z_scores": z_scores, "motion": motion if settings.last_radar else "none"})

    def describe_adaptation(self) -> str:
        """Say what the model does with support frames, in a phrase that follows "The model"."""
        if self.optimization == "ridge":
            fit = "fits its satellite estimate to the support frames by ridge regression"
            return (
                f"{fit}, and blends it with the latest radar, moved along with the echoes" if self.last_radar else fit
            )
        parts = []
        if self.last_radar:
            parts.append("sees the last radar frame, moved along with the clouds")
        if self.inner_lr:
            steps = counted(self.inner_steps, "gradient step")
            if self.adapt_layers == "adapter":
                steps += " of an adapter, which shifts and scales its prediction,"
            parts.append(f"takes {steps} on the support frames at an inner rate of {self.inner_lr:g}")
        if self.optimization != "joint" and self.batch_norm and self.query_norm == "support":
            parts.append("normalises with the support frames' statistics")
        return ", and ".join(parts) or "does not change, since its inner rate is 0"
