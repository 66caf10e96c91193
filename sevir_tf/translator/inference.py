"""Adapting and predicting as pure graph functions, shared by the Python API and the SavedModel.

Frames reach an `Inference` as float32 tensors in stored units that have passed the gate, which pads them to whole
tiling steps. Only `vil` may be uint8. Beside the images they hold `minutes`, of the shape (frames,), counted from the
last support frame that the user gave. It is NaN for a query frame whose time is not known.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.runs.checkpoints import State
from sevir_tf.translator.preprocessing import Stored

_PIXELS_AT_ONCE = 4_000_000
"""Large frames are predicted in smaller batches, of at most this many infrared pixels."""

Parameters = Any
"""A nest of tensors: the weights, and all that adapting changes or remembers."""


class Inference(ABC):
    """One family of models. Its methods run eagerly in Python, so each traces its heavy part with `graph`."""

    network: keras.Model
    """The generator, whose arrays a checkpoint names "generator/LAYER/PART"."""
    takes_any_size = False
    """Whether one graph serves frames of every size. If not, an export takes SEVIR's size alone."""

    @abstractmethod
    def parameters(self, state: State) -> Parameters:
        """Return the parameters of the trained model, which has adapted to nothing."""

    @abstractmethod
    def adapt(self, parameters: Parameters, support: Stored) -> Parameters:
        """Return parameters of the same structure, adapted to one or more frames in order of time that have radar."""

    @abstractmethod
    def predict(self, parameters: Parameters, frames: Stored) -> tf.Tensor:
        """Return VIL codes, not yet clipped. Each frame's depend on that frame and `parameters` alone."""


def graph(function: Callable[..., Any]) -> Any:
    """Trace `function` once for each shape of its inputs, since fixed shapes run faster."""
    return tf.function(function, autograph=False)


def frames_at_once(infrared_size: Any, most: int) -> tf.Tensor:
    """Return how many frames of this (2,) height and width to predict in one batch."""
    return tf.clip_by_value(_PIXELS_AT_ONCE // tf.reduce_prod(infrared_size), 1, most)


def consecutive_minutes(count: tf.Tensor | int) -> tf.Tensor:
    """Return the `minutes` of support frames that came without times, and so count as consecutive."""
    return tf.cast(tf.range(1 - count, 1), tf.float32) * (FRAME_SECONDS / 60)
