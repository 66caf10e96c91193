import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from sevir_tf.methods.lead_time import UNMATCHED_MINUTES, coarsen_clouds, estimate_lead, follow_clouds

SUPPORT = np.array([-15, -10, -5, 0], np.float32)


def clouds(minutes, pixels_per_frame, seed=0):
    """A texture that drifts, and turns into an unrelated one in 80 minutes."""
    first, second = 20 * gaussian_filter(np.random.default_rng(seed).normal(size=(2, 128, 160, 1)), (0, 5, 5, 0))
    frames = [np.cos(minute / 50) * first + np.sin(minute / 50) * second for minute in minutes]
    moved = [
        np.roll(frame, int(minute / 5 * pixels_per_frame), 1) for frame, minute in zip(frames, minutes, strict=True)
    ]
    return np.array(moved, np.float32)


@tf.function(autograph=False)
def leads(support, query):
    support, query = (coarsen_clouds(each, tf.ones_like(each)) for each in (support, query))
    return estimate_lead(follow_clouds(*support, tf.constant(SUPPORT)), *query)


@pytest.mark.parametrize(("pixels_per_frame", "tolerance"), [(3, 0), (0, 5)], ids=["wind", "still air"])
def test_the_clouds_tell_the_time(pixels_per_frame, tolerance):
    minutes = [30, 0, 10, 5, 20]
    estimates = leads(clouds(SUPPORT, pixels_per_frame), clouds(minutes, pixels_per_frame))
    np.testing.assert_allclose(estimates, minutes, atol=tolerance)


def test_other_clouds_count_as_long_after():
    estimates = leads(
        clouds(SUPPORT, 3), np.concatenate([clouds([0], 3, seed) for seed in range(1, 5)] + [0 * clouds([0], 3)])
    )
    assert np.min(estimates) >= 60
    assert estimates[-1] == UNMATCHED_MINUTES
