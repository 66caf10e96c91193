"""Following a feed with the recommended model: a step of a continent, and 50 steps of a small region."""

import gzip
import resource
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from benchmarks.bench import Bench
from benchmarks.measure import call, sevir_tf
from benchmarks.tables import Goal, Results, Row
from sevir_tf.data.noaa import mrms
from sevir_tf.data.noaa.files import parse_name
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.simulator.noaa import grib_message
from sevir_tf.data.simulator.writer import noaa_period
from sevir_tf.settings.feeds import STEP
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.workflows.follow import follow

CONUS, SMALL = (24.5, -125, 49.5, -67), (36, -100.5, 40, -95.5)
"""Both reach beyond the radar, so the model adapts anew at every step."""
SUPPORT_FRAMES = 10
_EVENTS = 2
_SECTOR = {"y": (1500, 0.128212), "x": (2500, -0.101332)}
"""The size of GOES-East's CONUS scan, and its first angles."""
_MOSAIC_SHAPE = (3500, 7000)


def speed(bench: Bench) -> Results:
    seconds, _, row = _follow(bench, bench.sized(CONUS, SMALL), bench.sized(3, 2))
    yield row
    yield Goal("A warm step of the CONUS, from files to NetCDF, s", float(np.median(seconds[1:])), "at most", 45)
    yield Goal("Its peak memory, GiB", row["Peak GiB"], "at most", 6)
    _, gib, row = _follow(bench, SMALL, bench.sized(50, 2))
    yield row
    yield Goal("Memory after 50 steps, over that after 10", gib[-1] / gib[len(gib) // 5], "at most", 1.05)


def _follow(bench: Bench, region: tuple[float, ...], steps: int) -> tuple[NDArray, NDArray, Row]:
    """Return each step's seconds and the GiB in use after it, and a row about them."""
    feed, frames = bench.new_folder(), SUPPORT_FRAMES - 1 + steps
    sevir_tf("simulate", output=feed, format="noaa", num_events=_EVENTS, num_frames=frames)
    if region == CONUS:
        call("live.enlarge", feed)
    done = call("live.time_steps", bench.recommended, feed, region, frames)
    (seconds, gib), grid = np.transpose(done.result), region_grid(*region)
    row = {
        "Map, km": f"{len(grid.x):,} x {len(grid.y):,}",
        "Steps": steps,
        "Start and first step, s": seconds[0],
        "Warm step, s": np.median(seconds[1:]),
        "GiB after the last": gib[-1],
        "Peak GiB": done.peak_gib,
    }
    return seconds, gib, row


def enlarge(feed: str) -> None:
    """Repeat the simulated storms over NOAA's whole scan and mosaic, a third of which has no radar, as in MRMS."""
    for path in Path(feed).glob("goes/ABI*/**/*.nc"):
        scan = xr.load_dataset(path, engine="h5netcdf", decode_cf=False)
        for axis, (size, first) in _SECTOR.items():
            packing = scan[axis].attrs | {"add_offset": np.float32(first)}
            scan = scan.isel({axis: np.arange(size) % scan.sizes[axis]})
            scan[axis] = (axis, np.arange(size, dtype=np.int16), packing)
        scan.to_netcdf(path, engine="h5netcdf")
    rows, columns = np.ogrid[: _MOSAIC_SHAPE[0], : _MOSAIC_SHAPE[1]]
    is_covered = np.hypot(2 * rows / _MOSAIC_SHAPE[0] - 1, 2 * columns / _MOSAIC_SHAPE[1] - 1) < 0.92
    for path in Path(feed).glob("mrms/**/*.gz"):
        file = parse_name(str(path), datetime.min)
        with path.open("rb") as content:
            cells = mrms.read_mosaic(content, file).values
        cells = np.where(is_covered, cells[rows % len(cells), columns % cells.shape[1]], mrms.NO_COVERAGE)
        path.write_bytes(gzip.compress(grib_message(cells, 55, -130, file.start, mrms.PRODUCTS["VIL"]), 1))


def time_steps(model: str, feed: str, region: list[float], frames: int) -> list[tuple[float, float]]:
    """Return the seconds that each step took from files to NetCDF, and the GiB in use after it."""
    first, last = noaa_period(_EVENTS, frames)
    sources = {"goes": f"{feed}/goes", "mrms": f"{feed}/mrms", "region": region}
    period = {"start": first + (SUPPORT_FRAMES - 1) * STEP, "end": last, "n_support": SUPPORT_FRAMES}
    settings = PredictSettings.of(model=model, follow=True, output=f"{feed}/maps/radar.nc", **sources, **period)
    measured, start = [], time.perf_counter()
    for _ in follow(settings):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        measured.append((time.perf_counter() - start, pages * resource.getpagesize() / 2**30))
        start = time.perf_counter()
    return measured
