import numpy as np
import pytest

from sevir_tf import Scene
from sevir_tf.data.vil import has_radar
from sevir_tf.translator.filled import PixelSource, Role, describe_event
from sevir_tf.translator.filling import Filler
from tests.frames import rows

TIMES = np.datetime64("2024-05-09T08:00") + np.arange(8) * np.timedelta64(5, "m")


def filled(model, frames, observed=None):
    observed = has_radar(frames["vil"]) if observed is None else observed
    return Filler(model, n_support=2).fill(Scene("A", frames, TIMES), observed)


def stacked(result, name="vil"):
    return np.stack([getattr(frame, name) for frame in result])[..., None]


@pytest.fixture
def frames(waves):
    """A strip is out of range throughout, a hole opens in frames 2 to 4, and frames 5 and 6 have no radar at all."""
    frames = rows(waves, list(range(8)))
    frames["vil"][:, :, :10] = frames["vil"][2:5, 30:60, 100:150] = frames["vil"][5:7] = 255
    frames["ir107"][6] = np.nan
    return frames


def test_observed_pixels_are_kept_exactly_and_all_others_are_filled_and_marked(sighted, frames):
    result, observed = filled(sighted, frames), frames["vil"] < 255
    np.testing.assert_array_equal(stacked(result)[observed], frames["vil"][observed])
    expected = np.where(observed, PixelSource.RADAR, PixelSource.MODEL)
    expected[6] = PixelSource.NOTHING
    np.testing.assert_array_equal(stacked(result, "source"), expected)
    assert has_radar(stacked(result)[expected == PixelSource.MODEL]).all()
    in_hole = sighted.adapt(rows(frames, [2, 3])).predict(rows(frames, [3]))[0, 30:60, 100:150]
    np.testing.assert_array_equal(stacked(result)[3, 30:60, 100:150], in_hole)

    np.testing.assert_array_equal(stacked(result, "radar_age")[:, 40, 120, 0], [0, 0, 5, 10, 15, 20, 25, 0])
    assert np.isnan(stacked(result, "radar_age")[:, :, :10]).all()
    np.testing.assert_array_equal([frame.minutes_since_radar for frame in result], [0, 0, 0, 0, 0, 5, 10, 0])
    assert [frame.role for frame in result[4:7]] == [Role.PARTLY_OBSERVED, Role.PREDICTED, Role.MISSING]
    assert describe_event(result) == [
        "Filled 10,260 missing pixels in frames 0 to 4, 7, and kept the radar around them.",
        "Predicted frame 5, adapted on frames 3 to 4.",
        "Infrared is missing too in all or part of frame 6, and so is the result.",
    ]


@pytest.mark.parametrize("first_changed", [1, 3, 4, 7])
def test_no_result_uses_radar_from_a_later_frame(sighted, frames, first_changed):
    before = stacked(filled(sighted, frames))
    later = frames["vil"][first_changed:]
    later[later < 255] = 254 - later[later < 255]
    after = stacked(filled(sighted, frames))
    np.testing.assert_array_equal(after[:first_changed], before[:first_changed])
    assert (after[first_changed, :, :10] != before[first_changed, :, :10]).any()


def test_withheld_radar_is_never_seen(sighted, waves, frames):
    hidden = filled(sighted, frames | {"vil": waves["vil"][:8]}, observed=frames["vil"] < 255)
    np.testing.assert_array_equal(stacked(hidden), stacked(filled(sighted, frames)))


def test_frames_that_come_one_at_a_time_give_the_same_and_an_outage_is_adapted_for_once(sighted, frames, monkeypatch):
    expected, scene, supports = filled(sighted, frames), Scene("A", frames, TIMES), []
    adapt = type(sighted).adapt
    monkeypatch.setattr(type(sighted), "adapt", lambda model, given: supports.append(given) or adapt(model, given))
    filler = Filler(sighted, n_support=2)
    result = [filler.fill(scene[[frame]], has_radar(frames["vil"][[frame]]))[0] for frame in range(8)]
    for name in ("vil", "radar_age"):
        np.testing.assert_array_equal(stacked(result, name), stacked(expected, name))
    assert [TIMES.searchsorted(each.times).tolist() for each in supports] == [
        [0],
        [0, 1],
        [1, 2],
        [2, 3],
        [3, 4],
        [4, 7],
    ]


def test_after_four_hours_without_radar_the_model_works_from_the_satellite_alone(sighted, waves):
    scene = Scene("A", rows(waves, [0, 1, 2]), TIMES[0] + np.array([0, 240, 245], "timedelta64[m]"))
    observed = has_radar(scene["vil"]) & (np.arange(3) == 0)[:, None, None, None]
    _, last_adapted, alone = Filler(sighted, n_support=2).fill(scene, observed)
    np.testing.assert_array_equal(last_adapted.vil, sighted.adapt(scene[:1]).predict(scene[1:2])[0, ..., 0])
    np.testing.assert_array_equal(alone.vil, sighted.predict(scene[2:])[0, ..., 0])
    assert np.isnan(alone.minutes_since_radar)
    assert np.nanmax(alone.radar_age) == 245
