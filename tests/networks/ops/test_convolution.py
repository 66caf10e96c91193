import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops.convolution import Upsampled, convolve
from tests.methods.golden import relative_error

PLAIN, REARRANGED = ComputeOptions(), ComputeOptions(xla="layers", fuse_from=0)


def derivatives(compute, wrap, arrays):
    """A convolution, the gradient of a function of it, and a Hessian-vector product."""
    with tf.GradientTape() as outer:
        outer.watch(arrays)
        with tf.GradientTape() as inner:
            inner.watch(arrays)
            result = convolve(compute, wrap(*arrays[1:]), arrays[0])
            loss = tf.reduce_sum(result**3)
        gradient = inner.gradient(loss, arrays)
    return result, gradient, outer.gradient(gradient, arrays, arrays)


@pytest.mark.parametrize(
    ("wrap", "shapes"),
    [
        pytest.param(tf.identity, [(4, 4, 3, 5), (2, 13, 21, 3)], id="winograd"),
        pytest.param(tf.identity, [(4, 4, 3, 5), (1, 2, 7, 3)], id="winograd, less than a tile"),
        pytest.param(tf.identity, [(4, 4, 3, 1), (2, 5, 7, 3)], id="one output"),
        pytest.param(Upsampled, [(3, 3, 3, 2), (2, 1, 4, 3)], id="upsampled, one line"),
        pytest.param(Upsampled, [(3, 3, 5, 4), (2, 7, 4, 3), (2, 14, 8, 2)], id="upsampled, with a skip"),
    ],
)
def test_a_rearranged_convolution_and_its_two_derivatives_equal_the_plain_ones(wrap, shapes):
    rng = np.random.default_rng(0)
    arrays = [tf.constant(rng.normal(size=shape)) for shape in shapes]
    for actual, expected in zip(derivatives(REARRANGED, wrap, arrays), derivatives(PLAIN, wrap, arrays), strict=True):
        assert 0 < relative_error(actual, expected) < 1e-10  # Exactly 0 would mean that the same code ran.


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-4), (tf.bfloat16, 3e-3)])
def test_winograd_at_the_discriminator_s_size_loses_little_more_than_rounding(dtype, tolerance):
    images = tf.cast(tf.random.stateless_normal((1, 48, 48, 256), (0, 0)), dtype)
    kernel = tf.random.stateless_normal((4, 4, 256, 32), (0, 1))
    exact = convolve(PLAIN, tf.cast(images, tf.float64), kernel)
    assert relative_error(convolve(REARRANGED, images, kernel), exact) < tolerance
