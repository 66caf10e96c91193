"""The base of every network: a Keras model that can also be run on weights other than its own."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.errors import UserError
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.layers import MOMENTUM

Tensors = dict[str, tf.Tensor]
"""Values by "layer/part", such as "down1a/kernel"."""


class Network(keras.Model):
    """A Keras model whose variables exist as soon as it is constructed.

    Args:
        input_channels: The number of channels of the input images.
        compute: Options for speed, which are not saved with the model. They may also set its precision.
        **kwargs: Those of any Keras model, such as `name` and `dtype`.
    """

    def __init__(self, input_channels: int, compute: ComputeOptions | None = None, **kwargs: Any) -> None:
        if compute:
            kwargs.setdefault("dtype", compute.precision)
        super().__init__(autocast=False, **kwargs)
        self.input_channels = input_channels
        self.compute = dataclasses.replace(compute or ComputeOptions(), precision=self.dtype_policy.name)
        self.extras: list[keras.layers.Layer] = []
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"input_channels": self.input_channels}

    def symbolic_inputs(self, height: int | None = None, width: int | None = None) -> Any:
        """Return the `keras.Input`, or the list of them, that the network takes for images of this size."""
        return keras.Input((height, width, self.input_channels), name="images")

    def summary(self, *args: Any, **kwargs: Any) -> None:
        """Print the layers with their shapes and connections, which Keras knows only for a functional model."""
        inputs = self.symbolic_inputs()
        keras.Model(inputs, self.call(inputs), name=self.name).summary(*args, **kwargs)

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """Export as any Keras model. Unless an `input_signature` is given, the export takes images of any size."""
        kwargs.setdefault("input_signature", [self.symbolic_inputs()])
        super().export(filepath, *args, **kwargs)

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return the trainable variables by "layer/part", as checkpoints name them."""
        return by_name(self.trainable_variables)

    def named_statistics(self) -> dict[str, keras.Variable]:
        """Return the moving mean and variance of each batch norm, by "layer/part"."""
        return by_name(self.non_trainable_variables)

    def add_extra_weight(self, name: str, shape: tuple[int, ...] = ()) -> None:
        """Add a weight called "layer/part", at zero, that is trained and stored with the network but not used by it."""
        layer, part = name.split("/")
        holder = keras.layers.Layer(name=layer, dtype=self.dtype_policy)
        holder.add_weight(shape, "zeros", name=part, autocast=False)
        self.extras.append(holder)

    def apply(self, weights: Tensors, inputs: Any, statistics: Tensors | None = None) -> tuple[Any, Tensors]:
        """Run the network as a pure function, which neither reads nor changes its variables.

        Args:
            weights: A tensor for each name of `named_weights`.
            inputs: What the network is called with.
            statistics: A tensor for each name of `named_statistics`. Without them, batch norm uses the batch's own.

        Returns:
            The output, and the statistics that were used. Gradients flow through both.
        """
        ordered, own = [weights[name] for name in self.named_weights()], self.named_statistics()
        if statistics is not None:
            outputs, _ = self.stateless_call(ordered, [statistics[name] for name in own], inputs, training=False)
            return outputs, {name: statistics[name] for name in own}
        # Moving averages that start at zero end as a known share of the batch's statistics.
        zeros = [tf.zeros(variable.shape, variable.dtype) for variable in own.values()]
        outputs, averages = self.stateless_call(ordered, zeros, inputs, training=True)
        return outputs, {name: average / (1 - MOMENTUM) for name, average in zip(own, averages, strict=True)}


def read(variables: Mapping[str, keras.Variable]) -> Tensors:
    """Return the variables' current values."""
    return {name: tf.convert_to_tensor(variable.value) for name, variable in variables.items()}


def restore(variables: Mapping[str, keras.Variable], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Assign every variable the array of its name. If any array is absent or does not fit, nothing is assigned."""
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            found = f"has the shape {arrays[name].shape}" if name in arrays else "is absent"
            raise UserError(
                f"The stored weights do not fit the settings: {name} {found}, and must be {tuple(variable.shape)}. "
                "Use the settings that they were trained with."
            )
    for name, variable in variables.items():
        variable.assign(arrays[name])


def by_name(variables: list[keras.Variable]) -> dict[str, keras.Variable]:
    """Return the variables by "layer/part"."""
    return {"/".join(variable.path.split("/")[-2:]): variable for variable in variables}
