"""Intervals from resampling whole days. Events of one day share their weather, and often their pixels."""

import numpy as np
import pandas as pd
from scipy import special

from sevir_tf.verification import scores
from sevir_tf.verification.systems import compared_pairs

RESAMPLES = 2000
FEWEST_DAYS = 6
"""With fewer days than this, there are no intervals."""
AMPLE_DAYS = 30
"""With fewer days than this, the report calls the intervals rough."""

_SEED = 0
_MOST_UNDEFINED = 0.01


def convective_day(times: pd.Series) -> pd.Series:
    """Return each time's day. Days begin at 12 UTC, since midnight UTC cuts through America's evening storms."""
    return (times - pd.Timedelta(hours=12)).dt.floor("D")


def intervals(tallies: pd.DataFrame, over_events: bool) -> pd.DataFrame:
    """Compute 95% intervals of every score, and of the differences between systems.

    Args:
        tallies: The sums of each frame and system, with a `day` column that is NaT where the day is unknown.
        over_events: Whether to average the events' own scores, as the thesis does, in place of pooling.

    Returns:
        The columns `system, baseline, score, value, low, high`. Where `baseline` is empty, the row is about the
        system's own score. Otherwise it is about that score minus the baseline's, on the same resamples.
    """
    days = pd.Index(tallies.day.dropna().unique()).sort_values()
    values = (scores.averaged_over_events if over_events else scores.pooled)(tallies)
    resampled = _resample(tallies, days, over_events) if len(days) >= FEWEST_DAYS else None
    pairs = [(system, "") for system in values.index] + compared_pairs(list(values.index))
    tables = []
    for system, baseline in pairs:
        value = values.loc[system] - (values.loc[baseline] if baseline else 0)
        table = pd.DataFrame({"system": system, "baseline": baseline, "value": value, "low": np.nan, "high": np.nan})
        if resampled:
            table["low"], table["high"] = limits(resampled[system] - resampled.get(baseline, 0), len(days))
        tables.append(table.rename_axis("score").reset_index())
    return pd.concat(tables, ignore_index=True)[["system", "baseline", "score", "value", "low", "high"]]


def _resample(tallies: pd.DataFrame, days: pd.Index, over_events: bool) -> dict[str, pd.DataFrame]:
    """Return each system's scores, with one row for each resample."""
    times_drawn = np.random.default_rng(_SEED).multinomial(len(days), np.full(len(days), 1 / len(days)), RESAMPLES)

    def summed(by_day: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(times_drawn @ by_day.loc[days].to_numpy(float), columns=by_day.columns)

    systems = tallies.system.unique()
    if over_events:
        events = scores.of_each_event(tallies, "day").groupby(["system", "day"])
        totals, counts = events.sum(), events.count()
        return {system: summed(totals.loc[system]) / summed(counts.loc[system]) for system in systems}
    sums = scores.sum_by(tallies, "system", "day")
    return {system: scores.scores(summed(sums.loc[system])) for system in systems}


def limits(resampled: pd.DataFrame, days: int) -> tuple[pd.Series, pd.Series]:
    """Return Hesterberg's (2015) expanded percentiles. The plain 2.5% and 97.5% lie too close for few days."""
    tail = special.ndtr(np.sqrt(days / (days - 1)) * special.stdtrit(days - 1, 0.025))
    # A score that many resamples lack rests on a few days, however many there are in all.
    defined = resampled.isna().mean() <= _MOST_UNDEFINED
    return resampled.quantile(tail).where(defined), resampled.quantile(1 - tail).where(defined)
