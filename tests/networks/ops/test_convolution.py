import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.networks.ops import winograd
from sevir_tf.networks.ops.convolution import Upsampled, convolve
from tests.methods.golden import relative_error

PLAIN, REARRANGED = ComputeOptions(), ComputeOptions(xla="layers", fuse_from=0)
WITHOUT_ONEDNN = ComputeOptions(xla="layers", fuse_from=0, replaces_onednn=True)


def derivatives(compute, wrap, arrays, stride=1):
    """A convolution, the gradient of a function of it, and a Hessian-vector product."""
    with tf.GradientTape() as outer:
        outer.watch(arrays)
        with tf.GradientTape() as inner:
            inner.watch(arrays)
            result = convolve(compute, wrap(*arrays[1:]), arrays[0], stride)
            loss = tf.reduce_sum(result**3)
        gradient = inner.gradient(loss, arrays)
    return result, gradient, outer.gradient(gradient, arrays, arrays)


def errors(compute, wrap, shapes, stride=1):
    rng = np.random.default_rng(0)
    arrays = [tf.constant(rng.normal(size=shape)) for shape in shapes]
    actual, expected = (derivatives(each, wrap, arrays, stride) for each in (compute, PLAIN))
    return list(map(relative_error, actual, expected, strict=True))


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
    for error in errors(REARRANGED, wrap, shapes):
        assert 0 < error < 1e-10  # Exactly 0 would mean that the same code ran.


@pytest.mark.parametrize(
    ("wrap", "shapes", "stride"),
    [
        pytest.param(tf.identity, [(3, 3, 3, 5), (2, 5, 7, 3)], 1, id="a flipped kernel"),
        pytest.param(tf.identity, [(3, 3, 16, 17), (2, 7, 13, 16)], 1, id="winograd for the kernel"),
        pytest.param(tf.identity, [(3, 3, 65, 64), (1, 6, 5, 65)], 1, id="winograd for both gradients"),
        pytest.param(tf.identity, [(4, 4, 16, 17), (2, 14, 4, 16)], 2, id="strided winograd"),
        pytest.param(Upsampled, [(3, 3, 3, 2), (2, 1, 4, 3)], 1, id="upsampled, one line"),
        pytest.param(Upsampled, [(3, 3, 5, 4), (2, 7, 4, 3), (2, 14, 8, 2)], 1, id="upsampled, with a skip"),
    ],
)
def test_so_do_the_forms_without_onednn(wrap, shapes, stride):
    of_result, *of_derivatives = errors(WITHOUT_ONEDNN, wrap, shapes, stride)
    assert of_result < 1e-10
    assert all(0 < error < 1e-10 for error in of_derivatives)


def test_a_strided_convolution_of_an_odd_size_stays_plain():
    assert errors(WITHOUT_ONEDNN, tf.identity, [(4, 4, 16, 16), (1, 6, 7, 16)], stride=2) == [0, 0, 0]


@pytest.mark.parametrize("known_frames", [4, None])
def test_winograd_takes_many_frames_in_parts(known_frames):
    rng = np.random.default_rng(0)
    arrays = [tf.constant(rng.normal(size=shape)) for shape in [(4, 4, 1, 2), (4, 99, 98, 1)]]
    assert winograd._frames_at_once(arrays[1]) == 2
    signature = [tf.TensorSpec.from_tensor(arrays[0]), tf.TensorSpec([known_frames, 99, 98, 1], tf.float64)]
    traced = tf.function(lambda *both: derivatives(REARRANGED, tf.identity, list(both)), signature, autograph=False)
    assert 0 < relative_error(traced(*arrays), derivatives(PLAIN, tf.identity, arrays)) < 1e-10


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-4), (tf.bfloat16, 3e-3)])
def test_winograd_at_the_discriminator_s_size_loses_little_more_than_rounding(dtype, tolerance):
    images = tf.cast(tf.random.stateless_normal((1, 48, 48, 256), (0, 0)), dtype)
    kernel = tf.random.stateless_normal((4, 4, 256, 32), (0, 1))
    exact = convolve(PLAIN, tf.cast(images, tf.float64), kernel)
    assert relative_error(convolve(REARRANGED, images, kernel), exact) < tolerance
