"""Intervals from resampling whole days. Events of one day share their weather, and often their pixels."""

import functools

import numpy as np
import pandas as pd
from numpy.typing import NDArray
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


def intervals(tallies: pd.DataFrame, over_events: bool, *keys: str) -> pd.DataFrame:
    """Compute 95% intervals of every score, and of the differences between systems.

    Args:
        tallies: The sums of each frame and system, with a `day` column that is NaT where the day is unknown.
        over_events: Whether to average the events' own scores, as the thesis does, in place of pooling.
        *keys: Columns such as `event_type`. Each group of rows that agree in them is resampled over its own days.

    Returns:
        The columns `system, baseline, *keys, score, value, low, high, days`. Where `baseline` is empty, the row is
        about the system's own score. Otherwise it is about that score minus the baseline's, on the same resamples.
    """
    values = (scores.averaged_over_events if over_events else scores.pooled)(tallies, *keys)
    systems = list(tallies.system.unique())
    pairs = [(system, "") for system in systems] + compared_pairs(systems)
    rows = []
    for group, sums in tallies.groupby(list(keys)) if keys else [((), tallies)]:
        days, resampled = sums.day.nunique(), resample(sums, over_events)
        own = {system: values.loc[(system, *group) if keys else system].to_numpy() for system in systems}
        for system, baseline in pairs:
            low = high = np.full(len(values.columns), np.nan)
            if resampled:
                low, high = limits(resampled[system] - resampled.get(baseline, 0), days)
            estimates = zip(values.columns, own[system] - own.get(baseline, 0), low, high, strict=True)
            rows += [(system, baseline, *group, *estimate, days or None) for estimate in estimates]
    return pd.DataFrame(rows, columns=["system", "baseline", *keys, "score", "value", "low", "high", "days"])


def resample(tallies: pd.DataFrame, over_events: bool) -> dict[str, pd.DataFrame]:
    """Return each system's scores with one row for each resample, or nothing if the days are too few.

    The draws depend on the days alone, so the scores of any runs on the same events are paired row by row.
    """
    days = pd.Index(tallies.day.dropna().unique()).sort_values()
    if len(days) < FEWEST_DAYS:
        return {}
    systems, times_drawn = tallies.system.unique(), _draw(len(days))

    def summed(by_day: pd.DataFrame) -> pd.DataFrame:
        totals = [times_drawn @ by_day.loc[system].loc[days].to_numpy(float) for system in systems]
        return pd.DataFrame(np.concatenate(totals), np.repeat(systems, RESAMPLES), by_day.columns)

    if over_events:
        events = scores.of_each_event(tallies, "day").groupby(["system", "day"])
        table = summed(events.sum()) / summed(events.count())
    else:
        table = scores.scores(summed(scores.sum_by(tallies, "system", "day")))
    return {system: table.loc[system].reset_index(drop=True) for system in systems}


@functools.lru_cache(maxsize=1)
def _draw(days: int) -> NDArray[np.float64]:
    """Return how often each resample holds each day."""
    return np.random.default_rng(_SEED).multinomial(days, np.full(days, 1 / days), RESAMPLES).astype(float)


def limits(resampled: pd.DataFrame, days: int) -> tuple[pd.Series, pd.Series]:
    """Return Hesterberg's (2015) expanded percentiles. The plain 2.5% and 97.5% lie too close for few days."""
    tail = special.ndtr(np.sqrt(days / (days - 1)) * special.stdtrit(days - 1, 0.025))
    # A score that many resamples lack rests on a few days, however many there are in all.
    defined = resampled.isna().mean() <= _MOST_UNDEFINED
    ends = resampled.quantile([tail, 1 - tail])
    return ends.iloc[0].where(defined), ends.iloc[1].where(defined)
