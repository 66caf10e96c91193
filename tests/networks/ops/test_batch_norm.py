import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops.batch_norm import normalise
from tests.methods.golden import relative_error


@pytest.mark.parametrize("leak", [0.0, 0.2])
def test_the_native_batch_norm_of_inference_equals_that_of_training(leak):
    rng = np.random.default_rng(0)
    # So few pixels that a variance over n - 1 would show.
    images, cotangent = (tf.constant(rng.normal(1, 2, (2, 4, 4, 3)), tf.float32) for _ in range(2))
    inputs = [images, tf.constant([0.5, 1.0, -2.0]), tf.constant([0.3, 0.0, -0.4])]

    def outputs_and_gradients(compute):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = normalise(compute, *inputs, leak)
        return [*outputs, *tape.gradient(outputs[0], inputs, cotangent)]

    native, composed = map(outputs_and_gradients, (ComputeOptions(second_order=False), ComputeOptions()))
    for actual, expected in zip(native, composed, strict=True):
        assert relative_error(actual, expected) < 1e-5
