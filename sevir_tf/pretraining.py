"""Pretraining an encoder: puts the method, the trainer and the loop together."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.cluster import Cluster, joined
from sevir_tf.data.pairs import PairCorpus
from sevir_tf.hardware import choose_kernels
from sevir_tf.learning import contrastive, rules
from sevir_tf.learning.augmentation import AUGMENTATIONS, augment
from sevir_tf.learning.journal import open_journal
from sevir_tf.learning.loop import Loop
from sevir_tf.learning.sgd import CoupledSGD, WarmCosine
from sevir_tf.learning.trainer import Trainer
from sevir_tf.networks.kernels import Kernels
from sevir_tf.runs.encoder import EMBEDDER
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.units import Units


def pretrain(settings: PretrainSettings, corpus: PairCorpus) -> None:
    units = Units()
    with joined() as cluster:
        trainer = build_trainer(settings, corpus.steps_per_epoch, units, cluster)
        with open_journal("pretrain", settings, corpus.splits, corpus.simulated, cluster) as journal:
            loop = Loop(
                trainer,
                journal,
                cluster,
                settings,
                corpus.batches,
                constants=units.state(),
            )
            loop.run_until(settings.last_step(corpus.steps_per_epoch))


def build_trainer(settings: PretrainSettings, steps_per_epoch: float, units: Units, cluster: Cluster) -> Trainer:
    cluster.per_replica("batch_size", settings.batch_size)
    kernels = choose_kernels(settings.precision, settings.xla)
    rate = WarmCosine(settings.peak_rate, settings.warmup * steps_per_epoch, settings.decay_epochs * steps_per_epoch)
    keras.utils.set_random_seed(settings.seed)
    with cluster.strategy.scope():
        return Trainer(
            build_objective(settings, kernels),
            rules.joint,
            {EMBEDDER: CoupledSGD(rate, settings.weight_decay)},
            functools.partial(make_views, settings, units),
            dataclasses.replace(kernels, xla="nothing"),  # The loss reaches across devices; the networks are compiled.
            cluster,
        )


def build_objective(settings: PretrainSettings, kernels: Kernels) -> contrastive.Contrastive:
    if settings.method == "simclr":
        return contrastive.SimCLR(kernels, settings.width, settings.temperature)
    if settings.method == "simsiam":
        return contrastive.SimSiam(kernels, settings.width)
    return contrastive.MoCo(kernels, settings.width, settings.temperature, settings.moco_momentum)


def make_views(settings: PretrainSettings, units: Units, batch: Mapping[str, Any]) -> tf.Tensor:
    """From a batch of `PairCorpus` to (2N, H, W, 3) z-scored and augmented views."""
    return augment(units.inputs(batch["frames"]), batch["seed"], [n for n in AUGMENTATIONS if getattr(settings, n)])
