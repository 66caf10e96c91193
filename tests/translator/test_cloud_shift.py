import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from sevir_tf.data import last_radar
from sevir_tf.data.source import Crop
from sevir_tf.translator import cloud_shift as motion
from sevir_tf.translator.preprocessing import Preprocessing

SKY = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(300, 300)), 4).astype("float32") * 14


def view(rows=0, columns=0):
    """The sky after it has moved by this much."""
    return SKY[None, 50 - rows : 242 - rows, 50 - columns : 242 - columns, None]


@pytest.mark.parametrize("shift", [(0, 0), (3, -8), (-31, 17)])
def test_the_clouds_are_followed_to_within_half_a_pixel(shift):
    found, match = motion.estimate_shift(tf.constant(view()), tf.constant(view(*shift)))
    np.testing.assert_allclose(found[0], shift, atol=0.5)
    assert match[0] > 0.95


def test_the_match_falls_as_clouds_change_and_a_blank_sky_stands_still():
    _, match = motion.estimate_shift(tf.constant(view()), tf.constant(view() + view()[:, ::-1, ::-1]))
    assert 0.5 < match[0] < 0.85
    found, _ = motion.estimate_shift(tf.zeros_like(view()), tf.zeros_like(view()))
    np.testing.assert_array_equal(found, [[0, 0]])


def test_the_last_radar_frame_moves_with_the_clouds_in_whole_frames_and_in_crops():
    clouds = np.concatenate([view(), view(10, -6)]) * 1000
    vil = np.zeros((2, 384, 384, 1), "uint8")
    vil[0, 100:102, 200:202], vil[1] = 200, 77
    whole = {"ir069": clouds, "ir107": clouds, "lght": np.zeros((2, 48, 48, 1)), "vil": vil}
    earlier, preprocessing = np.array([last_radar.NONE, 0]), Preprocessing(last_radar=True)

    inputs = preprocessing.inputs(last_radar.with_earlier_frames(whole, earlier, None)).numpy()
    radar, change, match = inputs[1, :, :, 3:].transpose(2, 0, 1)
    assert not inputs[0, :, :, 3:].any()
    assert np.unravel_index(radar.argmax(), radar.shape) == (60, 94)
    assert np.abs(change).max() < 1e-6
    assert not match[:10].any()  # Nothing is known of what has drifted in.
    assert match[10:, :186].min() > 0.95

    cropped = preprocessing.inputs(last_radar.with_earlier_frames(whole, earlier, Crop(56, 80, 32)))
    np.testing.assert_array_equal(cropped, inputs[:, 56:88, 80:112])
