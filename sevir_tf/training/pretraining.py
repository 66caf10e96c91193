"""Building the trainer of an encoder that learns from satellite frames alone."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.data.channels import NORMALIZATIONS
from sevir_tf.methods import contrastive, rules
from sevir_tf.methods.augmentation import AUGMENTATIONS, augment
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.hardware import choose_compute
from sevir_tf.runs.encoder import EMBEDDER
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.training.sgd import CoupledSGD, WarmCosine
from sevir_tf.training.trainer import Trainer, kept_programs
from sevir_tf.translator.preprocessing import Preprocessing


def build_trainer(settings: PretrainSettings, steps_per_epoch: float, cluster: Cluster) -> Trainer:
    """Return a trainer with fresh weights, drawn from the seed, on the devices of `cluster`."""
    cluster.per_replica("batch_size", settings.batch_size)
    compute = choose_compute(settings.precision, settings.xla, long_job=True)
    rate = WarmCosine(settings.peak_rate, settings.warmup * steps_per_epoch, settings.decay_epochs * steps_per_epoch)
    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        return Trainer(
            build_objective(settings, compute),
            rules.joint,
            {EMBEDDER: CoupledSGD(rate, settings.weight_decay)},
            functools.partial(make_views, settings, Preprocessing(NORMALIZATIONS[settings.normalization])),
            dataclasses.replace(compute, xla="nothing"),  # The loss reaches across devices; the networks are compiled.
            cluster,
            programs=kept_programs(cluster, settings, steps_per_epoch, compute),
        )


def build_objective(settings: PretrainSettings, compute: ComputeOptions) -> contrastive.Contrastive:
    """Return the networks and the loss of the contrastive method that `settings` name."""
    if settings.method == "simclr":
        return contrastive.SimCLR(compute, settings.width, settings.temperature)
    if settings.method == "simsiam":
        return contrastive.SimSiam(compute, settings.width)
    return contrastive.MoCo(compute, settings.width, settings.temperature, settings.moco_momentum)


def make_views(settings: PretrainSettings, preprocessing: Preprocessing, batch: Mapping[str, Any]) -> tf.Tensor:
    """Turn a batch of `PairDataset` into (2N, H, W, 3) z-scored and augmented views."""
    chosen = [name for name in AUGMENTATIONS if getattr(settings, name)]
    return augment(preprocessing.inputs(batch["frames"]), batch["seed"], chosen)
