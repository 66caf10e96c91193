import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from sevir_tf.methods.filters import blur, halve

IMAGES = np.random.default_rng(0).normal(size=(2, 14, 22, 3)).astype(np.float32)


@pytest.mark.parametrize("deviation", [0.7, 10])
def test_blurring_agrees_with_scipy(deviation):
    expected = gaussian_filter(IMAGES, deviation, mode="constant", radius=round(2.5 * deviation), axes=(1, 2))
    np.testing.assert_allclose(blur(tf.constant(IMAGES), deviation), expected, atol=1e-6)


def test_halving_takes_the_mean_of_each_block():
    np.testing.assert_allclose(halve(tf.constant(IMAGES)), IMAGES.reshape(2, 7, 2, 11, 2, 3).mean((2, 4)), atol=1e-6)
