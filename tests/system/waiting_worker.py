"""Run by test_cluster.py as a worker. After some steps, the first worker waits for a second that is stuck."""

import itertools
import json
import signal
import sys
from types import SimpleNamespace
from unittest import mock

from sevir_tf.system.console import exit_status
from sevir_tf.system.startup import start_tensorflow


def build_trainer(cluster):
    """The loss is one weight times the batch."""
    import keras

    from sevir_tf.methods import objectives, rules
    from sevir_tf.networks.compute import ComputeOptions
    from sevir_tf.training.trainer import Trainer

    class Product(objectives.Objective):
        def __init__(self):
            weights = {"factor": keras.Variable(1.0)}
            self.networks = {"only": SimpleNamespace(named_weights=lambda: weights, named_statistics=dict)}

        def __call__(self, weights, batch, statistics):
            return objectives.Outcome({"only": weights["only"]["factor"] * batch}, {}, {})

    with cluster.strategy.scope():
        optimizers = {"only": keras.optimizers.SGD(0.5)}
        return Trainer(Product(), rules.joint, optimizers, lambda batch: batch, ComputeOptions(), cluster)


def work():
    start_tensorflow()
    import tensorflow as tf
    from tensorflow.python.framework import func_graph

    from sevir_tf.system.cluster import joined

    with joined() as cluster:
        trainer, worker = build_trainer(cluster), cluster.share.worker
        batches = itertools.repeat(tf.constant(1.0 + 2 * worker))
        report = []
        for step in (1, 2, 3):
            with mock.patch.object(
                func_graph, "func_graph_from_py_func", wraps=func_graph.func_graph_from_py_func
            ) as spy:
                report.append([trainer.step(step, batches)["loss"], cluster.gather(f"{worker}" * step), spy.called])
        print(json.dumps(report), flush=True)
        if not cluster.is_chief:
            signal.pause()
        cluster.gather(None)


if __name__ == "__main__":
    sys.exit(exit_status("worker", work))
