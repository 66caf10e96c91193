"""What `--conventions official` changes: the defaults of Keras that the official script trains with.

That script's network gives VIL codes, and ours give z-scores. Adam's steps have the same size in any unit, so that
choice changes the training. The last layer here starts and moves as it would in VIL codes, and is stored in z-scores.
"""

import math
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.methods.objectives import DISCRIMINATOR, GENERATOR, Objective
from sevir_tf.networks.network import Network

MOMENTUM = 0.99
"""The share of a batch norm's moving averages that each step keeps."""
_EPSILON = 1e-7


def initialise(generator: Network, shift: float, scale: float) -> None:
    """Draw the kernels by Glorot's rule, and start the output near 0 VIL codes. `shift` and `scale` z-score VIL."""
    weights = generator.named_weights()
    kernels = {name: variable for name, variable in weights.items() if name.endswith("/kernel")}
    for name, kernel in kernels.items():
        size, _, inputs, outputs = kernel.shape
        if size == 1 and name != "head/kernel":  # A 2x2 transposed convolution, stored with four times the outputs.
            size, outputs = 2, outputs // 4
        limit = math.sqrt(6 / (size**2 * (inputs + outputs)))
        kernel.assign(keras.initializers.RandomUniform(-limit, limit)(kernel.shape))
    weights["head/kernel"].assign(weights["head/kernel"] / scale)
    weights["head/bias"].assign([-shift / scale])


def build_optimizers(objective: Objective, rate: float, scale: float) -> dict[str, keras.optimizers.Adam]:
    """Return an optimiser for each network. `scale` is the number of VIL codes in a z-score."""
    beta_1 = 0.5 if DISCRIMINATOR in objective.networks else 0.9
    options = {"learning_rate": rate, "beta_1": beta_1, "epsilon": _EPSILON}
    return {
        name: AdamInCodes(scale, **options) if name == GENERATOR else keras.optimizers.Adam(**options)
        for name in objective.networks
    }


class AdamInCodes(keras.optimizers.Adam):
    """Moves the weights of the head as Adam would move `scale` times those weights."""

    def __init__(self, scale: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._scale = scale

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        if variable.name.startswith("head/"):
            gradient, learning_rate = gradient / self._scale, learning_rate / self._scale
        super().update_step(gradient, variable, learning_rate)
