"""The base of every network: a Keras model that can also be run on weights other than its own."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.errors import UserError
from sevir_tf.networks.kernels import ComputeOptions

Tensors = dict[str, tf.Tensor]
"""Values by "layer/part", such as "down1a/kernel"."""


class Network(keras.Model):
    """Layers create their variables at once, so a network is ready when it is constructed."""

    def __init__(self, compute: ComputeOptions, name: str) -> None:
        super().__init__(name=name, dtype=compute.precision, autocast=False)
        self.compute = compute
        self.scalars: list[keras.layers.Layer] = []
        self.built = True

    def named_weights(self) -> dict[str, keras.Variable]:
        return _by_name(self.trainable_variables)

    def named_statistics(self) -> dict[str, keras.Variable]:
        """The moving mean and variance of each batch norm."""
        return _by_name(self.non_trainable_variables)

    def add_scalar(self, name: str) -> None:
        """Add a weight called "layer/part", at zero, that is trained and stored with the network but not used by it."""
        layer, part = name.split("/")
        holder = keras.layers.Layer(name=layer, dtype=self.dtype_policy)
        holder.add_weight((), "zeros", name=part, autocast=False)
        self.scalars.append(holder)

    def apply(self, weights: Tensors, inputs: Any, statistics: Tensors | None = None) -> tuple[Any, Tensors]:
        """Run as a pure function: normalise with `statistics`, or else with the batch's own.

        Returns the output and the statistics that were used. Gradients flow through both.
        """
        own = self.named_statistics()
        outputs, used = self.stateless_call(
            [weights[name] for name in self.named_weights()],
            [tf.zeros(own[name].shape, own[name].dtype) if statistics is None else statistics[name] for name in own],
            inputs,
            training=statistics is None,
        )
        return outputs, dict(zip(own, used, strict=True))


def read(variables: Mapping[str, keras.Variable]) -> Tensors:
    return {name: tf.convert_to_tensor(variable.value) for name, variable in variables.items()}


def restore(variables: Mapping[str, keras.Variable], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Assign every variable the array of its name, or none of them."""
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            found = f"has the shape {arrays[name].shape}" if name in arrays else "is absent"
            raise UserError(
                f"The stored weights do not fit the settings: {name} {found}, and must be {tuple(variable.shape)}. "
                "Use the settings that they were trained with."
            )
    for name, variable in variables.items():
        variable.assign(arrays[name])


def _by_name(variables: list[keras.Variable]) -> dict[str, keras.Variable]:
    return {"/".join(variable.path.split("/")[-2:]): variable for variable in variables}
