"""Small archives in SEVIR's format, with values that the tests know."""

import functools
import os
import shutil
from contextlib import contextmanager
from datetime import datetime

import h5py
import numpy as np
import pandas as pd

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES

TIMES = {
    "R1": datetime(2018, 3, 4, 5, 6),
    "S2": datetime(2019, 5, 26, 0, 55),
    "S3": datetime(2019, 6, 2, 18, 30),
}
FLASHES = np.array([[0, 35, -98, 7, 3], [299, 35, -98, 7, 3], [-7300, 35, -98, 47, 0]], "float32")


def catalog_table(times=TIMES):
    """A clean catalog with one file for each type, which holds the events in the order given."""
    return pd.DataFrame(
        {
            "id": event_id,
            "file_name": f"{image_type}/{image_type}.h5",
            "file_index": 0 if image_type == "lght" else index,
            "img_type": image_type,
            "time_utc": time,
            "event_type": "Heavy Rain" if event_id.startswith("S") else None,
            "proj": sevir.PROJECTION,
            "data_max": 100.5 + index if image_type == "vil" else -30.25,
            "pct_missing": 0.0,
        }
        for image_type in IMAGE_TYPES
        for index, (event_id, time) in enumerate(times.items())
    )


@functools.cache
def noise(image_type):
    """One event as stored, (rows, columns, frames), over the whole range of its dtype."""
    size, limits = sevir.SIZES[image_type], np.iinfo(DTYPES[image_type])
    random = np.random.default_rng(IMAGE_TYPES.index(image_type))
    return random.integers(limits.min, limits.max, (size, size, sevir.EVENT_FRAMES), limits.dtype, endpoint=True)


def write_images(path, image_type, filled=1, userblock_size=None, **options):
    """Write the events of TIMES. Only the one at `filled` is written, which keeps the file sparse."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = noise(image_type)
    with h5py.File(path, "w", userblock_size=userblock_size) as file:
        file["id"] = np.array(list(TIMES), "S")
        options = {"shape": (len(TIMES), *stored.shape), "dtype": stored.dtype} | options
        images = file.create_dataset(image_type, **options)
        if filled is None:
            images[0, 0, 0] = 1
        else:
            images[filled] = stored


def written_catalog(filled=1):
    """The catalog of `write_archive`, whose data_max says that the empty events are meant to be so."""
    table = catalog_table()
    is_filled = table.id == (None if filled is None else list(TIMES)[filled])
    return table.assign(data_max=table.data_max.where(is_filled, 0))


def write_archive(folder, filled=1):
    """Write the events of TIMES: S2 has `noise` and FLASHES, and the others are empty."""
    for image_type in ("ir069", "ir107", "vil"):
        write_images(folder / "data" / image_type / f"{image_type}.h5", image_type, filled)
    (folder / "data/lght").mkdir()
    with h5py.File(folder / "data/lght/lght.h5", "w") as file:
        file["id"] = np.array(list(TIMES), "S")
        file["R1"], file["S2"], file["S3"] = np.zeros((0, 5), "float32"), FLASHES, np.zeros(0, "float32")
    written_catalog(filled).to_csv(folder / "CATALOG.csv", index=False)
    return folder


def linked_copy(archive, folder):
    """An archive whose catalog may be edited, and whose files are links until `editing` copies one."""
    shutil.copytree(archive / "data", folder / "data", copy_function=os.symlink)
    shutil.copy(archive / "CATALOG.csv", folder)
    return folder


@contextmanager
def editing(archive, event_id, image_type):
    """Yield the file of one type of an event of a `linked_copy`, and the event's index in it."""
    row = pd.read_csv(archive / "CATALOG.csv", index_col=["id", "img_type"]).loc[event_id, image_type]
    path = archive / "data" / row.file_name
    if path.is_symlink():
        original = path.resolve()
        path.unlink()
        shutil.copy(original, path)
    with h5py.File(path, "r+") as file:
        yield file, row.file_index


@contextmanager
def editing_catalog(archive):
    table = pd.read_csv(archive / "CATALOG.csv", parse_dates=["time_utc"])
    yield table
    table.to_csv(archive / "CATALOG.csv", index=False)


def add_event(archive, event_id, time):
    """Let an archive grow by an event of noise, in a file of its own."""
    with h5py.File(archive / "data" / f"{event_id}.h5", "w") as file:
        file["id"], file[event_id] = np.array([event_id], "S"), FLASHES
        for image_type in ("ir069", "ir107", "vil"):
            file[image_type] = noise(image_type)[np.newaxis]
    rows = catalog_table({event_id: time}).assign(file_name=f"{event_id}.h5")
    pd.concat([pd.read_csv(archive / "CATALOG.csv"), rows]).to_csv(archive / "CATALOG.csv", index=False)


def write_flat_file(path, scenes):
    """Write the frames of some scenes as the official script does, in chunks and without ids."""
    with h5py.File(path, "w") as file:
        for name in IMAGE_TYPES:
            data = np.concatenate([scene[name] for scene in scenes])
            file.create_dataset(name, data=data, maxshape=(None, *data.shape[1:]))
    return path
