import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.verification import bootstrap
from sevir_tf.verification.systems import SYSTEMS
from tests.verification.samples import results_of, tallies_of

TRUTH = np.full((1, 1, 1, 1), 100, np.uint8)


def with_errors(**errors):
    """One pixel for each event, which each system overestimates by the amounts given."""
    rows = pd.DataFrame(errors).to_dict("index")
    return tallies_of({f"E{n:02}": (TRUTH, {name: TRUTH + e for name, e in row.items()}) for n, row in rows.items()})


def limits(results, score="mae", baseline=""):
    table = results.intervals.set_index(["system", "baseline", "score"])
    return table.loc[("adapted", baseline, score), ["low", "high"]].astype(float).tolist()


@pytest.fixture
def errors():
    return np.random.default_rng(0).normal(20, 4, 40)


@pytest.mark.parametrize("protocol", ["few_shot", "thesis"])
def test_the_interval_of_a_mean_is_close_to_students(errors, protocol):
    expected = stats.ttest_1samp(errors, 0).confidence_interval()
    ours = limits(results_of(with_errors(adapted=errors), protocol=protocol))
    assert ours == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))


@pytest.mark.parametrize("protocol", ["few_shot", "thesis"])
def test_copies_of_an_event_on_its_own_day_narrow_nothing(errors, protocol):
    once = results_of(with_errors(adapted=errors), protocol=protocol)
    # At 18 UTC and at 06 UTC, which is the same night in America.
    twice = results_of(with_errors(adapted=errors.repeat(2)), hours_apart=12, protocol=protocol)
    assert twice.days == once.days == 40
    assert limits(twice) == pytest.approx(limits(once))


@pytest.mark.parametrize("days", [bootstrap.FEWEST_DAYS, 30])
def test_intervals_hold_the_true_score_in_most_trials(days):
    random = np.random.default_rng(0)
    storm_areas = random.lognormal(0, 1, (days, 1000))
    hits = storm_areas * random.beta(4, 6, storm_areas.shape)
    drawn = random.multinomial(days, np.full(days, 1 / days), bootstrap.RESAMPLES).astype(float)
    low, high = bootstrap.limits(pd.DataFrame((drawn @ hits) / (drawn @ storm_areas)), days)
    assert 0.9 < ((low < 0.4) & (high > 0.4)).mean() < 0.97


def test_differences_are_paired(errors):
    results = results_of(with_errors(adapted=errors, persistence=errors + 0.25))
    assert limits(results, baseline="persistence") == pytest.approx([-0.25, -0.25], abs=1e-4)
    assert np.ptp(limits(results)) > 2


def test_too_few_days_give_no_intervals_however_many_events(errors):
    assert np.isfinite(limits(results_of(with_errors(adapted=errors[: bootstrap.FEWEST_DAYS])))).all()
    table = results_of(with_errors(adapted=errors), hours_apart=1).intervals
    assert table[["low", "high"]].isna().all(axis=None)
    assert table.set_index("score").value.mae == pytest.approx(errors.mean())


def test_a_score_that_rests_on_one_day_has_no_interval(errors):
    errors[0] = 130
    results = results_of(with_errors(adapted=errors))
    assert results.summary.csi219[0] == 0
    assert np.isnan(limits(results, "csi219")).all()


@pytest.mark.parametrize("protocol", ["few_shot", "thesis"])
def test_a_lead_time_or_a_type_has_the_intervals_of_its_own_frames(errors, protocol):
    early, late = (with_errors(adapted=each, persistence=errors) for each in (errors / 2, errors[::-1]))
    tallies = pd.concat([early, late.assign(frame=11)], ignore_index=True)
    results = results_of(tallies, types=("Hail", "Flood"), protocol=protocol)
    groups = [
        (results.lead_intervals.query("minutes == 10"), late),
        (results.type_intervals.query("event_type == 'Flood'"), tallies[tallies.id.isin(early.id.unique()[1::2])]),
    ]
    for ours, frames in groups:
        alone = results_of(frames, protocol=protocol).intervals.drop(columns="evaluation")
        assert alone.query("score == 'mae'").low.notna().tolist() == [True] * 3
        pd.testing.assert_frame_equal(ours[alone.columns].reset_index(drop=True), alone)


def test_a_rare_type_has_no_intervals_beside_a_common_one(errors):
    table = results_of(with_errors(adapted=errors), types=["Hail"] * 9 + ["Tornado"]).type_intervals
    table = table[table.score == "mae"].set_index("event_type")
    assert table.days.to_dict() == {"Hail": 36, "Tornado": 4}
    assert table.low.notna().to_dict() == {"Hail": True, "Tornado": False}


def test_the_intervals_of_groups_hold_the_true_score_in_most_trials():
    """Each type, system and threshold is a trial of its own, 300 in all. A day's two events share their skill."""
    random = np.random.default_rng(0)
    days = pd.MultiIndex.from_product([range(10), range(20), SYSTEMS], names=["event_type", "day", "system"])
    sums = {"pixels": 1e6, "absolute_error": 1, "squared_error": 1}
    for threshold in THRESHOLDS:
        area, skill = random.lognormal(5, 0.7, len(days)), random.beta(4, 6, len(days))
        counts = {"hits": area * skill, "misses": area * (1 - skill), "false_alarms": 0}
        sums |= {f"{name}{threshold}": values for name, values in counts.items()}
    tallies = pd.concat([pd.DataFrame(sums, days).reset_index()] * 2, ignore_index=True)
    table = bootstrap.intervals(tallies, False, "event_type")
    trials = table[(table.baseline == "") & table.score.str.startswith("csi")]
    assert 0.9 < ((trials.low < 0.4) & (trials.high > 0.4)).mean() < 0.98
