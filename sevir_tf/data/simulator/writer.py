"""Simulated events on disk, laid out as SEVIR is."""

import csv
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from pyproj import Proj
from tqdm import tqdm

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, FRAME_SECONDS, IMAGE_TYPES
from sevir_tf.data.simulator.outages import Outages
from sevir_tf.data.simulator.sensors import observe
from sevir_tf.data.simulator.storms import Storms
from sevir_tf.data.vil import has_radar
from sevir_tf.errors import UserError
from sevir_tf.settings.climate import Climate
from sevir_tf.system import blas, outputs

NOTE = f"{sevir.SIMULATED_MARK}.txt"
COLUMNS = (
    *("id", "file_name", "file_index", "img_type", "time_utc", "minute_offsets", "episode_id", "event_id"),
    *("event_type", "llcrnrlat", "llcrnrlon", "urcrnrlat", "urcrnrlon", "proj", "size_x", "size_y"),
    *("height_m", "width_m", "data_min", "data_max", "pct_missing"),
)
MINUTE_OFFSETS = ":".join(map(str, range(-120, 121, 5)))
RASTER_TYPES = ("ir069", "ir107", "vil")
INDEX_SHIFTS = {"ir069": 0, "ir107": 1, "lght": 0, "vil": 2}
"""As in SEVIR, an event's place in its file differs by type, which catches a reader that assumes otherwise."""
EVENT_BYTES = 15_000_000
"""Three rasters, and room for the lightning."""
SLOT = timedelta(hours=12)
"""Each event has one, and lies in its middle half, so events are at least 6 hours apart."""
REPORTED_SEVERITY = 0.6
"""Above it, an event is catalogued as a storm report."""

Row = dict[str, object]


@blas.on_one_thread
def write_archive(
    output: Path,
    num_events: int,
    seed: int,
    climate: Climate = Climate(),  # noqa: B008
    missing_share: float = 0.0,
) -> None:
    """Write `CATALOG.csv` and `data/` to a new or empty folder, or in place of an earlier simulation."""
    if num_events < 1:
        raise UserError(f"--num_events is {num_events}. Give 1 or more.")
    if seed < 0:
        raise UserError(f"--seed is {seed}. Give 0 or more.")
    folder = outputs.OutputFolder(output, NOTE)
    folder.check_replaceable()
    _check_space(output, num_events)

    heading = f"Simulated by sevir-tf. These are not observations.\n{seed=}, {num_events=}, {missing_share=}, {climate}"
    with folder.replacing(heading) as draft, (draft / "CATALOG.csv").open("w", encoding="utf-8", newline="") as file:
        catalog = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        catalog.writeheader()
        events = _write_events(draft / "data", num_events, seed, climate, Outages(num_events, missing_share, seed))
        for rows in tqdm(events, "Simulating", total=num_events, unit="event", disable=None):
            catalog.writerows(rows)


def _check_space(output: Path, num_events: int) -> None:
    free = outputs.free_bytes(output)
    if num_events * EVENT_BYTES > free:
        raise UserError(
            f"--num_events {num_events} needs {num_events * EVENT_BYTES / 1e9:,.1f} GB, but {output} has "
            f"{free / 1e9:,.1f} GB free. Ask for fewer events or choose another disk."
        )


def _write_events(data: Path, num_events: int, seed: int, climate: Climate, outages: Outages) -> Iterator[list[Row]]:
    """Write one event at a time, to a file for each type and year, and yield its catalog rows."""
    num_test = max(round(num_events / 5), 1) if num_events > 1 else 0
    start = sevir.LAST_TRAINING_TIME - (num_events - num_test) * SLOT
    for year, group in groupby(range(num_events), lambda number: (start + number * SLOT).year):
        numbers = list(group)
        with ExitStack() as stack:
            files = {kind: stack.enter_context(_create(data, kind, year, len(numbers))) for kind in IMAGE_TYPES}
            for number in numbers:
                yield _write_event(files, number, start + number * SLOT, seed, climate, outages)


def _file_name(kind: str, year: int) -> str:
    return f"{kind}/{year}/SEVIR_{kind.upper()}_{sevir.SIMULATED_MARK}_{year}_0101_1231.h5"


