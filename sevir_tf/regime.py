"""From training settings to the networks, objective, inner loop and rule that they describe."""

from sevir_tf.learning import objectives, rules
from sevir_tf.learning.adaptation import RATE, InnerLoop
from sevir_tf.networks.kernels import Kernels
from sevir_tf.networks.patchgan import PatchGAN
from sevir_tf.networks.unet import UNet
from sevir_tf.settings.training import TrainSettings


def build_objective(settings: TrainSettings, kernels: Kernels) -> objectives.Objective:
    generator = UNet(kernels, settings.width)
    objective: objectives.Objective
    if settings.adversarial:
        width = settings.discriminator_width or 2 * settings.width
        discriminator = PatchGAN(kernels, width, spectral=settings.spectral_norm)
        objective = objectives.Adversarial(generator, discriminator, settings.lambda_l1)
    else:
        losses = {"mae": objectives.mean_absolute_error, "mse": objectives.mean_squared_error}
        objective = objectives.Reconstruction(generator, losses[settings.loss_fn])
    if settings.learn_inner_lr:
        inner = build_inner_loop(settings)
        for name, network in objective.networks.items():
            for layer in sorted({part.split("/")[0] for part in network.named_weights() if inner.adapts(name, part)}):
                network.add_scalar(f"{layer}/{RATE}")
    return objective


def build_inner_loop(settings: TrainSettings) -> InnerLoop:
    return InnerLoop(settings.inner_steps, settings.inner_lr, settings.adapt_layers, settings.adapt_discriminator)


def build_rule(settings: TrainSettings) -> rules.Rule:
    inner = build_inner_loop(settings)
    if settings.optimization == "maml":
        return rules.Maml(inner, settings.first_order, support_norm=settings.query_norm == "support")
    return rules.Reptile(inner) if settings.optimization == "reptile" else rules.joint
