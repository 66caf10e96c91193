"""Small archives in SEVIR's format, with values that the tests know."""

import functools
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


def write_archive(folder, filled=1):
    """Write the events of TIMES: S2 has `noise` and FLASHES, and the others are empty."""
    for image_type in ("ir069", "ir107", "vil"):
        write_images(folder / "data" / image_type / f"{image_type}.h5", image_type, filled)
    (folder / "data/lght").mkdir()
    with h5py.File(folder / "data/lght/lght.h5", "w") as file:
        file["id"] = np.array(list(TIMES), "S")
        file["R1"], file["S2"], file["S3"] = np.zeros((0, 5), "float32"), FLASHES, np.zeros(0, "float32")
    catalog_table().to_csv(folder / "CATALOG.csv", index=False)
    return folder
