"""One of SEVIR's HDF5 files: checking that it holds what the catalog says, reading its bytes, and writing one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO, FileIO, RawIOBase
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES
from sevir_tf.data.sevir.lightning import FLASH_COLUMNS, Coverage
from sevir_tf.system import outputs

MAX_FLASHES = 10_000_000
"""The most flashes that one event may have."""
MAX_EVENTS = 1_000_000
"""The most events that one file may hold."""
BLOCK_BYTES = 2**18
"""Rows are read in blocks that stay in the processor's cache while their frames are picked out."""
COVERAGE, VIEW = "coverage", "view"
"""Our additions to the format: attributes of the flashes, which hold the fields of their `Coverage`."""


class FileFaultError(Exception):
    """What is wrong with a file, as a phrase. The caller knows the event and names it."""


DAMAGE = (FileFaultError, OSError, KeyError, RuntimeError, ValueError, OverflowError)
"""h5py reports damage by any of these, depending on where HDF5 stumbles on it."""


class Version(NamedTuple):
    """The state of a file, which changes whenever the file is replaced, cut short or written to."""

    inode: int
    size: int
    modified: int


@dataclass(frozen=True)
class Layout:
    """What is needed to find an event's images without asking HDF5 again."""

    image_type: str
    ids: NDArray[np.bytes_]
    dtype: np.dtype[Any]
    offset: int | None
    """The byte at which the first image begins. It is None unless the images are stored as one plain array."""

    def check(self, event_id: str, index: int) -> None:
        """Raise a FileFaultError unless the file holds this event at this index."""
        if index not in range(len(self.ids)):
            raise FileFaultError(f"file_index {index} is past the end of its {len(self.ids)} events")
        stored_id = self.ids[index].decode(errors="replace").strip()
        if stored_id != event_id:
            raise FileFaultError(f"file_index {index} holds another event, {stored_id!r}")


def write_event_file(
    path: Path, event_id: str, image_type: str, values: NDArray[Any], coverage: Coverage | None = None
) -> None:
    """Write a file with one event, whole or not at all.

    `values` are (rows, columns, frames) images, or (K, 5) flashes, which may come with their `coverage`.
    """
    content = BytesIO()  # Built in memory, since HDF5 crashes the process when it meets a full disk.
    with h5py.File(content, "w") as file:
        file["id"] = np.array([event_id.encode()])
        if image_type == "lght":
            file[event_id] = values
            if coverage is not None:
                file[event_id].attrs.update({COVERAGE: coverage.shares, VIEW: coverage.view})
        else:
            file[image_type] = values[np.newaxis]
    with outputs.staged(path) as draft:
        draft.write_bytes(content.getbuffer())


@contextmanager
def open_event_file(path: Path, caches_chunks: bool = True) -> Iterator[EventFile]:
    """Open a file for one thread, and on leaving make sure that it did not change meanwhile."""
    with ExitStack() as resources:
        file = EventFile(resources.enter_context(FileIO(path)), resources, caches_chunks)
        version = file.version()
        yield file
        if file.version() != version:  # HDF5 reads whatever was cut off as zeros.
            raise FileFaultError("it changed while it was being read")


