import numpy as np
import pytest

from sevir_tf import Scene
from sevir_tf.data.vil import has_radar
from sevir_tf.translator.filling import FilledEvent, PixelSource, Role, fill
from sevir_tf.translator.gaps import plan_gaps
from tests.frames import rows

TIMES = np.datetime64("2024-05-09T08:00") + np.arange(8) * np.timedelta64(5, "m")


def filled(model, frames, observed=None):
    observed = has_radar(frames["vil"]) if observed is None else observed
    scene, gaps = Scene("A", frames, TIMES), plan_gaps(observed, n_support=2)
    return FilledEvent(scene, observed, gaps, fill(model, scene, observed, gaps, batch_size=1), "run", True)


@pytest.fixture
def frames(waves):
    """A strip is out of range throughout, a hole opens in frames 2 to 4, and frames 5 and 6 have no radar at all."""
    frames = rows(waves, list(range(8)))
    frames["vil"][:, :, :10] = frames["vil"][2:5, 30:60, 100:150] = frames["vil"][5:7] = 255
    frames["ir107"][6] = np.nan
    return frames


def test_observed_pixels_are_kept_exactly_and_all_others_are_filled_and_marked(sighted, frames):
    result, observed = filled(sighted, frames), frames["vil"] < 255
    np.testing.assert_array_equal(result.vil[observed], frames["vil"][observed])
    expected = np.where(observed, PixelSource.RADAR, PixelSource.MODEL)
    expected[6] = PixelSource.NOTHING
    np.testing.assert_array_equal(result.source, expected)
    assert has_radar(result.vil[expected == PixelSource.MODEL]).all()
    in_hole = sighted.adapt(rows(frames, [2, 3])).predict(rows(frames, [3]))[0, 30:60, 100:150]
    np.testing.assert_array_equal(result.vil[3, 30:60, 100:150], in_hole)

    np.testing.assert_array_equal(result.radar_age[:, 40, 120, 0], [0, 0, 5, 10, 15, 20, 25, 0])
    assert np.isnan(result.radar_age[:, :, :10]).all()
    np.testing.assert_array_equal(result.minutes_since_radar, [0, 0, 0, 0, 0, 5, 10, 0])
    assert result.roles[4:7] == [Role.PARTLY_OBSERVED, Role.PREDICTED, Role.MISSING]
    assert result.describe() == [
        "Filled 10,260 missing pixels in frames 0 to 4, 7, and kept the radar around them.",
        "Predicted frame 5, adapted on frames 3 to 4.",
        "Infrared is missing too in all or part of frame 6, and so is the result.",
    ]


@pytest.mark.parametrize("first_changed", [1, 3, 4, 7])
def test_no_result_uses_radar_from_a_later_frame(sighted, frames, first_changed):
    before = filled(sighted, frames).vil
    later = frames["vil"][first_changed:]
    later[later < 255] = 254 - later[later < 255]
    after = filled(sighted, frames).vil
    np.testing.assert_array_equal(after[:first_changed], before[:first_changed])
    assert (after[first_changed, :, :10] != before[first_changed, :, :10]).any()


def test_withheld_radar_is_never_seen(sighted, waves, frames):
    hidden = filled(sighted, frames | {"vil": waves["vil"][:8]}, observed=frames["vil"] < 255)
    np.testing.assert_array_equal(hidden.vil, filled(sighted, frames).vil)
