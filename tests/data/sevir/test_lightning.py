import math

import numpy as np
import pytest

from sevir_tf.data.sevir.lightning import count_flashes


def flashes(*rows):
    return np.array([(seconds, 35, -98, x, y) for seconds, x, y in rows], "float32").reshape(-1, 5)


@pytest.mark.parametrize(
    ("seconds", "frame"), [(-7300, 0), (-1, 23), (-1e-4, 23), (0, 24), (299, 24), (7199, 47), (7200, 48), (9000, 48)]
)
def test_a_frame_holds_the_five_minutes_after_its_time(seconds, frame):
    assert np.argwhere(count_flashes(flashes((seconds, 7, 3)), range(49))).tolist() == [[frame, 3, 7]]


@pytest.mark.parametrize("seed", range(10))
def test_counts_equal_a_flash_by_flash_tally(seed):
    random = np.random.default_rng(seed)
    listed = flashes(*zip(random.integers(-52, 52, 2000) * 150, *random.integers(-4, 100, (2, 2000)) / 2, strict=True))
    tally = np.zeros((49, 48, 48), "int16")
    for seconds, _, _, x, y in listed.tolist():
        if 0 <= x < 48 and 0 <= y < 48:
            tally[min(max(math.floor((seconds + 7200) / 300), 0), 48), int(y), int(x)] += 1
    frames = random.integers(0, 49, 30).tolist()
    np.testing.assert_array_equal(count_flashes(listed, frames), tally[frames], strict=True)


def test_flashes_without_a_time_or_place_are_dropped():
    listed = flashes((np.nan, 1, 1), (np.inf, 1, 1), (0, np.nan, 1), (0, 1, np.nan), (0, 1, 1))
    assert count_flashes(listed, range(49)).sum() == 1


def test_counts_saturate_rather_than_turn_negative():
    assert count_flashes(flashes((0, 1, 1)).repeat(40_000, axis=0), [24])[0, 1, 1] == 32_767
