"""NOAA's data that the user has opened with xarray, as a feed of five-minute steps."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

import numpy as np
import xarray as xr

from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa import abi, glm
from sevir_tf.data.noaa.files import ABI_PRODUCTS, GLM_PRODUCT, File, scan_period
from sevir_tf.data.noaa.mrms import NO_COVERAGE, Mosaic
from sevir_tf.data.noaa.reading import BaseFeed, describe_files
from sevir_tf.data.noaa.regridding import DEGREES, Axis, Layout
from sevir_tf.errors import UserError

_SECTORS = {"Full Disk": "F", "Mesoscale": "M1"}
_AXES = {"lat": "latitude", "lon": "longitude"}
_RADAR_FORM = (
    "Give VIL in kg/m² on the dimensions latitude and longitude, with a coordinate time, -1 or 0 for clear air, "
    "and -3 or NaN where there is no coverage."
)

Opened = xr.Dataset | xr.DataArray


class OpenedFeed(BaseFeed):
    """Datasets in memory, or lazily opened, that are matched and regridded exactly as files are.

    Args:
        goes: ABI and GLM datasets, one for each file, as `xarray.open_dataset` gives them.
        mrms: Radar as one or more arrays of (latitude, longitude) or (time, latitude, longitude), or None.
        grid: The grid to bring them onto.
    """

    def __init__(
        self, goes: xr.Dataset | Iterable[xr.Dataset], mrms: Opened | Iterable[Opened] | None, grid: Grid
    ) -> None:
        super().__init__(grid, "goes", None if mrms is None else "mrms")
        self._datasets = {_describe(dataset, name): dataset for name, dataset in _named("goes", goes)}
        self._mosaics = {
            file: frame
            for name, radar in _named("mrms", [] if mrms is None else mrms)
            for file, frame in _frames(radar, name)
        }

    def _goes_files(self, first: datetime, last: datetime) -> list[File]:
        return list(self._datasets)

    def _radar_files(self, first: datetime, last: datetime) -> list[File]:
        return list(self._mosaics)

    def _recent_goes(self) -> list[File]:
        return list(self._datasets)

    def _describe_goes(self, time: datetime) -> str:
        scans = [file for file in self._datasets if file.bands]
        return f"{describe_files(scans, time)} Check the bands and the times." if scans else "Add ABI datasets."

    def _describe_radar(self, time: datetime) -> str:
        return f"{describe_files(list(self._mosaics), time)} Check the times." if self._mosaics else _RADAR_FORM

    def _open_scan(self, file: File) -> AbstractContextManager[xr.Dataset]:
        return nullcontext(self._datasets[file])

    def _read_flashes(self, file: File) -> glm.Flashes:
        dataset = self._datasets[file]
        latitude, longitude = (dataset[name].values.astype(float) for name in ("flash_lat", "flash_lon"))
        nadir = dataset[glm.NADIR_VARIABLE].item() if glm.NADIR_VARIABLE in dataset.variables else None
        # A flash counts with its file, so its own time, which xarray misreads in some files, is not needed.
        return glm.Flashes(np.zeros(len(latitude)), latitude, longitude, nadir)

    def _read_mosaic(self, file: File) -> Mosaic:
        frame = self._mosaics[file]
        values = np.asarray(frame, np.float32)
        if (values < NO_COVERAGE).any():
            raise UserError(f"{file.path} has values below -3, so it is another product than VIL. {_RADAR_FORM}")
        rows = Axis.of(frame["latitude"].values.astype(float), f"latitude of {file.path}")
        columns = Axis.of(np.unwrap(frame["longitude"].values.astype(float), period=360), f"longitude of {file.path}")
        return Mosaic(values, Layout(DEGREES, rows, columns))


def _named(argument: str, data: Opened | Iterable[Opened]) -> Iterator[tuple[str, Any]]:
    """Name each dataset by its place in the argument, and by its file if it has one."""
    for number, each in enumerate([data] if isinstance(data, Opened) else data):
        if not isinstance(each, Opened):
            raise UserError(f"{argument}[{number}] is a {type(each).__name__}. Give xarray data, or one folder.")
        source = each.encoding.get("source")
        yield f"{argument}[{number}]" + (f" from {source}" if source else ""), each


def _describe(dataset: Opened, name: str) -> File:
    if not isinstance(dataset, xr.Dataset):
        raise UserError(f"{name} is one variable. Give the whole dataset, which also holds its place and its time.")
    is_lightning = "flash_lat" in dataset.variables
    bands = () if is_lightning else tuple(abi.band_variables(dataset, name))
    try:
        start, end = (abi.coverage_time(dataset.attrs[f"time_coverage_{edge}"]) for edge in ("start", "end"))
        satellite = int(dataset.attrs["platform_ID"].removeprefix("G"))
    except (KeyError, ValueError) as error:
        raise UserError(
            f"{name} needs the attributes platform_ID, time_coverage_start and time_coverage_end of NOAA's file. "
            "Give it as xarray.open_dataset does."
        ) from error
    if is_lightning:
        return File(name, "GLM", GLM_PRODUCT, start, end, end, end, satellite)
    sector = _SECTORS.get(dataset.attrs.get("scene_id", ""), "C")
    period = scan_period(sector, dataset.attrs.get("timeline_id", "")[-1:])
    return File(name, "ABI", ABI_PRODUCTS[0], start, end, end, end, satellite, sector, bands, period)


def _frames(radar: Opened, name: str) -> Iterator[tuple[File, xr.DataArray]]:
    if isinstance(radar, xr.Dataset):
        if len(radar.data_vars) != 1:
            raise UserError(f"{name} has {len(radar.data_vars)} variables. Give the one that holds VIL.")
        (radar,) = radar.data_vars.values()
    radar = radar.rename({short: full for short, full in _AXES.items() if short in radar.dims})
    axes = set(_AXES.values())
    has_place = set(radar.dims) - {"time"} == axes and axes <= set(radar.coords)
    if not has_place or "time" not in radar.coords or radar["time"].dtype.kind != "M":
        raise UserError(
            f"{name} has the dimensions {radar.dims} and the coordinates {list(radar.coords)}. {_RADAR_FORM}"
        )
    if (units := str(radar.attrs.get("units", "unknown"))) != "unknown" and not units.startswith("kg"):
        raise UserError(f"{name} is in {units}. {_RADAR_FORM}")
    if not radar.attrs.keys().isdisjoint({"scale_factor", "add_offset", "_FillValue"}):
        raise UserError(f"{name} still holds its stored numbers. Open it with xarray's default, mask_and_scale=True.")
    for frame in radar.transpose("time", ...) if "time" in radar.dims else [radar]:
        time = frame["time"].values.astype("datetime64[us]").item()
        file = File(f"{name} at {time:%H:%M:%S}", "MRMS", "VIL", time, time, time, time)
        yield file, frame.transpose("latitude", "longitude")
