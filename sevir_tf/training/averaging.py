"""An average of recent weights, which is steadier than the last ones at a high learning rate."""

from collections.abc import Mapping

import keras
import tensorflow as tf

_RECENCY = 9.0


class WeightAverage:
    """Polynomial-decay averaging.

    Its memory is about a tenth of the steps so far, so it needs no tuning to a run's length and a run can be extended.
    """

    def __init__(self, followed: Mapping[str, keras.Variable]) -> None:
        self._followed = followed
        self.variables = {name: keras.Variable(each.numpy(), trainable=False) for name, each in followed.items()}

    def update(self, steps_taken: keras.Variable) -> None:
        """Move the averages towards the current weights, after the optimiser's step number `steps_taken`."""
        share = _RECENCY / (tf.cast(steps_taken, tf.float32) + _RECENCY - 1)
        for name, average in self.variables.items():
            average.assign((1 - share) * average + share * self._followed[name])
