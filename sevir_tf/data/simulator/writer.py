"""Simulated events on disk, laid out as SEVIR is or as NOAA's buckets are."""

import csv
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from pyproj import Proj
from tqdm import tqdm

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES
from sevir_tf.data.sevir.rows import COLUMNS, Cells, content_cells, place_cells
from sevir_tf.data.simulator import noaa
from sevir_tf.data.simulator.outages import Outages
from sevir_tf.data.simulator.sensors import Observations, observe
from sevir_tf.data.simulator.storms import Storms
from sevir_tf.errors import UserError
from sevir_tf.settings.climate import Climate
from sevir_tf.settings.feeds import STEP
from sevir_tf.system import blas, outputs

NOTE = f"{sevir.SIMULATED_MARK}.txt"
RASTER_TYPES = ("ir069", "ir107", "vil")
INDEX_SHIFTS = {"ir069": 0, "ir107": 1, "lght": 0, "vil": 2}
"""As in SEVIR, an event's place in its file differs by type, which catches a reader that assumes otherwise."""
EVENT_BYTES = 15_000_000
"""The disk space of an event: its three rasters, and room for its lightning."""
SLOT = timedelta(hours=12)
"""Each event lies in the middle half of a period of this length, so events are at least 6 hours apart."""
REPORTED_SEVERITY = 0.6
"""An event above this severity is catalogued as a storm report."""


class _Simulated(NamedTuple):
    identity: Cells
    time: datetime
    west: float
    south: float
    observed: Observations


@blas.on_one_thread
def write_archive(
    output: Path,
    num_events: int,
    seed: int,
    climate: Climate = Climate(),  # noqa: B008
    missing_share: float = 0.0,
) -> None:
    """Write `CATALOG.csv` and `data/` to a new or empty folder, or in place of an earlier simulation."""
    with (
        _replacing(output, num_events, seed, climate, missing_share) as draft,
        (draft / "CATALOG.csv").open("w", encoding="utf-8", newline="") as file,
    ):
        catalog = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        catalog.writeheader()
        events = _write_events(draft / "data", num_events, seed, climate, Outages(num_events, missing_share, seed))
        for rows in tqdm(events, "Simulating", total=num_events, unit="event", disable=None):
            catalog.writerows(rows)


@blas.on_one_thread
def write_noaa_files(
    output: Path, num_events: int, seed: int, climate: Climate, missing_share: float, num_frames: int | None = None
) -> None:
    """Write the storms of `write_archive` to `goes/` and `mrms/`, all in one square and each right after the last.

    `num_frames` cuts the whole sequence short.
    """
    outages, start = Outages(num_events, missing_share, seed), noaa_period(num_events)[0]
    frames = range(num_events * sevir.EVENT_FRAMES)[:num_frames]
    with _replacing(output, num_events, seed, climate, missing_share) as draft:
        for first in tqdm(frames[:: sevir.EVENT_FRAMES], "Simulating", unit="event", disable=None):
            time = start + first * STEP
            observed = _simulate(first // sevir.EVENT_FRAMES, time, seed, climate, outages).observed
            noaa.write_frames(draft, observed, time, min(sevir.EVENT_FRAMES, len(frames) - first))


def noaa_period(num_events: int, num_frames: int | None = None) -> tuple[datetime, datetime]:
    """Return the times of the first and the last frame that `write_noaa_files` writes."""
    start = sevir.LAST_TRAINING_TIME - _num_earlier(num_events) * sevir.EVENT_SPAN
    return start, start + range(num_events * sevir.EVENT_FRAMES)[:num_frames][-1] * STEP


def _num_earlier(num_events: int) -> int:
    """Count the events before the official test date, which are all but a fifth."""
    return num_events - max(round(num_events / 5), 1) if num_events > 1 else 1


def _replacing(
    output: Path, num_events: int, seed: int, climate: Climate, missing_share: float
) -> AbstractContextManager[Path]:
    folder = outputs.OutputFolder(output, NOTE)
    folder.check_replaceable()
    _check_space(output, num_events)
    return folder.replacing(
        f"Simulated by sevir-tf. These are not observations.\n{seed=}, {num_events=}, {missing_share=}, {climate}"
    )


def _check_space(output: Path, num_events: int) -> None:
    free = outputs.free_bytes(output)
    if num_events * EVENT_BYTES > free:
        raise UserError(
            f"--num_events {num_events} needs {num_events * EVENT_BYTES / 1e9:,.1f} GB, but {output} has "
            f"{free / 1e9:,.1f} GB free. Ask for fewer events or choose another disk."
        )


def _write_events(data: Path, num_events: int, seed: int, climate: Climate, outages: Outages) -> Iterator[list[Cells]]:
    """Write one event at a time, to a file for each type and year, and yield its catalog rows."""
    start = sevir.LAST_TRAINING_TIME - _num_earlier(num_events) * SLOT
    for year, group in groupby(range(num_events), lambda number: (start + number * SLOT).year):
        numbers = list(group)
        with ExitStack() as stack:
            files = {kind: stack.enter_context(_create(data, kind, year, len(numbers))) for kind in IMAGE_TYPES}
            for number in numbers:
                yield _write_event(files, number, _simulate(number, start + number * SLOT, seed, climate, outages))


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


def _simulate(number: int, slot: datetime, seed: int, climate: Climate, outages: Outages) -> _Simulated:
    rng = np.random.default_rng([seed, number])
    time = slot + timedelta(minutes=int(rng.integers(180, 540)))
    west, south = rng.uniform(-600e3, 1100e3), rng.uniform(-800e3, 700e3)  # The central and eastern United States.
    storms = Storms(rng, climate)
    identity = _identity(rng, time, storms.severity, serial=seed * 10_007 + number)
    observed = observe(rng, storms, climate)
    outages.apply(number, observed.images["vil"])
    return _Simulated(identity, time, west, south, observed)


def _write_event(files: dict[str, h5py.File], number: int, event: _Simulated) -> list[Cells]:
    identity, time, west, south, observed = event
    shared = identity | place_cells(time, west, south, sevir.PROJECTION)
    rows = []
    for kind, file in files.items():
        index = (number + INDEX_SHIFTS[kind]) % len(file["id"])
        file["id"][index] = identity["id"]
        row = shared | {"file_name": _file_name(kind, time.year)}
        if kind in RASTER_TYPES:
            file[kind][index] = image = observed.images[kind]
            row |= {"file_index": index} | content_cells(kind, image)
        else:
            seconds, x, y = observed.flashes.T
            metres = sevir.EVENT_METRES / sevir.SIZES[kind]
            longitude, latitude = Proj(sevir.PROJECTION)(
                west + (x + 0.5) * metres, south + (y + 0.5) * metres, inverse=True
            )
            file[identity["id"]] = flashes = np.column_stack([seconds, latitude, longitude, x, y]).astype(np.float32)
            row |= {"file_index": 0} | content_cells(kind, flashes)
        rows.append(row)
    return rows


def _identity(rng: np.random.Generator, time: datetime, severity: float, serial: int) -> Cells:
    """Six random digits would collide between archives, so storm reports are numbered from a block set by the seed."""
    if severity < REPORTED_SEVERITY:
        return {"id": f"R{time:%y%m%d%H%M}{rng.integers(10_000):04d}"}
    report = 100_000 + serial % 900_000
    kind = rng.choice(["Thunderstorm Wind", "Hail", "Flash Flood", "Tornado"], p=[0.5, 0.35, 0.1, 0.05])
    return {"id": f"S{report}", "event_id": float(report), "episode_id": float(report), "event_type": kind}
