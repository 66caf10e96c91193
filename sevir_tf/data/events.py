"""An event: some hours of one square of ground, and where its images are stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


class FileEntry(NamedTuple):
    """Where one image type of one event is stored."""

    file_name: str
    """The path of the file, relative to the data folder."""
    file_index: int
    """The place along the first axis of the file's images. Lightning is found by id instead."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    time: datetime
    """The time of the middle frame, in UTC, without a time zone."""
    event_type: str
    """The storm report's type, such as "Hail"; empty for a randomly chosen event."""
    peak_vil: float = field(hash=False)
    """The event's highest VIL code according to the catalog; NaN if unknown."""
    entries: Mapping[str, FileEntry] = field(hash=False)
    """Where each image type is stored."""
    blank_types: frozenset[str] = frozenset()
    """The image types whose highest value is 0 according to the catalog."""


def file_names(events: Iterable[Event]) -> set[str]:
    """Return the names of the files that hold `events`."""
    return {entry.file_name for event in events for entry in event.entries.values()}
