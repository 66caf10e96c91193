"""The table of all scores, and the ways to pool the sums of many frames into them."""

import pandas as pd

from sevir_tf.verification import contingency, fractions, lpips, pixel_errors, ssim
from sevir_tf.verification.definition import Score

SCORES = {
    score.name: score
    for score in (
        *pixel_errors.SCORES,
        *contingency.SCORES,
        *fractions.SCORES,
        ssim.SCORE,
        lpips.SCORE,
        contingency.MEAN_CSI,
    )
}
"""Every score by its column, with the official columns first. Tallies, tables and intervals follow from this."""

KEYS = ["id", "system", "frame", "from_km"]
"""The columns of a table of tallies that are not sums. Only holes have the last."""


def chosen(spatial: bool = False, with_lpips: bool = False) -> list[Score]:
    """Return the scores of single pixels, and those of the slow ones that are asked for."""
    scores = [score for score in SCORES.values() if spatial or not score.spatial]
    return [score for score in scores if with_lpips or score is not lpips.SCORE]


def sum_by(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Add up the sums of all frames that agree in the columns `keys`. One NaN makes the total NaN."""
    sums = [column for column in tallies.select_dtypes("number") if column not in KEYS and column not in keys]
    return tallies.groupby(list(keys), sort=False)[sums].sum(skipna=False)


def scores(sums: pd.DataFrame, when_empty: float = float("nan")) -> pd.DataFrame:
    """Compute the scores of each row of sums. A skill score that has nothing to count is `when_empty`."""
    sums = sums.astype(float)  # HSS multiplies counts, which would overflow 64-bit integers on the whole test set.
    wanted = chosen(spatial=ssim.FRAMES in sums, with_lpips=lpips.FRAMES in sums)
    return pd.DataFrame({score.name: score.formula(sums, when_empty) for score in wanted})


def pooled(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Sum the counts over all frames and divide once, with one row for each system and value of `keys`."""
    return scores(sum_by(tallies, "system", *keys))


def of_each_event(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Score each event alone, as the thesis does: 1 where there is nothing to count, and NaN without radar."""
    sums = sum_by(tallies, "system", *keys, "id")
    return scores(sums, when_empty=1).where(sums.pixels > 0, axis=0)


def averaged_over_events(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Average the events' own scores, as the thesis does, with one row for each system and value of `keys`."""
    return of_each_event(tallies, *keys).groupby(["system", *keys], sort=False).mean()
