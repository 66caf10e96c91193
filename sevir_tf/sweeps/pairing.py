"""The paired differences between the rows of a comparison and one of them, the reference."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import AVERAGED_PROTOCOLS
from sevir_tf.system.console import counted
from sevir_tf.verification import bootstrap
from sevir_tf.verification.differences import Sample, difference
from sevir_tf.verification.stored import StoredScores

Row = tuple[str, str]
"""A label and a system."""
BASELINE = "baseline"
"""The label of the rows that belong to no run."""

_COLUMNS = ["label", "system", "against", "against_system", "score", "value", "low", "high", "runs", "against_runs"]


def pair(
    rows: Mapping[Row, Sequence[StoredScores]], names: Sequence[str], against: str | None
) -> tuple[pd.DataFrame, str]:
    """Subtract the reference from every other row.

    Args:
        rows: The scores of each row's seeds, which must all be of the same events and frames.
        names: The scores that all of them have.
        against: The reference's label, or a baseline's name. Without it, the reference is the first row.

    Returns:
        A table with the 95% interval of each row and score, and sentences on what those intervals cover.
    """
    reference = _reference(rows, against)
    sets = {each.path: each for seeds in rows.values() for each in seeds}
    undated = [path for path, each in sets.items() if each.days.isna().any()]
    days = 0 if undated else rows[reference][0].days.nunique()

    @functools.lru_cache(maxsize=len(rows[reference]))
    def resampled(path: Path) -> dict[str, pd.DataFrame]:
        scores = sets[path]
        return bootstrap.resample(scores.events.assign(day=scores.days), scores.label("protocol") in AVERAGED_PROTOCOLS)

    def sample(row: Row) -> Sample:
        system = row[1]
        seeds = pd.DataFrame([each.table.loc[system, names] for each in rows[row]], dtype=float)
        drawn = [resampled(each.path)[system] for each in rows[row]] if days >= bootstrap.FEWEST_DAYS else []
        return Sample.of(seeds, drawn)

    subtracted = sample(reference)
    records = [
        (*row, *reference, *estimate, len(rows[row]), len(rows[reference]))
        for row in rows
        if row != reference
        for estimate in difference(sample(row), subtracted, days).itertuples(index=False)
    ]
    table = pd.DataFrame(records, columns=_COLUMNS).assign(days=days or None)
    if undated:
        return table, f"There are no intervals, as {undated[0]} lacks the times of its events. Evaluate that run again."
    return table, _coverage(days, [len(seeds) for (label, _), seeds in rows.items() if label != BASELINE])


def _reference(rows: Mapping[Row, object], against: str | None) -> Row:
    named: dict[str, Row] = {}
    for label, system in rows:
        named.setdefault(system if label == BASELINE else label, (label, system))
    if against is None:
        return next(iter(rows))
    if against not in named:
        raise UserError(f"--against {against} is not a row that has scores. Choose from: {'; '.join(named)}.")
    return named[against]


def _coverage(days: int, seeds: Sequence[int]) -> str:
    if days < bootstrap.FEWEST_DAYS:
        return (
            f"There are no intervals: they need events on at least {bootstrap.FEWEST_DAYS} days, and these are on "
            f"{counted(days, 'day')}. Any difference may be chance."
        )
    notes = [f"The 95% intervals come from the same resamples of {days:,} whole days for every row."]
    if days < bootstrap.AMPLE_DAYS:
        notes.append("With so few days they are rough, and may be too narrow.")
    if max(seeds) > 1:
        notes.append("They include the spread between a row's seeds.")
    if min(seeds) == 1:
        notes.append("A row with one seed stands for that one model, and another seed may rank differently.")
    return " ".join(notes)
