"""Compute options: the precision of a network, and what XLA compiles. They change its speed and rounding only."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import tensorflow as tf


@dataclass(frozen=True)
class ComputeOptions:
    """How a network computes. The defaults use only ordinary TensorFlow operations, which can be exported."""

    precision: str = "float32"
    """The name of a Keras dtype policy."""
    xla: Literal["nothing", "layers", "step"] = "nothing"
    """What XLA compiles: nothing, each large layer between the convolutions, or the caller's whole step."""
    fuse_from: int = 200_000
    """The number of values from which a layer repays the time to compile or rearrange it."""
    second_order: bool = True
    """False allows a faster batch norm, for callers that differentiate at most once and never by batch statistics."""
    replaces_onednn: bool = False
    """Whether to compile more kernels of our own, for a CPU on which TensorFlow has no oneDNN. That takes some 15 s."""

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return the pure `function` compiled by XLA if whole steps are compiled, and otherwise unchanged."""
        return tf.function(function, jit_compile=True, autograph=False) if self.xla == "step" else function

    def worth_tuning(self, shape: tf.TensorShape) -> bool:
        """Say whether an array of this shape is large enough for a form that takes longer to trace and compile."""
        size = shape.num_elements()
        return self.xla == "layers" and size is not None and size >= self.fuse_from
