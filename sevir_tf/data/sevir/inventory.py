"""What became of each id in a catalog, as a table and as text."""

from collections.abc import Sequence

import pandas as pd

from sevir_tf.data.events import Event
from sevir_tf.data.sevir.archive import Archive
from sevir_tf.data.splits import Splits

OVERLAP_REASON = "shares time with a held-out event"
_EXAMPLES = 3


def inventory(archive: Archive, splits: Splits) -> pd.DataFrame:
    """One row per id, sorted: `id, time_utc, split, reason`. Only the split `excluded` has reasons."""
    rows = [(event.id, event.time, name, "") for name, events in _kept(splits).items() for event in events]
    rows += [(event.id, event.time, "excluded", OVERLAP_REASON) for event in splits.overlapping]
    rows += [(exclusion.id, exclusion.time, "excluded", exclusion.reason) for exclusion in archive.excluded]
    return pd.DataFrame(sorted(rows), columns=["id", "time_utc", "split", "reason"])


def summary(archive: Archive, splits: Splits) -> str:
    """What was kept in each split, and what was left out and why."""
    kept, left_out = _kept(splits), _left_out(archive, splits)
    lines = [
        f"Catalog  {archive.catalog}",
        f"Files    {archive.data_folder or 'not looked for (catalog only)'}",
        *(["This archive is simulated: it holds no real weather."] if archive.simulated else []),
        "",
        f"Events kept: {sum(map(len, kept.values())):,}",
        *(f"  {name:<10} {len(events):>7,}{_date_range(events)}" for name, events in kept.items()),
        "",
        f"Left out: {sum(map(len, left_out.values())):,}",
    ]
    for cause, entries in left_out.items():
        lines.append(f"  {cause}: {len(entries):,}")
        lines += [f"    {entry}" for entry in entries[:_EXAMPLES]]
        if len(entries) > _EXAMPLES:
            lines.append(f"    and {len(entries) - _EXAMPLES:,} more")
    if archive.satellite_only:
        lines += ["", f"Left out for their radar alone, and usable for pretraining: {len(archive.satellite_only):,}"]
    return "\n".join(lines)


def _kept(splits: Splits) -> dict[str, tuple[Event, ...]]:
    return {"train": splits.train, "validation": splits.validation, "test": splits.test}


def _left_out(archive: Archive, splits: Splits) -> dict[str, list[str]]:
    """A line of text for each id that is left out, by cause, with the commonest cause first."""
    entries: dict[str, list[str]] = {}
    for exclusion in archive.excluded:
        entries.setdefault(exclusion.cause, []).append(f"{exclusion.id} ({exclusion.detail})")
    if splits.overlapping:
        entries[OVERLAP_REASON] = [event.id for event in splits.overlapping]
    return dict(sorted(entries.items(), key=lambda item: -len(item[1])))


def _date_range(events: Sequence[Event]) -> str:
    times = [event.time for event in events]
    return f"  {min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M} UTC" if times else ""
