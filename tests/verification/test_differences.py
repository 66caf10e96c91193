import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sevir_tf.verification.differences import Sample, difference

DAYS, TRIALS = 30, 600


def coverage(seeds, luck):
    """The share of trials whose interval holds the true difference in CSI, when training moves a CSI by `luck`."""
    random = np.random.default_rng(0)
    areas, weather = random.lognormal(0, 1, (DAYS, TRIALS)), random.beta(4, 6, (DAYS, TRIALS))
    drawn = random.multinomial(DAYS, np.full(DAYS, 1 / DAYS), 1000).astype(float)

    def model(gain):
        skill = weather + random.normal(gain, 0.02, areas.shape)
        hits = [areas * (skill + random.normal(0, luck, TRIALS)) for _ in range(seeds)]
        scores = pd.DataFrame([each.sum(0) / areas.sum(0) for each in hits])
        return Sample.of(scores, [pd.DataFrame((drawn @ each) / (drawn @ areas)) for each in hits])

    table = difference(model(0.03), model(0), DAYS)
    return ((table.low < 0.03) & (table.high > 0.03)).mean()


@pytest.mark.parametrize(("seeds", "luck"), [(1, 0), (3, 0.005), (3, 0.05)])
def test_intervals_hold_the_true_difference_in_most_trials(seeds, luck):
    assert 0.9 < coverage(seeds, luck) < 0.99


def test_where_only_the_seeds_differ_the_interval_is_welchs():
    def model(values):
        return Sample.of(pd.DataFrame({"mae": values}), [pd.DataFrame({"mae": [value] * 9}) for value in values])

    one, other = [5.0, 6, 9], [1.0, 1.5, 2, 4]
    (row,) = difference(model(one), model(other), DAYS).itertuples()
    assert (row.low, row.high) == pytest.approx(stats.ttest_ind(one, other, equal_var=False).confidence_interval())
    (row,) = difference(model([3.0, 3]), model([1.0]), DAYS).itertuples()
    assert (row.value, row.low, row.high) == (2, 2, 2)
