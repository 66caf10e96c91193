"""What a source has on offer: its catalog, and which of the files are there."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sevir_tf.data.events import Event, file_names
from sevir_tf.data.sevir.archive import CATALOG_NAME, select_events
from sevir_tf.data.sevir.catalog import MAX_BYTES, Row, catalog_text, read_table
from sevir_tf.data.sevir.fetching.remote import Remote
from sevir_tf.errors import UserError
from sevir_tf.system.parallel import read_ahead

THREADS = 8
"""The number of requests under way at once. They wait for the network, so the number of cores does not matter."""


@dataclass(frozen=True)
class Listing:
    digest: str
    """The digest of the catalog's bytes. It tells one source from another, whichever mirror serves it."""
    events: Sequence[Event]
    """The official selection."""
    rows: Sequence[Row]
    cells: pd.DataFrame
    """The text of each of `rows`."""

    def catalog_of(self, copies: Sequence[Event]) -> str:
        """Return CSV with the source's rows for events that are now stored elsewhere."""
        entries = {(event.id, image_type): entry for event in copies for image_type, entry in event.entries.items()}
        rows = {
            position: row._replace(**entries[row.id, row.img_type]._asdict())
            for position, row in enumerate(self.rows)
            if (row.id, row.img_type) in entries and row.pct_missing == 0
        }
        return catalog_text(rows, self.cells)


def read_listing(remote: Remote) -> Listing:
    """Download the source's catalog, and select its complete events."""
    size = remote.size(CATALOG_NAME)
    if size is None:
        raise UserError(f"Found no {CATALOG_NAME} at --source {remote.url}. Give the place that has it and data/.")
    if size > MAX_BYTES:
        raise UserError(f"The {CATALOG_NAME} at --source {remote.url} has {size:,} bytes. Give a SEVIR archive.")
    content = remote.read(CATALOG_NAME, 0, size)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, CATALOG_NAME)
        path.write_bytes(content)
        try:
            rows, cells = read_table(path)
        except UserError as error:
            raise UserError(str(error).replace(folder, remote.url)) from None
    events, _, _ = select_events(rows, absent_files=set())
    return Listing(hashlib.sha256(content).hexdigest(), events, rows, cells)


def file_sizes(remote: Remote, events: Sequence[Event]) -> dict[str, int]:
    """Return the size in bytes, by `file_name`, of those of the events' files that the source has."""
    names = sorted(file_names(events))
    sizes = read_ahead(lambda name: remote.size(f"data/{name}"), names, ahead=THREADS, threads=THREADS)
    return {name: size for name, size in zip(names, sizes, strict=True) if size is not None}
