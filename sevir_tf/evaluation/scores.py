"""From sums over pixels to scores, in VIL codes and under the official column names."""

import pandas as pd

from sevir_tf import contingency
from sevir_tf.data import sevir
from sevir_tf.evaluation.tally import KEYS


def sum_by(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    sums = [column for column in tallies.select_dtypes("number") if column not in KEYS and column not in keys]
    return tallies.groupby(list(keys), sort=False)[sums].sum()


def scores(sums: pd.DataFrame, when_empty: float = float("nan")) -> pd.DataFrame:
    """The scores of each row of sums. A ratio of zero to zero is `when_empty`, and any other over zero is NaN."""
    pixels = sums.pixels.where(sums.pixels > 0)
    columns = {"mse": sums.squared_error / pixels, "mae": sums.absolute_error / pixels}
    for threshold in sevir.THRESHOLDS:
        counts = contingency.Counts(*(sums[f"{name}{threshold}"] for name in contingency.Counts._fields))
        for name, ratio in contingency.RATIOS.items():
            numerator, denominator = ratio(counts)
            score = numerator / denominator.where(denominator > 0)
            columns[f"{name}{threshold}"] = score.mask((numerator == 0) & (denominator == 0), when_empty)
    return pd.DataFrame(columns)


def pooled(tallies: pd.DataFrame) -> pd.DataFrame:
    """One row per system: counts summed over all frames and divided once."""
    return scores(sum_by(tallies, "system"))


def averaged_over_events(tallies: pd.DataFrame) -> pd.DataFrame:
    """The thesis's protocol: each event is scored alone, and scores 1 where it has nothing to count."""
    sums = sum_by(tallies, "system", "id")
    return scores(sums[sums.pixels > 0], when_empty=1).groupby("system", sort=False).mean()


def mean_csi(table: pd.DataFrame) -> pd.Series:
    """Over those of the six thresholds at which anything was observed or predicted."""
    return table[[f"csi{threshold}" for threshold in sevir.THRESHOLDS]].mean(axis=1)
