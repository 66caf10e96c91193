"""Pretraining's optimiser and its learning rate."""

import math
from dataclasses import dataclass

import keras
import tensorflow as tf


@dataclass
class WarmCosine(keras.optimizers.schedules.LearningRateSchedule):
    """A linear rise to `peak`, then a cosine that reaches zero at `decay_steps` and starts again from `peak`."""

    peak: float
    warmup_steps: float
    decay_steps: float

    def __call__(self, steps_taken: tf.Tensor) -> tf.Tensor:
        taken = tf.cast(steps_taken, tf.float32)
        rise = tf.minimum((taken + 1) / max(self.warmup_steps, 1), 1)
        fall = tf.nn.relu(taken - self.warmup_steps) / (self.decay_steps - self.warmup_steps) % 1
        return self.peak * rise * (1 + tf.cos(math.pi * fall)) / 2


class CoupledSGD(keras.optimizers.SGD):
    """PyTorch's SGD, which the thesis's rates were chosen for.

    Keras's decays the weights apart from the momentum, and keeps past learning rates in its velocity.
    """

    def __init__(self, learning_rate: WarmCosine, weight_decay: float) -> None:
        super().__init__(learning_rate, momentum=0.9)
        self.coupled_decay = weight_decay

    def update_step(self, gradient: tf.Tensor, variable: keras.Variable, learning_rate: tf.Tensor) -> None:
        stored = self.momentums[self._get_variable_index(variable)]
        velocity = self.momentum * stored + gradient + self.coupled_decay * variable
        self.assign(stored, velocity)
        self.assign_sub(variable, learning_rate * velocity)
