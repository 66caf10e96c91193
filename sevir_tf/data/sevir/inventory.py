"""What became of each id in a catalog, as a table and as text."""

import logging
from collections.abc import Iterable, Sequence
from itertools import compress

import pandas as pd

from sevir_tf.data.events import Event
from sevir_tf.data.sevir.archive import Archive, Cause, Exclusion
from sevir_tf.data.splits import Splits, shares_time
from sevir_tf.system.console import name_some

logger = logging.getLogger(__name__)

_EXAMPLES = 3


def exclusions(archive: Archive, splits: Splits) -> list[Exclusion]:
    """Return every id of the catalog that is in none of the three sets."""
    return [*archive.excluded, *(Exclusion(event.id, event.time, Cause.SHARES_TIME) for event in splits.overlapping)]


def inventory(archive: Archive, splits: Splits) -> pd.DataFrame:
    """Return `id, time_utc, split, reason` with one row for each id, sorted. Only the split `excluded` has reasons."""
    rows = [(event.id, event.time, name, "") for name, events in _kept(splits).items() for event in events]
    rows += [(each.id, each.time, "excluded", each.reason) for each in exclusions(archive, splits)]
    return pd.DataFrame(sorted(rows), columns=["id", "time_utc", "split", "reason"])


def summary(archive: Archive, splits: Splits) -> str:
    """Say what was kept in each split, and what was left out and why."""
    kept, left_out = _kept(splits), exclusions(archive, splits)
    lines = [
        f"Catalog  {archive.catalog}",
        f"Files    {archive.data_folder or 'not looked for (catalog only)'}",
        *(["This archive is simulated: it holds no real weather."] if archive.simulated else []),
        "",
        f"Events kept: {sum(map(len, kept.values())):,}",
        *(f"  {name:<10} {len(events):>7,}{_date_range(events)}" for name, events in kept.items()),
        *_overlaps(splits),
        "",
        f"Left out: {len(left_out):,}",
        *_by_cause(left_out),
    ]
    if archive.satellite_only:
        lines += ["", f"Left out for their radar alone, and usable for pretraining: {len(archive.satellite_only):,}"]
    return "\n".join(lines)


def log_left_out(archive: Archive, splits: Splits) -> None:
    """Count and name the ids that are in no set, and the held-out events that overlap the training set."""
    log_exclusions(archive, exclusions(archive, splits))
    for line in _overlaps(splits):
        logger.warning("%s", line)


def log_exclusions(archive: Archive, left_out: Sequence[Exclusion]) -> None:
    """Count and name some ids that are left out, by cause."""
    if left_out:
        heading = f"Left out: {len(left_out):,} of the events in {archive.catalog}. `sevir-tf inspect` lists them."
        logger.warning("%s", "\n".join([heading, *_by_cause(left_out)]))


def _kept(splits: Splits) -> dict[str, tuple[Event, ...]]:
    return {"train": splits.train, "validation": splits.validation, "test": splits.test}


def _overlaps(splits: Splits) -> list[str]:
    """Return a sentence for each held-out set that shares time with training, as only the random split allows."""
    lines = []
    for name, events in (("validation", splits.validation), ("test", splits.test)):
        shared = shares_time([event.time for event in events], [event.time for event in splits.train])
        if ids := [event.id for event in compress(events, shared)]:
            lines.append(f"{len(ids):,} of the {name} events overlap a training event in time: {name_some(ids)}.")
    return lines


def _by_cause(left_out: Iterable[Exclusion]) -> list[str]:
    """Return lines that count each cause, the commonest first, with some of its events."""
    groups: dict[Cause, list[Exclusion]] = {}
    for exclusion in left_out:
        groups.setdefault(exclusion.cause, []).append(exclusion)
    lines = []
    for cause, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        shown = _examples(cause, group)
        lines.append(f"  {cause}: {len(group):,}")
        lines += [f"    {each.id} ({each.detail})" if each.detail else f"    {each.id}" for each in shown]
        if len(group) > len(shown):
            lines.append(f"    and {len(group) - len(shown):,} more")
    return lines


def _examples(cause: Cause, group: Sequence[Exclusion]) -> Sequence[Exclusion]:
    """Choose the events to name: every damaged one, and enough to name several absent files."""
    if cause is Cause.DAMAGED:
        return group
    first_of_each_kind = {each.detail: each for each in reversed(group)}
    most = 10 if cause is Cause.NO_FILE else _EXAMPLES
    return sorted({*group[:_EXAMPLES], *first_of_each_kind.values()})[:most]


def _date_range(events: Sequence[Event]) -> str:
    times = [event.time for event in events]
    return f"  {min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M} UTC" if times else ""
