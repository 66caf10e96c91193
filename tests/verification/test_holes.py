from datetime import datetime

import numpy as np
import pytest
from scipy import ndimage

from sevir_tf.data.episodes import Case, Hole
from sevir_tf.data.events import Event
from sevir_tf.data.scene import Scene
from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.verification import scores, systems
from sevir_tf.verification.holes import Holes
from sevir_tf.verification.tally import join_tallies, tally_case

FRAMES, SIDE = 20, 128


class InMemory:
    """A source whose every event has the radar `vil`."""

    frame_count = FRAMES

    def __init__(self, vil):
        self.vil = vil

    def read(self, event, frames):
        times = np.datetime64("2019-07-01T18:00") + np.arange(FRAMES) * np.timedelta64(5, "m")
        satellite = dict.fromkeys(("ir069", "ir107"), np.zeros((FRAMES, SIDE // 2, SIDE // 2, 1), "int16"))
        return Scene(event.id, satellite | {"vil": self.vil}, times)[list(frames)]


def drifting(seed):
    """Echoes that keep their shape, and move east by 3 km a frame."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(SIDE, SIDE, 1)), (4, 4, 0), mode="wrap")
    field = (60 + 70 * field / field.std()).clip(0, 254).astype(np.uint8)
    return np.stack([np.roll(field, 3 * frame, axis=1) for frame in range(FRAMES)])


def cases_of(vil, event_id="S1", shape="disc", km=30, minutes=20, n_support=3):
    event = Event(event_id, datetime(2019, 7, 1), "", 0, {})
    return [read() for read in Holes(shape, km, minutes, n_support).cases(InMemory(vil), [event]).values()]


def test_the_id_alone_places_the_holes_and_each_frame_has_its_own():
    def places(vil, **changes):
        return [case.hole.hidden.tobytes() for case in cases_of(vil, **changes)]

    usual = places(drifting(0))
    assert len(set(usual + places(drifting(0), event_id="S2"))) == 8
    assert usual == places(drifting(1), n_support=12, minutes=40)


@pytest.mark.parametrize(("n_support", "first_given"), [(2, 6), (6, 2), (10, 0)])
def test_the_support_ends_with_the_scored_frame_and_is_hidden_while_the_hole_lasts(n_support, first_given):
    vil = drifting(0)
    cases = cases_of(vil, n_support=n_support)
    assert [case.first_frame for case in cases] == [7, 11, 15, 19]
    case, expected = cases[0], vil[:8].copy()
    expected[4:, case.hole.hidden] = 255
    np.testing.assert_array_equal(case.support["vil"], expected[first_given:])
    np.testing.assert_array_equal(case.query["vil"], np.where(expected[7:] == 255, vil[7:8], 255))
    assert case.query.times.tolist() == case.support.times[-1:].tolist()


def test_the_support_passes_over_frames_without_radar():
    vil = drifting(0)
    vil[5:7] = 255
    support = cases_of(vil)[0].support
    assert ((support.times - support.times[-1]) / np.timedelta64(1, "m")).tolist() == [-20, -15, 0]


@pytest.mark.parametrize("shape", ["disc", "wedge", "coast"])
def test_nothing_that_a_system_is_given_depends_on_hidden_pixels_or_later_frames(shape):
    vil = drifting(0)
    case = cases_of(vil, shape=shape)[1]
    changed, now = vil.copy(), case.first_frame
    changed[now + 1 :] = 254
    changed[now - 3 :, case.hole.hidden] = 254
    other = cases_of(changed, shape=shape)[1]
    assert not np.array_equal(other.query["vil"], case.query["vil"])
    np.testing.assert_array_equal(other.support["vil"], case.support["vil"])
    np.testing.assert_equal(systems.predict_baselines(other), systems.predict_baselines(case))


def test_the_baselines_reach_back_to_before_the_hole_with_one_support_frame():
    vil = drifting(0)
    case = cases_of(vil, n_support=1)[1]
    hidden, predicted = case.hole.hidden, systems.predict_baselines(case)
    np.testing.assert_array_equal(predicted["persistence"][0, hidden], vil[case.first_frame - 4, hidden])
    errors = scores.pooled(join_tallies([[tally_case(case, predicted)]])).mae
    assert errors.extrapolation < 5 < 30 < min(errors.persistence, errors.interpolation)


def test_the_sums_do_not_depend_on_which_worker_took_which_hole():
    holes = [tally_case(case, {"adapted": case.support["vil"][:1]}) for case in cases_of(drifting(0))]
    assert join_tallies([holes[::2], holes[1::2]]).equals(join_tallies([holes]))


def beyond_column_50(radar):
    """A case of one frame of 4 x 200 pixels, whose hole is all from column 50 on."""
    hidden = np.broadcast_to(np.arange(200) >= 50, (4, 200))
    seen, truth = (np.where(where[..., None], 255, radar)[None] for where in (hidden, ~hidden))
    scene = Scene("S1", {"vil": seen}, np.array(["2019-07-01"], "datetime64[s]"))
    return Case("S1", 9, scene, Scene("S1", {"vil": truth}, scene.times), Hole(hidden, scene))


def test_only_hidden_pixels_are_scored_and_each_at_its_distance():
    case = beyond_column_50(np.arange(200.0)[:, None])
    interpolated = systems.SYSTEMS["interpolation"].baseline(case.support["vil"], [0], [0])
    interpolated[:, :, :50] = np.nan
    sums = join_tallies([[tally_case(case, {"interpolation": interpolated})]])
    assert sums.set_index("from_km").pixels.to_dict() == {0: 80, 20: 80, 40: 80, 60: 80, 80: 280}
    # The radar grows by one code a km, so the nearest radar is wrong by its distance.
    assert scores.pooled(sums, "from_km").mae.tolist() == [10.5, 30.5, 50.5, 70.5, 115.5]


def test_the_distance_is_to_real_radar_and_not_to_the_edge_of_the_hole():
    for missing_from, pixels in [(40, [40, 80, 80, 80, 320]), (0, [0, 0, 0, 0, 600])]:
        radar = np.zeros((200, 1))
        radar[missing_from:50] = 255
        case = beyond_column_50(radar)
        assert tally_case(case, {"adapted": np.zeros((1, 4, 200, 1))})["pixels"] == pixels


def test_the_longest_hole_is_scored_once_and_impossible_ones_are_refused():
    assert [case.first_frame for case in cases_of(drifting(0), minutes=95)] == [19]
    with pytest.raises(UserError, match=r"--hole_minutes 100 .* at most 95"):
        cases_of(drifting(0), minutes=100)
    with pytest.raises(UserError, match="--hole_km 200 hides the whole frame"):
        cases_of(drifting(0), km=200)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"protocol": "few_shot", "hole": "wedge"}, "--hole wedge has no effect with --protocol few_shot"),
        ({"test_data": "flat.h5", "hole_km": 50}, "--hole_km 50 has no effect with --test_data"),
        ({"hole": "disc", "n_query": 3}, "--n_query 3 has no effect with --protocol holes"),
        ({"hole_minutes": 12}, "hole_minutes"),
    ],
)
def test_flags_that_would_be_ignored_or_rounded_are_refused(flags, message):
    with pytest.raises(UserError, match=message):
        EvaluateSettings.of(model="run", **flags)
