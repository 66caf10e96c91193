"""The archive that is copied to. Each image type of each event is a file, which appears whole or not at all."""

import dataclasses
import fcntl
import io
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES
from sevir_tf.data.events import Event, FileEntry
from sevir_tf.data.fetching.listing import Listing
from sevir_tf.data.sevir.archive import CATALOG_NAME, is_simulated
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.errors import UserError
from sevir_tf.system import outputs

NOTE = "FETCHED.txt"
_SPARE_BYTES = 2**17
"""For each file: room for HDF5's headers, the catalog row, and lightning, whose size the catalog does not give."""


class Part(NamedTuple):
    """One image type of one event."""

    event: Event
    image_type: str

    @property
    def source(self) -> FileEntry:
        return self.event.entries[self.image_type]

    @property
    def file_name(self) -> str:
        """Of the copy. It takes nothing from the source's `file_name` but the mark, so it cannot be led anywhere."""
        mark = f"{sevir.SIMULATED_MARK}_" * is_simulated([self.source.file_name])
        return f"{self.image_type}/{self.event.time.year}/SEVIR_{self.image_type.upper()}_{mark}{self.event.id}.h5"

    @property
    def shape(self) -> tuple[int, int, int]:
        return sevir.SIZES[self.image_type], sevir.SIZES[self.image_type], sevir.EVENT_FRAMES

    @property
    def image_bytes(self) -> int:
        """0 for lightning, which is no image."""
        item_bytes = 0 if self.image_type == "lght" else np.dtype(DTYPES[self.image_type]).itemsize
        return int(np.prod(self.shape)) * item_bytes


@dataclass(frozen=True)
class FetchFolder:
    path: Path

    def lacking(self, events: Sequence[Event]) -> list[Part]:
        parts = (Part(event, image_type) for event in events for image_type in IMAGE_TYPES)
        return [part for part in parts if not (self.path / "data" / part.file_name).is_file()]

    def check(self, listing: Listing) -> None:
        """Refuse, without writing, unless the folder is free or was fetched from this same catalog."""
        outputs.OutputFolder(self.path, NOTE).check()
        if (self.path / NOTE).is_file() and (self.path / NOTE).read_bytes() not in (b"", _note(listing)):
            raise UserError(f"--output {self.path} was fetched from another catalog. Choose a new or empty folder.")

    def check_space(self, parts: Sequence[Part]) -> None:
        needed = sum(part.image_bytes + _SPARE_BYTES for part in parts)
        data = self.path / "data"
        free = shutil.disk_usage(next(folder for folder in (data, *data.parents) if folder.exists())).free
        if needed > free:
            raise UserError(
                f"The events need {needed / 1e9:,.2f} GB, but --output {self.path} has {free / 1e9:,.2f} GB free. "
                "Lower --num_events or choose another disk."
            )

    @contextmanager
    def claim(self, listing: Listing) -> Iterator[None]:
        """Hold the folder against other jobs. The note is the lock too, so no kill leaves a folder without it."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / NOTE).open("ab", buffering=0) as note:
            try:
                fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"Another job is writing {self.path}. Wait, or choose another --output.") from None
            self.check(listing)  # Another job may have come and gone since the first check.
            if not (self.path / NOTE).stat().st_size:
                note.write(_note(listing))
            for draft in (f".{CATALOG_NAME}", "data/*/*/.SEVIR_"):
                for leftover in list(self.path.glob(f"{draft}*{outputs.SCRATCH_SUFFIX}")):
                    shutil.rmtree(leftover, ignore_errors=True)
            yield

    def write(self, part: Part, values: NDArray[Any]) -> None:
        """`values` are images as stored, (rows, columns, frames), or (K, 5) flashes."""
        content = io.BytesIO()  # Built in memory, since HDF5 crashes the process when it meets a full disk.
        with h5py.File(content, "w") as file:
            file["id"] = np.array([part.event.id.encode()])
            if part.image_type == "lght":
                file[part.event.id] = values
            else:
                file[part.image_type] = values[np.newaxis]
        with outputs.staged(self.path / "data" / part.file_name) as draft:
            draft.write_bytes(content.getbuffer())

    def write_catalog(self, listing: Listing) -> list[Event]:
        """List and return the events whose files are all here, from this fetch or an earlier one."""
        incomplete = {part.event.id for part in self.lacking(listing.events)}
        copies = [_as_copied(event) for event in listing.events if event.id not in incomplete]
        EventReader(self.path / "data").check(copies)
        if copies:
            outputs.write_text(self.path / CATALOG_NAME, listing.catalog_of(copies))
        return copies


def _as_copied(event: Event) -> Event:
    return dataclasses.replace(
        event, entries={name: FileEntry(Part(event, name).file_name, 0) for name in event.entries}
    )


def _note(listing: Listing) -> bytes:
    return f"Written by sevir-tf fetch, from the catalog with the SHA-256 digest {listing.digest}\n".encode()
