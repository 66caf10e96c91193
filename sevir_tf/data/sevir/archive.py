"""Selecting the usable events from a catalog and the files at hand, as SEVIR's official loader does."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES, SATELLITE_TYPES
from sevir_tf.data.events import Event, FileEntry, file_names
from sevir_tf.data.sevir.catalog import Corners, Row, parse_corners, read_catalog, read_table
from sevir_tf.errors import UserError

CATALOG_NAME = "CATALOG.csv"


class Cause(StrEnum):
    """Why an id is left out. An id with several causes is counted under the first."""

    NO_ROW = "no catalog row"
    MISSING_PIXELS = "missing pixels"
    LISTED_TWICE = "listed twice"
    NO_FILE = "file not found"
    DAMAGED = "damaged"
    SHARES_TIME = "shares time with a held-out event"


class Exclusion(NamedTuple):
    """An id that is left out, and why."""

    id: str
    time: datetime
    cause: Cause
    detail: str = ""
    """The image types or the files concerned."""

    @property
    def reason(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else str(self.cause)


@dataclass(frozen=True)
class Archive:
    """A catalog's ids, sorted into those that can be used and those that cannot."""

    catalog: Path
    data_folder: Path | None
    """It is None if only a catalog was given, and then no file has been looked for."""
    events: tuple[Event, ...]
    """The official selection, sorted by id."""
    satellite_only: tuple[Event, ...]
    """The events that are excluded for their radar alone. Pretraining can use them, though they have no `vil` entry."""
    excluded: tuple[Exclusion, ...]
    """Every id that is not in `events`, sorted."""
    simulated: bool

    @property
    def files(self) -> Path:
        """The data folder. Asking for it raises a UserError if only a catalog was given."""
        if self.data_folder is None:
            raise UserError(f"Give --sevir_data, the folder with {CATALOG_NAME} and data/.")
        return self.data_folder

    def require_events(self) -> None:
        """Raise a UserError that says why, if no event is usable."""
        if self.events:
            return
        if not self.excluded:
            raise UserError(f"Catalog {self.catalog} has no rows. Give SEVIR's CATALOG.csv, or a part of it.")
        counts = Counter(exclusion.cause for exclusion in self.excluded)
        examples = {exclusion.cause: exclusion for exclusion in reversed(self.excluded)}
        causes = "; ".join(
            f"{cause} for {count:,}, such as {examples[cause].id} ({examples[cause].detail})"
            for cause, count in counts.most_common()
        )
        remedy = (
            f"Download the files into {self.data_folder}, or correct --sevir_data."
            if Cause.NO_FILE in counts
            else f"An event needs one row with pct_missing 0 for each of {', '.join(IMAGE_TYPES)}. "
            "--max_missing admits radar with holes."
        )
        raise UserError(f"No usable event in {self.catalog}: {causes}. {remedy}")


class FoundEvent(NamedTuple):
    event: Event
    """It has no `vil` entry if its radar has no row or no file."""
    corners: Corners
    catalog: Path
    data_folder: Path


def open_archive(sevir_data: Path | None, sevir_catalog: Path | None = None, max_missing: float = 0) -> Archive:
    """Index an archive without opening its HDF5 files.

    `sevir_data` is the folder with CATALOG.csv and data/, or data/ itself, or None to judge a catalog alone.
    An event's radar may lack the share `max_missing` of its pixels.
    """
    try:
        data_folder = None if sevir_data is None else _find_data_folder(sevir_data)
        catalog = sevir_catalog or _find_catalog(sevir_data)
        rows = read_catalog(catalog)
        listed = {row.file_name for row in rows}
        absent = {name for name in listed if data_folder and not (data_folder / name).is_file()}
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}. Check the path and its rights.") from error
    events, satellite_only, excluded = select_events(rows, absent, max_missing)
    simulated = is_simulated(file_names([*events, *satellite_only]) or listed)
    return Archive(catalog, data_folder, tuple(events), tuple(satellite_only), tuple(excluded), simulated)


def find_event(sevir_data: Path, sevir_catalog: Path | None, event_id: str) -> FoundEvent:
    """Find one event, even if the official selection drops it: its pixels may be missing, and its radar absent."""
    return find_events(sevir_data, sevir_catalog, [event_id])[0]


def find_events(sevir_data: Path, sevir_catalog: Path | None, ids: Iterable[str]) -> list[FoundEvent]:
    """Find several events as `find_event` does, and read the catalog only once."""
    data_folder, catalog = _find_data_folder(sevir_data), sevir_catalog or _find_catalog(sevir_data)
    rows, cells = read_table(catalog)
    by_id: dict[str, dict[int, Row]] = defaultdict(dict)
    for position, row in enumerate(rows):
        by_id[row.id][position] = row
    return [_found(event_id, by_id[event_id], cells, catalog, data_folder) for event_id in ids]


