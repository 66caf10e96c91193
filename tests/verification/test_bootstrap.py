import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sevir_tf.verification import bootstrap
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
