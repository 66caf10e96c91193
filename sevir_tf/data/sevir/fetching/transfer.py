"""Moving events from the source's large files into the folder."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sevir_tf.data.sevir.event_file import DAMAGE, EventFile, Layout
from sevir_tf.data.sevir.fetching.folder import FetchFolder, Part
from sevir_tf.data.sevir.fetching.listing import THREADS
from sevir_tf.data.sevir.fetching.remote import Remote, RemoteFile, TransferError
from sevir_tf.system.memory import without_garbage_collection
from sevir_tf.system.parallel import read_ahead


class _Download(NamedTuple):
    part: Part
    values: Callable[[], NDArray[Any]]
    """Returns the part's values, and may be called on any thread."""


def transfer(remote: Remote, sizes: Mapping[str, int], parts: Sequence[Part], folder: FetchFolder) -> dict[str, str]:
    """Copy `parts`, and return, by id, what is wrong with each event that the source does not hold as listed.

    HDF5 only finds the images. Their bytes come in one request each, several at a time, which h5py's lock would forbid.
    """
    faults: dict[str, str] = {}
    downloads = _downloads(remote, sizes, parts, faults)
    arrivals = read_ahead(lambda download: (download.part, download.values()), downloads, THREADS, THREADS)
    total = sum(part.image_bytes for part in parts)
    with tqdm(desc="Fetching", total=total, unit="B", unit_scale=True, disable=None) as progress:
        for part, values in arrivals:
            folder.write(part, values)
            progress.update(part.image_bytes)
    return faults


def _downloads(
    remote: Remote, sizes: Mapping[str, int], parts: Sequence[Part], faults: dict[str, str]
) -> Iterator[_Download]:
    """Locate each part, opening each of the source's files once, and add to `faults` those that are not there."""
    parts_by_file = defaultdict(list)
    for part in parts:
        parts_by_file[part.source.file_name].append(part)
    for file_name, stored in parts_by_file.items():
        with ExitStack() as resources:
            file = EventFile(RemoteFile(remote, f"data/{file_name}", sizes[file_name]), resources)
            layout_of = functools.cache(file.layout)
            for part in stored:
                try:
                    # h5py holds its lock while it waits for fsspec's thread, which must not collect an h5py object.
                    with without_garbage_collection():
                        values = _locate(remote, file, layout_of, part)
                except TransferError:
                    raise
                except DAMAGE as error:
                    faults[part.event.id] = f"{file_name}: {error}"
                else:
                    yield _Download(part, values)


def _locate(
    remote: Remote, file: EventFile, layout_of: Callable[[str], Layout], part: Part
) -> Callable[[], NDArray[Any]]:
    if part.image_type == "lght":
        flashes = file.flashes(part.event.id)
        return lambda: flashes
    layout, (file_name, index) = layout_of(part.image_type), part.source
    layout.check(part.event.id, index)
    if layout.offset is None:
        images = file.stored(layout, index)
        return lambda: images
    span = (f"data/{file_name}", layout.offset + index * part.image_bytes, part.image_bytes)
    return lambda: np.frombuffer(remote.read(*span), layout.dtype).reshape(part.shape)