def _found(event_id: str, own: Mapping[int, Row], cells: pd.DataFrame, catalog: Path, data_folder: Path) -> FoundEvent:
    """Choose among an event's `own` rows, which are given by their position in the catalog's `cells`."""
    if not own:
        raise UserError(
            f"There is no event {event_id!r} in {catalog}. `sevir-tf inspect --output FILE.csv` lists the ids."
        )
    chosen = {}
    for image_type in IMAGE_TYPES:
        listed = [position for position, row in own.items() if row.img_type == image_type]
        listed = [position for position in listed if own[position].pct_missing == 0] or listed
        if len(listed) > 1:
            lines = " and ".join(map(str, cells.index[listed]))
            raise UserError(f"{catalog} lists the {image_type} of {event_id} in lines {lines}. Keep one of them.")
        if listed and (data_folder / own[listed[0]].file_name).is_file():
            chosen[image_type] = listed[0]
        elif image_type in SATELLITE_TYPES:
            lack = f"{data_folder / own[listed[0]].file_name} is not there" if listed else f"{catalog} has no such row"
            raise UserError(f"Event {event_id} needs its {image_type}, and {lack}. Add it, or choose another event.")
    event = _event({image_type: own[position] for image_type, position in chosen.items()})
    return FoundEvent(event, parse_corners(cells.iloc[chosen["ir107"]]), catalog, data_folder)


def is_simulated(names: Iterable[str]) -> bool:
    """Say whether any of these files was written by the simulator."""
    return any(sevir.SIMULATED_MARK in name for name in names)


def _find_data_folder(sevir_data: Path) -> Path:
    if not sevir_data.is_dir():
        raise UserError(f"--sevir_data {sevir_data} is not a folder. Give the folder with {CATALOG_NAME} and data/.")
    return sevir_data / "data" if (sevir_data / "data").is_dir() else sevir_data


def _find_catalog(sevir_data: Path | None) -> Path:
    if sevir_data is None:
        raise UserError(f"Give --sevir_data, the folder with {CATALOG_NAME} and data/, or --sevir_catalog.")
    # The two parents differ when data/ is a symbolic link to another disk.
    for folder in (sevir_data, sevir_data.absolute().parent, sevir_data.resolve().parent):
        if (folder / CATALOG_NAME).is_file():
            return folder / CATALOG_NAME
    raise UserError(
        f"There is no {CATALOG_NAME} in or beside --sevir_data {sevir_data}. Name one with --sevir_catalog."
    )


def select_events(
    rows: Sequence[Row], absent_files: Set[str], max_missing: float = 0
) -> tuple[list[Event], list[Event], list[Exclusion]]:
    """Sort ids into complete events, events with the satellite types only, and exclusions."""
    rows_by_id = defaultdict(list)
    for row in rows:
        rows_by_id[row.id].append(row)
    events, satellite_only, excluded = [], [], []
    for event_id in sorted(rows_by_id):
        listed = rows_by_id[event_id]
        usable, faults = _judge(listed, absent_files, max_missing)
        if not faults:
            events.append(_event(usable))
            continue
        cause = next(cause for cause in Cause if cause in faults)
        time = min(row.time_utc for row in usable.values() or listed)
        excluded.append(Exclusion(event_id, time, cause, ", ".join(faults[cause])))
        if tuple(usable) == SATELLITE_TYPES:
            satellite_only.append(_event(usable))
    return events, satellite_only, excluded


def _judge(
    rows: Sequence[Row], absent_files: Set[str], max_missing: float
) -> tuple[dict[str, Row], dict[Cause, list[str]]]:
    """For the rows of one id, return the usable row of each type, and the types or files at fault by cause."""
    # As in the official selection, rows with missing pixels are dropped before repeats are counted.
    whole_rows = defaultdict(list)
    for row in rows:
        if row.pct_missing == 0:
            whole_rows[row.img_type].append(row)
    usable, faults = {}, defaultdict(list)
    for image_type in IMAGE_TYPES:
        whole = whole_rows[image_type]
        if image_type == "vil" and not whole:
            whole = [row for row in rows if row.img_type == "vil" and row.pct_missing <= max_missing]
        if not whole:
            is_listed = any(row.img_type == image_type for row in rows)
            faults[Cause.MISSING_PIXELS if is_listed else Cause.NO_ROW].append(image_type)
        elif len(whole) > 1:
            faults[Cause.LISTED_TWICE].append(image_type)
        elif whole[0].file_name in absent_files:
            faults[Cause.NO_FILE].append(whole[0].file_name)
        else:
            usable[image_type] = whole[0]
    return usable, faults


def _event(rows: Mapping[str, Row]) -> Event:
    return Event(
        id=rows["ir107"].id,
        time=min(row.time_utc for row in rows.values()),
        event_type=next((row.event_type for row in rows.values() if row.event_type), ""),
        peak_vil=rows["vil"].data_max if "vil" in rows else math.nan,
        entries={image_type: FileEntry(row.file_name, row.file_index) for image_type, row in rows.items()},
        blank_types=frozenset(image_type for image_type, row in rows.items() if row.data_max == 0),
    )
