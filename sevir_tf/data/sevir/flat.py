"""The official baselines' flat files, such as synrad_training.h5: frames in stored units, without events."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES, Arrays
from sevir_tf.data.episodes import Case
from sevir_tf.data.fingerprints import Hashes, frame_hashes, joined, row_hashes
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.event_file import DAMAGE, EventFile, FileFaultError, open_event_file
from sevir_tf.data.source import Crop
from sevir_tf.errors import UserError
from sevir_tf.system.console import name_some

BLOCK_FRAMES = 32
"""The files' chunks span many frames, so frames are read in runs of this many."""
_HASHED_AT_ONCE = 10_000


class FlatFile:
    """Reads a flat file, which it checks when it is constructed. It is thread-safe and keeps nothing open."""

    size = sevir.INPUT_SIZE

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.frames = _count_frames(file)
            self.simulated = sevir.SIMULATED_MARK in path.name.upper()

    def read(self, frames: range, crop: Crop | None = None) -> Arrays:
        """Return consecutive frames, whole or cropped, as (frames, height, width, 1) for each type."""
        crop = crop or Crop(0, 0, sevir.INPUT_SIZE)
        with self._open(caches_chunks=False) as file:
            if _count_frames(file) != self.frames:
                raise FileFaultError("its number of frames has changed")
            return {name: _read_frames(file.dataset(name), frames, *crop.slices(name)) for name in IMAGE_TYPES}

    def hash_frames(self, count: int) -> tuple[Hashes, Hashes]:
        """Sample the middle row of each of the first `count` frames.

        Returns:
            A hash of all image types for each frame, and the `frame_hashes` that find these frames in an archive.
        """
        contents, frames = [], []
        with self._open() as file:
            for start in range(0, count, _HASHED_AT_ONCE):
                some = slice(start, min(start + _HASHED_AT_ONCE, count))
                rows = {name: file.dataset(name)[some, sevir.SIZES[name] // 2, :, 0] for name in IMAGE_TYPES}
                contents.append(row_hashes(np.hstack(list(rows.values()))))
                frames.append(frame_hashes(rows["ir107"]))
        return joined(contents), joined(frames)

    def cases(self, frames: range) -> dict[str, Callable[[], Case]]:
        """Return readers of blocks that cover `frames` once, each named after its first frame."""
        blocks = {
            f"frame {start:09d}": range(start, min(start + BLOCK_FRAMES, frames.stop))
            for start in frames[::BLOCK_FRAMES]
        }
        return {name: functools.partial(self._case, name, block) for name, block in blocks.items()}

    def _case(self, name: str, frames: range) -> Case:
        return Case(name, frames.start, None, Scene(name, self.read(frames), simulated=self.simulated))

    @contextmanager
    def _open(self, caches_chunks: bool = True) -> Iterator[EventFile]:
        try:
            with open_event_file(self.path, caches_chunks) as file:
                yield file
        except DAMAGE as error:
            raise UserError(
                f"Cannot read frames from {self.path}: {getattr(error, 'strerror', None) or error}. "
                "Give a file made by the official make_synrad_dataset.py."
            ) from error


def _read_frames(dataset: h5py.Dataset, frames: range, rows: slice, columns: slice) -> NDArray[Any]:
    """Read only the bytes of `frames`, although a chunk of a large file is a small tile of some 600 frames.

    With a chunk cache HDF5 reads whole chunks. Without one it reads row by row, unless it is asked for one whole tile.
    """
    _, size, _, _ = dataset.shape
    _, height, width, _ = dataset.chunks or dataset.shape
    images = np.empty((len(frames), size, size, 1), dataset.dtype.newbyteorder("="))
    for top in range(rows.start - rows.start % height, rows.stop, height):
        for left in range(columns.start - columns.start % width, columns.stop, width):
            tile = np.s_[top : top + height, left : left + width]
            images[:, *tile] = dataset[frames.start : frames.stop, *tile]
    return np.ascontiguousarray(images[:, rows, columns])


def _count_frames(file: EventFile) -> int:
    if absent := [name for name in IMAGE_TYPES if name not in file.names()]:
        found = name_some(file.names(), most=12) or "none"
        raise FileFaultError(f"it has no dataset {', '.join(absent)}; its keys are {found}")
    datasets = {name: file.dataset(name) for name in IMAGE_TYPES}
    for name, dataset in datasets.items():
        size = sevir.SIZES[name]
        if dataset.shape[1:] != (size, size, 1) or not np.issubdtype(dataset.dtype, np.number):
            raise FileFaultError(f"{name} is {dataset.dtype} of shape {dataset.shape}, not (N, {size}, {size}, 1)")
    counts = {name: len(dataset) for name, dataset in datasets.items()}
    if len(set(counts.values())) > 1 or not counts["vil"]:
        raise FileFaultError(f"its types must have equally many frames, and some; they have {counts}")
    return counts["vil"]
