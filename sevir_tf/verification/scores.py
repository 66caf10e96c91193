"""From sums over pixels to scores, in VIL codes and under the official column names."""

import itertools
from collections.abc import Iterator

import pandas as pd

from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.verification import contingency, fractions
from sevir_tf.verification.tally import KEYS


def sum_by(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    sums = [column for column in tallies.select_dtypes("number") if column not in KEYS and column not in keys]
    return tallies.groupby(list(keys), sort=False)[sums].sum()


def scores(sums: pd.DataFrame, when_empty: float = float("nan")) -> pd.DataFrame:
    """The scores of each row of sums. A ratio of zero to zero is `when_empty`, and any other over zero is NaN."""
    sums = sums.astype(float)  # HSS multiplies counts, which would overflow 64-bit integers on the whole test set.
    pixels = sums.pixels.where(sums.pixels > 0)
    columns = {"mse": sums.squared_error / pixels, "mae": sums.absolute_error / pixels}
    for name, (numerator, denominator) in _ratios(sums):
        score = numerator / denominator.where(denominator > 0)
        columns[name] = score.mask((numerator == 0) & (denominator == 0), when_empty)
    if "ssim_sum" in sums:
        columns["ssim"] = sums.ssim_sum / sums.ssim_frames.where(sums.ssim_frames > 0)
    return pd.DataFrame(columns)


def pooled(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """One row per system and value of `keys`: counts summed over all frames and divided once."""
    return scores(sum_by(tallies, "system", *keys))


def of_each_event(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """As the thesis scores an event: alone, and with 1 where it has nothing to count. NaN if it has no radar."""
    sums = sum_by(tallies, "system", *keys, "id")
    return scores(sums, when_empty=1).where(sums.pixels > 0, axis=0)


def averaged_over_events(tallies: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The thesis's protocol, with one row per system and value of `keys`."""
    return of_each_event(tallies, *keys).groupby(["system", *keys], sort=False).mean()


def mean_csi(table: pd.DataFrame) -> pd.Series:
    """Over those of the six thresholds that were observed, so that every model is averaged over the same ones."""
    observed = {each: table[f"csi{each}"].where(table[f"pod{each}"].notna()) for each in THRESHOLDS}
    return pd.DataFrame(observed).mean(axis=1)


def counts_at(sums: pd.DataFrame, threshold: int) -> contingency.Counts:
    return contingency.Counts(*(sums[f"{name}{threshold}"] for name in contingency.Counts._fields))


def _ratios(sums: pd.DataFrame) -> Iterator[tuple[str, tuple[pd.Series, pd.Series]]]:
    """Each skill score's name and (numerator, denominator)."""
    counts = {threshold: counts_at(sums, threshold) for threshold in THRESHOLDS}
    for threshold, (name, ratio) in itertools.product(counts, contingency.RATIOS.items()):
        yield f"{name}{threshold}", ratio(counts[threshold])
    for threshold in counts:
        yield f"hss{threshold}", contingency.heidke(counts[threshold], sums.pixels)
    for where in itertools.product(fractions.THRESHOLDS, fractions.SCALES):
        name, overlap, total = (fractions.column(part, *where) for part in ("fss", "overlap", "total"))
        if total in sums:
            yield name, (sums[overlap], sums[total])
