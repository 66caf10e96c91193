"""Building the trainer of a model that turns satellite frames into radar."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import keras

from sevir_tf.methods.objectives import DISCRIMINATOR, GENERATOR, Objective, Perceptual, Reconstruction
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.networks.layers import MOMENTUM
from sevir_tf.networks.vgg import VggFeatures
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.training import official
from sevir_tf.training.trainer import Trainer, kept_programs
from sevir_tf.translator import regime
from sevir_tf.translator.blending import prepare_outage
from sevir_tf.translator.preprocessing import Preprocessing


def build_trainer(settings: TrainSettings, config: ModelConfig, cluster: Cluster) -> Trainer:
    """Return a trainer with fresh weights, drawn from the seed, on the devices of `cluster`."""
    preprocessing = Preprocessing.of(config)
    joint = settings.optimization == "joint"
    flag = "batch_size" if joint else "meta_batch_size"
    per_device = cluster.per_replica(flag, getattr(settings, flag))
    compute = choose_compute(settings.precision, settings.xla, maml=settings.optimization == "maml", long_job=True)
    compute = dataclasses.replace(compute, second_order=regime.is_second_order(settings))
    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        objective: Objective
        prepare: Callable[[Any], Any]
        if settings.optimization == "ridge":
            objective = regime.build_blending(config, compute)
            prepare, betas = functools.partial(prepare_outage, config, settings.crop), (0.9, 0.99)
        else:
            objective = regime.build_objective(config, compute, preprocessing)
            prepare, betas = preprocessing.frames if joint else preprocessing.episode, (0.5, 0.999)
        shift, scale = config.z_scores["vil"]
        if settings.conventions == "official":
            official.initialise(objective.networks[GENERATOR], shift, scale)
            optimizers, momentum = official.build_optimizers(objective, settings.lr, scale), official.MOMENTUM
        else:
            optimizers = {name: keras.optimizers.Adam(settings.lr, *betas, epsilon=1e-8) for name in objective.networks}
            momentum = MOMENTUM
        if settings.loss_fn == "mse+vgg":
            assert isinstance(objective, Reconstruction)
            objective = Perceptual(objective, VggFeatures(settings.vgg_weights, shift, scale), settings.loss_weights)
        return Trainer(
            objective,
            regime.build_rule(config, preprocessing),
            optimizers,
            prepare,
            compute,
            cluster,
            batches_per_step=1 if joint else per_device,
            update_every={DISCRIMINATOR: settings.generator_updates},
            average=settings.average_weights,
            programs=kept_programs(cluster, settings, config, compute),
            momentum=momentum,
        )
