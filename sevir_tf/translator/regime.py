"""From a model's settings to the networks, objective, inner loop and rule that they describe."""

from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.methods import objectives, rules
from sevir_tf.methods.adaptation import RATE, InnerLoop
from sevir_tf.methods.adapter import META_WEIGHTS, Adapter, AdapterMaml
from sevir_tf.methods.blending import Blending
from sevir_tf.methods.ridge import RADAR_UNIT
from sevir_tf.networks import NETWORKS, BlendingNetwork, Network, OfficialPatchGAN, PatchGAN
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.settings.model import ModelSettings
from sevir_tf.translator.preprocessing import Preprocessing

_CSI_SOFTNESS = 6.0
"""The width, in VIL codes, of the sigmoid that stands for each threshold in the smooth CSI."""
_LEVEL_SPACING = 33.0
"""The VIL codes from one of the adapter's levels of intensity to the next."""
_BLENDING_CSI_SOFTNESS, _BLENDING_CSI_SMOOTHING = 4.0, (50, 100)
"""An episode's crops hold few heavy pixels, and a sharper step keeps the area of the cores right."""
_BLENDING_GRADIENT_NORM = 3.0


def build_blending(settings: ModelSettings, compute: ComputeOptions) -> Blending:
    """Return the recommended model, with fresh weights."""
    loss: objectives.PixelLoss = objectives.WithFloor(_pixel_error(settings))
    if settings.csi_weight:
        softness = _BLENDING_CSI_SOFTNESS / RADAR_UNIT
        thresholds = _thresholds(0, RADAR_UNIT)
        loss = objectives.WithSmoothCsi(loss, settings.csi_weight, thresholds, softness, _BLENDING_CSI_SMOOTHING)
    return Blending(BlendingNetwork(settings.width, compute=compute), loss)


def build_objective(
    settings: ModelSettings, compute: ComputeOptions, preprocessing: Preprocessing
) -> objectives.Objective:
    """Return the thesis's networks, with fresh weights, and their losses."""
    options = {} if settings.batch_norm else {"batch_norm": False}  # The official U-Net always has batch norm.
    generator = NETWORKS[settings.architecture](
        width=settings.width, input_channels=preprocessing.input_channels, compute=compute, **options
    )
    adapter = build_adapter(settings, preprocessing)
    if not settings.batch_norm:
        # This bias is the lowest that the output can be at first, and would take hundreds of steps to reach clear air.
        generator.named_weights()["head/bias"].assign([adapter.floor])
    if settings.adapt_layers == "adapter":
        for name, shape in META_WEIGHTS.items():
            generator.add_extra_weight(name, shape)
    objective: objectives.Objective
    if settings.adversarial:
        objective = _adversarial(generator, settings, compute, preprocessing)
    else:
        objective = objectives.Reconstruction(generator, _pixel_loss(settings, preprocessing))
    if settings.learn_inner_lr:
        inner = build_inner_loop(settings)
        for name, network in objective.networks.items():
            for layer in sorted({part.split("/")[0] for part in network.named_weights() if inner.adapts(name, part)}):
                network.add_extra_weight(f"{layer}/{RATE}")
    return objective


def build_adapter(settings: ModelSettings, preprocessing: Preprocessing) -> Adapter:
    """Return the inner loop of a model whose `adapt_layers` is "adapter"."""
    shift, scale = preprocessing.z_scores["vil"]
    return Adapter(-shift / scale, _LEVEL_SPACING / scale, settings.inner_steps, settings.inner_lr)


def build_inner_loop(settings: ModelSettings) -> InnerLoop:
    """Return the inner loop of a model that adapts the weights of its networks."""
    assert settings.adapt_layers != "adapter"
    return InnerLoop(settings.inner_steps, settings.inner_lr, settings.adapt_layers, settings.adapt_discriminator)


def build_rule(settings: ModelSettings, preprocessing: Preprocessing) -> rules.Rule:
    """Return the rule that turns an objective into outer gradients."""
    if settings.optimization == "ridge":
        return rules.Clipped(_BLENDING_GRADIENT_NORM)
    if settings.optimization == "joint":
        return rules.joint
    if settings.adapt_layers == "adapter":
        return AdapterMaml(build_adapter(settings, preprocessing), settings.first_order)
    inner = build_inner_loop(settings)
    if settings.optimization == "maml":
        return rules.Maml(inner, settings.first_order, support_norm=settings.query_norm == "support")
    return rules.Reptile(inner)


def _adversarial(
    generator: Network, settings: ModelSettings, compute: ComputeOptions, preprocessing: Preprocessing
) -> objectives.Adversarial:
    width = settings.discriminator_width or 2 * settings.width
    options = width, preprocessing.input_channels, settings.spectral_norm
    losses = settings.lambda_l1, _pixel_loss(settings, preprocessing)
    if settings.discriminator == "thesis":
        return objectives.Adversarial(generator, PatchGAN(*options, compute=compute), *losses)
    discriminator = OfficialPatchGAN(*options, preprocessing.z_scores, compute=compute)
    return objectives.Adversarial(generator, discriminator, *losses, discriminator_weight=1.0)


def is_second_order(settings: ModelSettings) -> bool:
    """Return whether the rule differentiates through a gradient, or through the support frames' batch statistics."""
    return settings.optimization == "maml" and (not settings.first_order or settings.adapt_layers == "adapter")


def _pixel_loss(settings: ModelSettings, preprocessing: Preprocessing) -> objectives.PixelLoss:
    loss = _pixel_error(settings)
    if not settings.csi_weight:
        return loss
    shift, scale = preprocessing.z_scores["vil"]
    return objectives.WithSmoothCsi(loss, settings.csi_weight, _thresholds(shift, scale), _CSI_SOFTNESS / scale)


def _pixel_error(settings: ModelSettings) -> objectives.PixelLoss:
    return objectives.mean_squared_error if settings.loss_fn in ("mse", "mse+vgg") else objectives.mean_absolute_error


def _thresholds(shift: float, scale: float) -> list[float]:
    # Half a code below each threshold, so that rounding cannot put a pixel on the wrong side.
    return [(threshold - 0.5 - shift) / scale for threshold in THRESHOLDS]
