import numpy as np
import pytest
import tensorflow as tf

from sevir_tf.methods.advection import Window
from sevir_tf.methods.filters import upsample
from sevir_tf.methods.memory import REMEMBERED, SupportRadar, recall, remember

MINUTES = np.array([-10, -5, 0], np.float32)
SIDE = 16


def by_frame(*values, channels=1):
    return np.ones([len(values), SIDE, SIDE, channels], np.float32) * np.float32(values)[:, None, None, None]


@pytest.fixture
def memory():
    """The radar last saw columns 0 to 3 now, 4 to 7 five minutes ago, 8 to 11 ten minutes ago, and the rest never."""
    share = by_frame(1, 1, 1)
    share[0, :, 12:] = share[1, :, 8:] = share[2, :, 4:] = 0
    radar, last_valid = by_frame(1.0, 1.5, 2.5), share[-1:].repeat(2, 1).repeat(2, 2)
    support = SupportRadar(*map(tf.constant, (radar * share, share, MINUTES, 2.5 * last_valid, last_valid)))
    return remember(support, tf.range(3), by_frame(10, 20, 40, channels=REMEMBERED), by_frame(1, 1, 1))


def recalled(memory, km_east, minutes):
    displacement = tf.constant(np.tile(np.float32([0, km_east]), [1, 2, 2, 1]))
    window = Window.of(by_frame(0), 2)
    return recall(memory, tf.zeros([1, 2]), displacement, tf.constant([minutes], tf.float32), window)


@pytest.mark.parametrize(("km_east", "minutes"), [(0, 0), (2, 5)])
def test_each_pixel_has_its_latest_radar_and_the_satellite_of_that_time(memory, km_east, minutes):
    moved, columns = recalled(memory, km_east, minutes), np.array([1, 5, 9, 14]) + km_east // 2

    def at_columns(images):
        return images.numpy()[0, 8, columns, 0]

    np.testing.assert_allclose(at_columns(moved.known), [1, 1, 1, 0])
    np.testing.assert_allclose(at_columns(moved.radar), [2.5, 1.5, 1, 0], atol=1e-6)
    np.testing.assert_allclose(at_columns(moved.age)[:3] - minutes, [0, 5, 10])
    np.testing.assert_allclose(at_columns(moved.with_radar[0])[:3], [40, 20, 10], atol=0.1)
    np.testing.assert_allclose(at_columns(moved.before[0]), 15, atol=0.1)
    np.testing.assert_allclose(at_columns(moved.trend), [4, 2, 0, 0], atol=1e-6)
    np.testing.assert_allclose(at_columns(moved.trend_known), [1, 1, 0, 0])


def test_the_edge_of_what_is_known_is_no_detail(memory):
    moved = recalled(memory, 0, 0)
    assert upsample(moved.known)[0, 16, 23, 0] < 1
    np.testing.assert_allclose(moved.detail[0, :, 20:], 0, atol=1e-6)
