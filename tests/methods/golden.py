"""The tiny episode of golden.npz, whose gradients an independent PyTorch implementation computed."""

import functools
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sevir_tf.methods.batches import Episode, Frames
from sevir_tf.settings.training import TrainSettings
from sevir_tf.translator import regime
from sevir_tf.translator.preprocessing import Preprocessing

CASES = {
    "joint": {"optimization": "joint"},
    "maml": {"query_norm": "query"},
    "maml_first_order": {"query_norm": "query", "first_order": True},
    "maml_support_norm": {},
    "maml_support_norm_2_steps": {"inner_steps": 2},
}
LOSSES = {"reconstruction": "mae", "adversarial": "gan+mae"}


@functools.cache
def golden():
    with np.load(Path(__file__).parent / "golden.npz") as file:
        return dict(file)


class Problem:
    """The product's objective and rule for some settings, with the file's weights and frames."""

    def __init__(self, compute, **settings):
        tiny = {"width": 2, "discriminator_width": 2, "inner_lr": 0.05, "lambda_l1": 2, "adapt_layers": "all"}
        self.settings, self.compute = TrainSettings.parse(tiny | settings), compute
        keras.utils.set_random_seed(0)
        self.objective = regime.build_objective(self.settings, compute, Preprocessing())
        self.rule = regime.build_rule(self.settings, Preprocessing())
        self.dtype = "float64" if compute.precision == "float64" else "float32"
        stored = golden() if self.settings.architecture == "thesis" else {}
        self.weights = {
            network: {
                name: tf.constant(stored.get(f"weights/{network}/{name}", value.numpy()), self.dtype)
                for name, value in weights.items()
            }
            for network, weights in self.objective.weights().items()
        }
        self.episode = Episode(self.frames(slice(3)), self.frames(slice(3, 5)))
        self.batch = self.frames(slice(5)) if self.settings.optimization == "joint" else self.episode

    def frames(self, rows):
        inputs, targets = (tf.constant(golden()[name][rows], self.dtype) for name in ("inputs", "targets"))
        return Frames(inputs, targets, tf.ones_like(targets))

    def update(self, weights=None, scale=1.0):
        return self.rule(self.objective, weights or self.weights, self.batch, scale)

    def compiled_update(self):
        """As the trainer runs it: in a graph, and under XLA if the compute options say so."""
        step = self.compute.compile(lambda weights, batch: self.rule(self.objective, weights, batch))
        return tf.function(step, autograph=False)(self.weights, self.batch)


def flat(tensors):
    return np.concatenate([np.ravel(part) for part in tf.nest.flatten(tensors)]).astype("float64")


def relative_error(actual, expected):
    return np.linalg.norm(flat(actual) - flat(expected)) / np.linalg.norm(flat(expected))
