"""Run by test_devices.py in a process of its own, since devices are fixed once TensorFlow starts."""

import sys

import numpy as np
import tensorflow as tf

from sevir_tf.data.pipeline import as_tensors
from sevir_tf.methods.contrastive import diagnose, info_nce, nt_xent
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.cluster import joined
from sevir_tf.training.pairs import PairDataset
from sevir_tf.training.pretraining import build_trainer


def measure(weights, views):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(weights)
        embeddings = views @ weights
        losses = [nt_xent(embeddings, 0.5), info_nce(embeddings, views, 0.5)]
    return [losses, [tape.gradient(loss, weights) for loss in losses], diagnose(embeddings)]


def compare_with_one_device(cluster):
    random = np.random.default_rng(0)
    sides = (random.normal(size=(8, 4)) + 0.5 * random.normal(size=(2, 8, 4))).astype("float32")
    weights = tf.constant(random.normal(size=(4, 4)), tf.float32)
    halves = cluster.spread([tf.constant(half.reshape(-1, 4)) for half in np.split(sides, 2, axis=1)])
    run = tf.function(lambda halves: cluster.strategy.run(measure, (weights, halves)), autograph=False)
    first, second = map(tf.nest.flatten, cluster.local(run(halves)))
    whole = tf.nest.flatten(measure(weights, tf.constant(sides.reshape(-1, 4))))
    for on_first, on_second, expected in zip(first, second, whole, strict=True):
        np.testing.assert_allclose((on_first + on_second) / 2, expected, atol=1e-5)


def count_the_candidates_of_a_compiled_step(cluster, archive):
    # At this temperature all logits are 0, so the loss is the logarithm of the number of candidates.
    values = {"batch_size": 4, "temperature": 1e6, "width": 2, "crop": 16, "precision": "float32", "xla": True}
    settings = PretrainSettings.parse(values | {"sevir_data": archive})
    dataset = PairDataset(settings)
    trainer = build_trainer(settings, dataset.steps_per_epoch, cluster)
    logs = trainer.step(1, as_tensors(dataset.batches(0, cluster.share, len(cluster.devices))))
    np.testing.assert_allclose(np.exp(logs["loss"]), 2 * 4 - 1, rtol=1e-4)


if __name__ == "__main__":
    (processor,) = tf.config.list_physical_devices("CPU")
    tf.config.set_visible_devices([], "GPU")
    tf.config.set_logical_device_configuration(processor, [tf.config.LogicalDeviceConfiguration()] * 2)
    with joined() as cluster:
        assert cluster.replicas == 2
        compare_with_one_device(cluster)
        count_the_candidates_of_a_compiled_step(cluster, sys.argv[1])
