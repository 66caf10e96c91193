"""Compiling one layer, and each of its derivatives, into an XLA kernel inside an ordinary graph.

On a CPU, oneDNN has the fast convolutions and XLA the fast elementwise loops. These wrappers let a step use both.
"""

import functools
import math
from collections.abc import Callable, Sequence

import tensorflow as tf

Operation = Callable[..., Sequence[tf.Tensor]]
LinearMap = Callable[[tf.Tensor], tf.Tensor]
BilinearMap = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

# XLA vectorises a reduction only while it can unroll it; 32 pixels ran four times slower than 16.
_PIXELS_PER_PARTIAL_SUM = 16


def compile_with_xla(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """Compile a pure function of tensors."""
    return tf.function(function, jit_compile=True, autograph=False)


def fuse(operation: Operation) -> Operation:
    """Compile `operation`. Its derivatives, to any order, are compiled too and keep nothing but its inputs alive."""
    compiled = compile_with_xla(operation)

    @functools.cache
    def derivative(input_count: int) -> Operation:
        def pull_back(*arguments: tf.Tensor) -> Sequence[tf.Tensor]:
            inputs, cotangents = list(arguments[:input_count]), list(arguments[input_count:])
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                outputs = list(operation(*inputs))
            return tape.gradient(outputs, inputs, cotangents, unconnected_gradients="zero")

        return fuse(pull_back)

    @tf.custom_gradient
    def fused(*inputs: tf.Tensor) -> tuple[Sequence[tf.Tensor], Operation]:
        # Hidden from the tapes, which would otherwise make the kernel return its intermediate values.
        outputs = compiled(*map(tf.stop_gradient, inputs))
        return outputs, lambda *cotangents: derivative(len(inputs))(*inputs, *cotangents)

    return fused


def apply_linear(forward: LinearMap, transpose: LinearMap, images: tf.Tensor) -> tf.Tensor:
    """Apply a linear map whose derivatives, to any order, are its transpose and itself in turn."""

    @tf.custom_gradient
    def mapped(images: tf.Tensor) -> tuple[tf.Tensor, LinearMap]:
        return forward(tf.stop_gradient(images)), functools.partial(apply_linear, transpose, forward)

    return mapped(images)


def fuse_linear(forward: LinearMap, transpose: LinearMap) -> LinearMap:
    """Compile a linear map and its transpose into one map that is differentiable to any order."""
    return functools.partial(apply_linear, compile_with_xla(forward), compile_with_xla(transpose))


def apply_bilinear(maps: Sequence[BilinearMap], first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Apply the first of three maps that are each other's derivatives, to any order.

    They take (first, second) to the result, (second, cotangent) to the gradient by `first`, and (cotangent, first) to
    that by `second`.
    """
    own, by_first, by_second = maps

    @tf.custom_gradient
    def mapped(first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, Operation]:
        return own(tf.stop_gradient(first), tf.stop_gradient(second)), lambda cotangent: (
            apply_bilinear((by_first, by_second, own), second, cotangent),
            apply_bilinear((by_second, own, by_first), cotangent, first),
        )

    return mapped(first, second)


def stored(values: tf.Tensor) -> tf.Tensor:
    """Have XLA write `values` to memory, rather than compute them anew for each use. Call it only in compiled code."""
    from tensorflow.compiler.tf2xla.python import xla

    return tf.ensure_shape(xla.optimization_barrier(values)[0], values.shape)


def already_computed(value: tf.Tensor, expression: tf.Tensor) -> tf.Tensor:
    """Return `value` with the derivatives of the `expression` that it equals. XLA then drops the expression itself."""

    @tf.custom_gradient
    def chosen(value: tf.Tensor, expression: tf.Tensor) -> tuple[tf.Tensor, Operation]:
        return tf.identity(value), lambda cotangent: (None, cotangent)

    return chosen(value, expression)


def sum_pixels(*images: tf.Tensor) -> Sequence[tf.Tensor]:
    """Sum several (N, H, W, C) tensors to (C,) in one pass over memory. Call it only inside a fused operation.

    XLA writes the operand of a plain `reduce_sum` to memory first, but fuses that of a variadic reduction.
    """
    # TensorFlow has no public variadic reduction. Importing it here keeps a change to it from breaking other paths.
    from tensorflow.compiler.tf2xla.python import xla

    shape, dtype = images[0].shape, images[0].dtype

    @tf.custom_gradient
    def summed(*images: tf.Tensor) -> tuple[Sequence[tf.Tensor], Operation]:
        group = math.gcd(_PIXELS_PER_PARTIAL_SUM, shape[:-1].num_elements())
        groups = [tf.reshape(image, [-1, group, shape[-1]]) for image in images]
        partial_sums = xla.variadic_reduce(groups, [tf.zeros([], dtype)] * len(images), [1], _adder(len(images), dtype))
        return [tf.reduce_sum(part, 0) for part in partial_sums], functools.partial(spread_over_pixels, shape)

    return summed(*images)


def spread_over_pixels(shape: tf.TensorShape, *vectors: tf.Tensor) -> Sequence[tf.Tensor]:
    """Broadcast (C,) vectors to `shape`, so that their gradients share one `sum_pixels`."""

    @tf.custom_gradient
    def spread(*vectors: tf.Tensor) -> tuple[Sequence[tf.Tensor], Operation]:
        return [tf.broadcast_to(vector, shape) for vector in vectors], sum_pixels

    return spread(*vectors)


@functools.cache
def _adder(count: int, dtype: tf.DType) -> tf.types.experimental.ConcreteFunction:
    add = tf.function(lambda *terms: [terms[i] + terms[count + i] for i in range(count)], autograph=False)
    return add.get_concrete_function(*[tf.TensorSpec([], dtype)] * 2 * count)