@contextmanager
def _create(data: Path, kind: str, year: int, count: int) -> Iterator[h5py.File]:
    path = data / _file_name(kind, year)
    path.parent.mkdir(parents=True)
    path.write_bytes(bytes(2**20))  # HDF5 crashes if even its headers find no room, as under a quota that is used up.
    file = h5py.File(path, "w")
    try:
        file.attrs["simulated"] = True
        file.create_dataset("id", (count,), "S15")
        if kind in RASTER_TYPES:
            file.create_dataset(kind, (count, sevir.SIZES[kind], sevir.SIZES[kind], sevir.EVENT_FRAMES), DTYPES[kind])
        yield file
    finally:
        try:
            file.close()
        except RuntimeError as error:  # This is how HDF5 reports a full disk while it closes a file.
            raise OSError(f"there is no room for {path.name}") from error


def _write_event(
    files: dict[str, h5py.File], number: int, slot: datetime, seed: int, climate: Climate, outages: Outages
) -> list[Row]:
    rng = np.random.default_rng([seed, number])
    time = slot + timedelta(minutes=int(rng.integers(180, 540)))
    west, south = rng.uniform(-600e3, 1100e3), rng.uniform(-800e3, 700e3)  # The central and eastern United States.
    storms = Storms(rng, climate)
    identity = _identity(rng, time, storms.severity, serial=seed * 10_007 + number)
    observed = observe(rng, storms, climate)
    outages.apply(number, observed.images["vil"])

    projection = Proj(sevir.PROJECTION)
    corners = np.array([0, sevir.EVENT_METRES])
    (left, right), (bottom, top) = projection(west + corners, south + corners, inverse=True)
    shared = identity | {"time_utc": time, "proj": sevir.PROJECTION, "pct_missing": 0.0}
    shared |= {"llcrnrlat": bottom, "llcrnrlon": left, "urcrnrlat": top, "urcrnrlon": right}
    shared |= {"height_m": float(sevir.EVENT_METRES), "width_m": float(sevir.EVENT_METRES)}

    rows = []
    for kind, file in files.items():
        index = (number + INDEX_SHIFTS[kind]) % len(file["id"])
        file["id"][index] = identity["id"]
        row = shared | {"file_name": _file_name(kind, time.year), "img_type": kind}
        row |= {"size_x": sevir.SIZES[kind], "size_y": sevir.SIZES[kind]}
        if kind in RASTER_TYPES:
            file[kind][index] = image = observed.images[kind]
            row |= {"file_index": index, "minute_offsets": MINUTE_OFFSETS} | _statistics(kind, image)
        else:
            seconds, x, y = observed.flashes.T
            metres = sevir.EVENT_METRES / sevir.SIZES[kind]
            longitude, latitude = projection(west + (x + 0.5) * metres, south + (y + 0.5) * metres, inverse=True)
            file[identity["id"]] = np.column_stack([seconds, latitude, longitude, x, y]).astype(np.float32)
            _, counts = np.unique([seconds // FRAME_SECONDS, x, y], axis=1, return_counts=True)
            row |= {"file_index": 0, "data_min": 0.0, "data_max": float(counts.max(initial=0))}
        rows.append(row)
    return rows


def _statistics(kind: str, image: NDArray[Any]) -> Row:
    """As in SEVIR's catalog, infrared is in °C, missing radar is outside the extremes, and `pct_missing` is a share."""
    if kind != "vil":
        return {"data_min": image.min() / 100, "data_max": image.max() / 100}
    measured = image[has_radar(image)]
    missing = 1 - measured.size / image.size
    return {"data_min": float(measured.min()), "data_max": float(measured.max()), "pct_missing": missing}


def _identity(rng: np.random.Generator, time: datetime, severity: float, serial: int) -> Row:
    """Six random digits would collide between archives, so storm reports are numbered from a block set by the seed."""
    if severity < REPORTED_SEVERITY:
        return {"id": f"R{time:%y%m%d%H%M}{rng.integers(10_000):04d}"}
    report = 100_000 + serial % 900_000
    kind = rng.choice(["Thunderstorm Wind", "Hail", "Flash Flood", "Tornado"], p=[0.5, 0.35, 0.1, 0.05])
    return {"id": f"S{report}", "event_id": float(report), "episode_id": float(report), "event_type": kind}
