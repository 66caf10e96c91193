"""The archive that is copied to. Each image type of each event is a file, which appears whole or not at all."""

import dataclasses
import hashlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES
from sevir_tf.data.events import Event, FileEntry
from sevir_tf.data.sevir.archive import CATALOG_NAME, is_simulated
from sevir_tf.data.sevir.event_file import write_event_file
from sevir_tf.data.sevir.fetching.listing import Listing
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.errors import UserError
from sevir_tf.system import outputs

logger = logging.getLogger(__name__)

NOTE = "FETCHED.txt"
_CATALOG_LINE = b"It wrote a catalog with the digest "
_SPARE_BYTES = 2**17
"""Each file needs room for HDF5's headers, the catalog row, and lightning, whose size the catalog does not give."""


class Part(NamedTuple):
    """One image type of one event."""

    event: Event
    image_type: str

    @property
    def source(self) -> FileEntry:
        return self.event.entries[self.image_type]

    @property
    def file_name(self) -> str:
        """The copy's name. It takes only the mark from the source's name, which thus cannot lead it elsewhere."""
        mark = f"{sevir.SIMULATED_MARK}_" if is_simulated([self.source.file_name]) else ""
        return f"{self.image_type}/{self.event.time.year}/SEVIR_{self.image_type.upper()}_{mark}{self.event.id}.h5"

    @property
    def shape(self) -> tuple[int, int, int]:
        return sevir.SIZES[self.image_type], sevir.SIZES[self.image_type], sevir.EVENT_FRAMES

    @property
    def image_bytes(self) -> int:
        """The size of the images, which is 0 for lightning."""
        item_bytes = 0 if self.image_type == "lght" else np.dtype(DTYPES[self.image_type]).itemsize
        return int(np.prod(self.shape)) * item_bytes


@dataclass(frozen=True)
class FetchFolder:
    path: Path

    @property
    def output(self) -> outputs.OutputFolder:
        return outputs.OutputFolder(self.path, NOTE)

    def lacking(self, events: Sequence[Event]) -> list[Part]:
        """Return the parts of `events` that are not in the folder yet."""
        parts = (Part(event, image_type) for event in events for image_type in IMAGE_TYPES)
        return [part for part in parts if not (self.path / "data" / part.file_name).is_file()]

    def check(self, listing: Listing) -> None:
        """Refuse, without writing, unless the folder is free or was fetched from this same catalog."""
        self.output.check()
        note = self.output.note.read_bytes() if self.output.note.is_file() else b""
        if note and not note.startswith(_heading(listing)):
            raise UserError(f"--output {self.path} was fetched from another catalog. Choose a new or empty folder.")

    def check_space(self, parts: Sequence[Part]) -> None:
        """Refuse `parts` for which the disk has no room."""
        needed = sum(part.image_bytes + _SPARE_BYTES for part in parts)
        free = outputs.free_bytes(self.path / "data")
        if needed > free:
            raise UserError(
                f"The events need {needed / 1e9:,.2f} GB, but --output {self.path} has {free / 1e9:,.2f} GB free. "
                "Lower --num_events or choose another disk."
            )

    @contextmanager
    def claim(self, listing: Listing) -> Iterator[None]:
        """Hold the folder against other jobs."""
        with self.output.held():
            self.check(listing)  # Another job may have come and gone since the first check.
            if not self.output.note.stat().st_size:
                self._add_to_note(_heading(listing))
            if _CATALOG_LINE not in self.output.note.read_bytes():  # The first release did not record its catalog.
                self._add_to_note(_catalog_line(listing.catalog_of(self._copies(listing)).encode()))
            for folder in (self.path, *self.path.glob("data/*/*/")):
                outputs.remove_drafts(folder)
            yield

    def write(self, part: Part, values: NDArray[Any]) -> None:
        """Store a part, whose `values` are images as stored, (rows, columns, frames), or (K, 5) flashes."""
        write_event_file(self.path / "data" / part.file_name, part.event.id, part.image_type, values)

    def discard_damaged(self, parts: Sequence[Part]) -> dict[str, str]:
        """Delete those of the `parts` just written that hold no real data, and say by id what is wrong with them."""
        reader, faults = EventReader(self.path / "data"), {}
        for part in parts:
            path = self.path / "data" / part.file_name
            if path.is_file() and (found := reader.examine([_as_copied(part.event)], [part.image_type])[1]):
                faults[part.event.id] = f"{part.source.file_name}: {found[0].problem}"
                path.unlink()
        return faults

    def write_catalog(self, listing: Listing) -> list[Event]:
        """List and return the events whose files are all here, from this fetch or an earlier one.

        A catalog that the user has edited stays if there is nothing to add, and is kept under another name if there is.
        """
        copies, path = self._copies(listing), self.path / CATALOG_NAME
        EventReader(self.path / "data").check(copies)
        if not copies:
            return copies
        text, note = listing.catalog_of(copies), self.output.note.read_bytes()
        is_new = _catalog_line(text.encode()) not in note
        if path.is_file() and _catalog_line(path.read_bytes()) not in note:
            if not is_new:
                logger.warning("%s has been edited, and is left as it is.", path)
                return copies
            self._keep_edits(path)
        if is_new:
            self._add_to_note(_catalog_line(text.encode()))
        outputs.write_text(path, text)
        return copies

    def _copies(self, listing: Listing) -> list[Event]:
        incomplete = {part.event.id for part in self.lacking(listing.events)}
        return [_as_copied(event) for event in listing.events if event.id not in incomplete]

    def _keep_edits(self, catalog: Path) -> None:
        names = (catalog.with_stem(f"{catalog.stem}_edited_{number}") for number in itertools.count(1))
        kept = next(name for name in names if not name.exists())
        with outputs.staged(kept) as draft:
            draft.write_bytes(catalog.read_bytes())
        logger.warning(
            "%s had been edited, and is written anew. Your edits are kept in %s, which --sevir_catalog accepts.",
            catalog,
            kept,
        )

    def _add_to_note(self, line: bytes) -> None:
        """Append, since replacing the note would replace the lock."""
        with outputs.writing(self.output.note), self.output.note.open("ab") as note:
            note.write(line)


def _as_copied(event: Event) -> Event:
    return dataclasses.replace(
        event, entries={name: FileEntry(Part(event, name).file_name, 0) for name in event.entries}
    )


def _catalog_line(content: bytes) -> bytes:
    return _CATALOG_LINE + hashlib.sha256(content).hexdigest().encode() + b"\n"


def _heading(listing: Listing) -> bytes:
    return f"Written by sevir-tf fetch, from the catalog with the SHA-256 digest {listing.digest}\n".encode()