class EventFile:
    """An open file. `version`, `images` and `rows` need it on disk, and the rest anything that can seek and read."""

    def __init__(self, raw: RawIOBase, resources: ExitStack, caches_chunks: bool = True) -> None:
        self._raw = raw
        self._chunk_cache_bytes = None if caches_chunks else 0
        self._resources = resources
        self._opened: h5py.File | None = None

    def version(self) -> Version:
        status = os.fstat(self._raw.fileno())
        return Version(status.st_ino, status.st_size, status.st_mtime_ns)

    def layout(self, image_type: str) -> Layout:
        """Check the shape and the number type of the file's images, and return where they lie."""
        images, ids = self.dataset(image_type), self.dataset("id")
        size, dtype = sevir.SIZES[image_type], DTYPES[image_type]
        if images.shape[1:] != (size, size, sevir.EVENT_FRAMES):
            raise FileFaultError(
                f"{image_type} has shape {images.shape}, not (N, {size}, {size}, {sevir.EVENT_FRAMES})"
            )
        if images.dtype.name != dtype:
            raise FileFaultError(f"{image_type} is stored as {images.dtype.name}, not {dtype}")
        if len(images) > MAX_EVENTS:
            raise FileFaultError(f"it has {len(images):,} events, above the limit of {MAX_EVENTS:,}")
        if ids.shape != (len(images),) or not h5py.check_string_dtype(ids.dtype):
            raise FileFaultError(
                f"id is {ids.dtype} of shape {ids.shape}, not one name for each of {len(images)} events"
            )
        is_plain = images.id.get_storage_size() == images.nbytes
        offset = images.id.get_offset() if is_plain else None
        return Layout(image_type, ids[()].astype(np.bytes_), images.dtype, offset)

    def images(self, layout: Layout, index: int, frames: Sequence[int], rows: slice, columns: slice) -> NDArray[Any]:
        """Read (len(frames), height, width) from an event that is stored as (rows, columns, all frames)."""
        shape = (len(frames), rows.stop - rows.start, columns.stop - columns.start)
        images = np.empty(shape, DTYPES[layout.image_type])
        picked = np.array(frames, np.intp)
        top = 0
        for block in self._row_blocks(layout, index, rows):
            images[:, top : top + len(block)] = block[:, columns].transpose(2, 0, 1)[picked]
            top += len(block)
        return images

    def stored(self, layout: Layout, index: int) -> NDArray[Any]:
        """Read a whole event as it is stored: (rows, columns, frames)."""
        return self.dataset(layout.image_type)[index]

    def rows(self, layout: Layout, index: int, rows: Sequence[int]) -> NDArray[Any]:
        """Read some rows of an event in all its frames: (len(rows), columns, frames)."""
        blocks = [next(self._row_blocks(layout, index, slice(row, row + 1))) for row in rows]
        return np.concatenate(blocks, dtype=DTYPES[layout.image_type])

    def flashes_at_ends(self, event_id: str, count: int) -> NDArray[np.floating]:
        """Read the first and the last `count` of an event's (K, 5) flashes, or all if it has no more."""
        flashes = self._flash_dataset(event_id)
        if len(flashes) <= 2 * count:
            return flashes[()].reshape(-1, len(FLASH_COLUMNS))
        return np.concatenate([flashes[:count], flashes[-count:]])

    def flashes(self, event_id: str) -> NDArray[np.floating]:
        """Read an event's (K, 5) flashes."""
        return self._flash_dataset(event_id)[()].reshape(-1, len(FLASH_COLUMNS))

    def flash_coverage(self, event_id: str) -> Coverage | None:
        """Read when and where lightning was observed, or return None if the file does not say."""
        attributes, size = self.dataset(event_id).attrs, sevir.SIZES["lght"]
        if COVERAGE not in attributes:
            return None
        view = np.broadcast_to(np.asarray(attributes.get(VIEW, True), bool), (size, size))
        return Coverage(np.asarray(attributes[COVERAGE], float).reshape(sevir.EVENT_FRAMES), view)

    def _row_blocks(self, layout: Layout, index: int, rows: slice) -> Iterator[NDArray[Any]]:
        """Yield consecutive (some rows, all columns, all frames). Each block overwrites the one before."""
        if layout.offset is None:
            yield self.dataset(layout.image_type)[index, rows]
            return
        # Unlike h5py, preadv lets other threads run; unlike a memory map, it survives a file that is cut short.
        size = sevir.SIZES[layout.image_type]
        row_bytes = size * sevir.EVENT_FRAMES * layout.dtype.itemsize
        buffer = np.empty((BLOCK_BYTES // row_bytes, size, sevir.EVENT_FRAMES), layout.dtype)
        for row in range(rows.start, rows.stop, len(buffer)):
            block = buffer[: rows.stop - row]
            position = layout.offset + (index * size + row) * row_bytes
            if os.preadv(self._raw.fileno(), [block.data], position) < block.nbytes:
                raise FileFaultError("it is cut short")
            yield block

    def _flash_dataset(self, event_id: str) -> h5py.Dataset:
        flashes = self.dataset(event_id)
        shape, dtype = flashes.shape, flashes.dtype
        if dtype.kind not in "fiu" or (shape[1:] != (len(FLASH_COLUMNS),) and shape != (0,)):
            raise FileFaultError(f"its flashes are {dtype} of shape {shape}, not numbers of shape (K, 5)")
        if shape[0] > MAX_FLASHES:
            raise FileFaultError(f"it lists {shape[0]:,} flashes, above the limit of {MAX_FLASHES:,}")
        return flashes

    def names(self) -> list[str]:
        """List the datasets and groups at the top of the file."""
        return list(self._hdf5())

    def dataset(self, name: str) -> h5py.Dataset:
        """Open a dataset only if its values are in this very file: HDF5 would follow a link to anywhere."""
        link = self._hdf5().get(name, getlink=True)
        if link is None:
            raise FileFaultError(f"it has no dataset {name!r}")
        if not isinstance(link, h5py.HardLink):
            raise FileFaultError(f"{name!r} is an HDF5 link, which could lead out of the data folder")
        dataset = self._hdf5()[name]
        if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
            raise FileFaultError(f"{name!r} is not an array")
        if dataset.external or dataset.is_virtual:
            raise FileFaultError(f"{name!r} has external storage, which could lead out of the data folder")
        return dataset

    def _hdf5(self) -> h5py.File:
        """Open the file through HDF5 on first use, since most reads never need that."""
        if self._opened is None:
            try:
                # Given a path, HDF5 refuses a file that this process has open elsewhere with other locking.
                opened = h5py.File(self._raw, "r", locking=False, rdcc_nbytes=self._chunk_cache_bytes)
                self._opened = self._resources.enter_context(opened)
            except OSError as error:
                raise FileFaultError(f"it is cut short or is not an HDF5 file ({error})") from error
        return self._opened
