"""The inputs with which the runs in tests/released/format_1 were made. They must never change."""

from datetime import datetime
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

STORED = Path(__file__).with_name("format_1")
TIMES = {
    "R1": datetime(2018, 3, 4, 5, 6),
    "R2": datetime(2018, 7, 8, 9, 10),
    "S3": datetime(2019, 5, 26, 0, 55),
    "S4": datetime(2019, 6, 2, 18, 30),
}


def event(number):
    """Waves of rain that drift under their clouds: four image types, each (49, height, width, 1)."""

    def waves(size):
        frame, y, x = np.ogrid[:49, 0 : 384 : 384 / size, 0 : 384 : 384 / size]
        y, x = y - (2 + number) * frame, x - (5 - number) * frame
        return (np.sin(y / 17 + number) * np.cos(x / 23) + 0.4 * np.sin(x / 7 + y / 11 + frame / 9))[..., None]

    return {
        "ir069": (-3500 - 1200 * waves(192)).astype("int16"),
        "ir107": (-1500 - 3000 * waves(192)).astype("int16"),
        "lght": (waves(48) > 1.3).astype("int16"),
        "vil": (170 * waves(384)).clip(0, 254).astype("uint8"),
    }


def episode():
    """Two support frames, and two query frames, of an event that is in no archive."""
    frames = event(len(TIMES))
    return [{name: images[part] for name, images in frames.items()} for part in (slice(2), slice(2, 4))]


def predictions(model):
    """A sample of the zero-shot and the adapted prediction."""
    support, query = episode()
    return np.stack([each.predict(query)[:, ::16, ::16, 0] for each in (model, model.adapt(support))])


def write_archive(folder):
    (folder / "data").mkdir(parents=True)
    rows = []
    for number, (event_id, time) in enumerate(TIMES.items()):
        for name, images in event(number).items():
            file_name = f"SIMULATED_{name}_{event_id}.h5"
            with h5py.File(folder / "data" / file_name, "w") as file:
                file["id"] = np.array([event_id], "S")
                if name == "lght":
                    frame, y, x, zero = np.nonzero(images)
                    file[event_id] = np.column_stack([300 * frame - 7200, zero, zero, x, y]).astype("float32")
                else:
                    file[name] = images.transpose(3, 1, 2, 0)
            rows.append((event_id, file_name, 0, name, time, 0))
    columns = ["id", "file_name", "file_index", "img_type", "time_utc", "pct_missing"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "CATALOG.csv", index=False)
    return folder
