import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import gaussian_filter, uniform_filter

from sevir_tf.methods.filters import local_mean, upsample
from sevir_tf.methods.parallax import shift
from sevir_tf.methods.ridge import adapted_estimates, fit_support
from sevir_tf.networks.blending import FEATURES

MINUTES = np.array([-10.0, -5.0, 0.0])


@pytest.fixture
def features():
    """Four frames in float64. The last is for prediction."""
    return 6 * gaussian_filter(np.random.default_rng(0).normal(size=(4, 40, 52, FEATURES)), (0, 2, 2, 0), mode="wrap")


def radar_of(features):
    """Heavier than the network's estimate, partly in another feature, and displaced."""
    return np.roll(1.5 * features[..., :1].clip(0) + 0.3 * features[..., 5:6], (2, -3), (1, 2))


def fit(features, radar, valid=None, strength=1e-5):
    valid = np.ones_like(radar) if valid is None else valid
    tensors = [
        tf.convert_to_tensor(each, tf.float64) for each in (features[:3], radar[:3], valid[:3], MINUTES, strength)
    ]
    return fit_support(*tensors)[0]


def error_of(features, radar, fitted):
    estimate = shift(adapted_estimates(tf.convert_to_tensor(features)[3:], fitted)[0], fitted.parallax)
    return tf.reduce_mean((estimate - radar[3:])[:, 4:-4, 4:-4] ** 2)


def test_it_finds_the_parallax_and_the_gain_of_an_event(features):
    radar = radar_of(features)
    fitted = fit(features, radar)
    assert np.ravel(fitted.parallax).tolist() == [2, -3]
    assert error_of(features, radar, fitted) < 0.01 * np.mean((features[..., :1] - radar) ** 2)
    assert fitted.unexplained < 0.1 < 0.7 < fitted.correlation


def test_it_reports_a_satellite_that_says_nothing(features):
    fitted = fit(features, radar_of(features[::-1, ::-1, ::-1]))
    assert fitted.correlation < 0.3 < 0.5 < fitted.unexplained


def test_a_frame_without_valid_pixels_counts_for_nothing(features):
    radar, valid = radar_of(features), np.ones_like(features[..., :1])
    valid[0] = 0
    expected = fit(features, radar, valid)
    features[0], radar[0] = 9, 3
    for actual, wanted in zip(fit(features, radar, valid), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-9)


def test_the_gradient_through_the_solve_matches_finite_differences(features):
    rng = np.random.default_rng(1)
    radar = radar_of(features) + 0.3 * rng.normal(size=features[..., :1].shape)
    direction = rng.normal(size=features.shape)
    direction[3] = 0  # So that all of the gradient has to pass through the solve.

    def loss(distance):
        moved = features + distance * direction
        return error_of(moved, radar, fit(moved, radar, strength=0.01 + 0.01 * distance))

    distance = tf.constant(0, tf.float64)
    with tf.GradientTape() as tape:
        tape.watch(distance)
        value = loss(distance)
    assert float(tape.gradient(value, distance)) == pytest.approx(float(loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-5)


def test_a_local_mean_leaves_out_what_is_missing(features):
    images, valid = features[..., :1], (features[..., 1:2] > -0.5).astype(float)
    sums, counts = (uniform_filter(each, 5, mode="constant", axes=(1, 2)) for each in (images * valid, valid))
    mean = local_mean(tf.constant(images), tf.constant(valid), 5)
    np.testing.assert_allclose(mean * counts, sums, atol=1e-9)


def test_upsampling_is_bilinear(features):
    images = tf.constant(features[..., :1], tf.float32)
    np.testing.assert_allclose(upsample(images), tf.image.resize(images, [80, 104]), atol=1e-5)
