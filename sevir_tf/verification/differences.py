"""The difference between two models that were scored on the same events, each trained with one seed or several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from sevir_tf.verification import bootstrap


@dataclass(frozen=True)
class Sample:
    """The scores of one model, with a column for each score."""

    seeds: pd.DataFrame
    """One row for each seed."""
    resampled: pd.DataFrame | None
    """The mean over the seeds, with one row for each resample of the days. It is None if the days are too few."""

    @classmethod
    def of(cls, seeds: pd.DataFrame, resampled: Sequence[pd.DataFrame]) -> Self:
        """Take each seed's scores and, if there are any, each seed's table from `bootstrap.resample`."""
        return cls(seeds, sum(each[seeds.columns] for each in resampled) / len(resampled) if resampled else None)


def difference(one: Sample, other: Sample, days: int) -> pd.DataFrame:
    """Return the `value`, `low` and `high` of each `score` of `one` minus that of `other`, averaged over their seeds.

    The 95% interval has two parts. The choice of days gives the paired bootstrap's margins, and the luck of training
    gives the margin of Welch's interval over the seeds. They are independent, so their squares add. A model with one
    seed adds nothing to the second part.
    """
    value = one.seeds.mean(skipna=False) - other.seeds.mean(skipna=False)
    low = high = np.nan
    if one.resampled is not None and other.resampled is not None:
        low, high = bootstrap.limits(one.resampled - other.resampled, days)
        margin = _margin_of_seeds([each.seeds for each in (one, other) if len(each.seeds) > 1])
        low, high = value - np.hypot(value - low, margin), value + np.hypot(high - value, margin)
    return pd.DataFrame({"value": value, "low": low, "high": high}).rename_axis("score").reset_index()


def _margin_of_seeds(models: Sequence[pd.DataFrame]) -> pd.Series | float:
    if not models:
        return 0.0
    variances = [seeds.var(skipna=False) / len(seeds) for seeds in models]
    total = pd.concat(variances, axis=1).sum(axis=1, skipna=False)
    freedom = total**2 / sum(each**2 / (len(seeds) - 1) for each, seeds in zip(variances, models, strict=True))
    return (special.stdtrit(freedom, 0.975) * np.sqrt(total)).mask(total == 0, 0)
