"""Filled frames as CF NetCDF."""

import functools
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

import h5netcdf
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pyproj import CRS

from sevir_tf.data.grid import Grid
from sevir_tf.system import signals
from sevir_tf.system.guarded_file import GuardedFile
from sevir_tf.translator.filled import FilledFrame, Heading, PixelSource, Role

MOST_PIXELS_WITH_DEGREES = 4_000_000
"""A larger map gets no `lat` and `lon`, which would take longer to write than all the rest, and more room."""
_CHUNK_PIXELS = 512
type _Variable = xr.Variable[Any, Any, Any]

_EPOCH = np.datetime64("1970-01-01")


def write_netcdf(path: Path, heading: Heading, frames: Iterable[FilledFrame]) -> None:
    """Write compressed NetCDF-4 to `path`, one frame at a time."""
    with GuardedFile(path) as file:
        for number, frame in enumerate(frames):
            with signals.deferred():  # HDF5 calls back into Python to write, and cannot be interrupted there.
                if number:
                    _append(file, number, heading, frame)
                else:
                    _create(file, as_dataset(heading, [frame]))
            file.check()


def as_dataset(heading: Heading, frames: Iterable[FilledFrame]) -> xr.Dataset:
    """Return the frames in kg/m², with CF's coordinates and attributes."""
    first, *rest = frames
    columns = [_variables(heading, frame) for frame in (first, *rest)]
    variables = {name: _in_time([each[name] for each in columns]) for name in columns[0]}
    mapping = first.grid.grid_mapping()
    times = np.array([frame.time for frame in (first, *rest)], "datetime64[ns]")
    return xr.Dataset(
        {**variables, "crs": ((), np.int32(0), mapping | {"crs_wkt": CRS.from_cf(mapping).to_wkt()})},
        {"time": ("time", times, {"standard_name": "time", "axis": "T"}), **_places(first.grid)},
        {"Conventions": "CF-1.8", **attributes(heading, first)},
    )


def attributes(heading: Heading, frame: FilledFrame) -> dict[str, str]:
    """Return what a file says about all of its frames."""
    origin = "simulated storms" if frame.scene.simulated else heading.origin
    event = {"event_id": heading.event_id} if heading.event_id else {}
    return {
        "title": heading.title(frame),
        "source": f"sevir-tf predict, from {origin}",
        "model": heading.model_name,
    } | event


def facts(frame: FilledFrame) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Return, by name, each value that a file holds about a frame as a whole, with its CF attributes."""
    role = {
        "long_name": "origin of the frame of vil",
        "comment": "Support frames are observed frames of an event on which the model adapted to predict later ones. "
        "Missing frames had neither radar nor the infrared to predict it from.",
    }
    known: dict[str, tuple[Any, dict[str, Any]]] = {
        "frame_role": (np.int8(frame.role), role | _flags(Role)),
        "minutes_since_radar": _minutes(
            frame.minutes_since_radar, "time since the last frame with radar; missing if zero-shot"
        ),
    }
    if not (inputs := frame.inputs):
        return known
    support = " ".join(np.datetime_as_string(time, "m") for time in frame.support)
    return known | {
        "inputs": (" ".join(inputs.files), {"long_name": "names of the files that were read for the frame"}),
        "inputs_lacking": (" ".join(inputs.lacking), {"long_name": "image types with absent or damaged files"}),
        "inputs_observed_until": _minutes(inputs.observed_minutes, "time from the frame to its last observation"),
        "inputs_arrived_after": _minutes(inputs.arrived_minutes, "time from the frame to the arrival of its last file"),
        "support_times": (support, {"long_name": "UTC times of the frames on which the model adapted"}),
    }


def _create(file: GuardedFile, dataset: xr.Dataset) -> None:
    encoding: dict[str, dict[str, Any]] = {str(name): {"_FillValue": None} for name in dataset.coords}
    encoding["time"] |= {"units": f"seconds since {_EPOCH}", "calendar": "standard", "dtype": "float64"}
    for name, values in dataset.variables.items():
        if values.ndim > 1:
            chunks = tuple(min(side, _CHUNK_PIXELS) for side in values.shape)
            encoding.setdefault(str(name), {}).update(zlib=True, complevel=1, shuffle=True, chunksizes=chunks)
    dataset.to_netcdf(file, engine="h5netcdf", encoding=encoding, unlimited_dims=["time"])


def _append(file: GuardedFile, number: int, heading: Heading, frame: FilledFrame) -> None:
    with h5netcdf.File(file, "r+") as stored:
        stored.resize_dimension("time", number + 1)
        stored["time"][number] = (frame.time - _EPOCH) / np.timedelta64(1, "s")
        for name, variable in _variables(heading, frame).items():
            stored[name][number] = variable.values[0] if variable.ndim > 1 else variable.values.item()


def _variables(heading: Heading, frame: FilledFrame) -> dict[str, _Variable]:
    maps = {"vil": _map(frame.kg_per_m2(), "vertically integrated liquid, from radar or the model", "kg m-2")}
    maps["vil"].attrs["ancillary_variables"] = "source radar_age frame_role minutes_since_radar"
    if heading.with_observations:
        maps["vil_observed"] = _map(frame.radar_kg_per_m2(), "vertically integrated liquid from radar", "kg m-2")
    maps["source"] = _map(frame.source, "origin of the pixel of vil", "1")
    maps["source"].attrs |= _flags(PixelSource)
    maps["radar_age"] = _map(frame.radar_age, "time since the pixel was last observed; missing if never", "min")
    return maps | {name: xr.Variable("time", np.array([value]), about) for name, (value, about) in facts(frame).items()}


def _in_time(frames: list[_Variable]) -> _Variable:
    return xr.Variable(frames[0].dims, np.concatenate([frame.values for frame in frames]), frames[0].attrs)


def _map(image: NDArray[Any], long_name: str, units: str) -> _Variable:
    return xr.Variable(("time", "y", "x"), image[None], {"long_name": long_name, "units": units, "grid_mapping": "crs"})


def _minutes(value: float, long_name: str) -> tuple[np.float32, dict[str, Any]]:
    return np.float32(value), {"long_name": long_name, "units": "min"}


def _flags(kinds: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": np.array(list(kinds), np.int8),
        "flag_meanings": " ".join(each.name.lower() for each in kinds),
    }


@functools.lru_cache(maxsize=1)  # A follower writes the same grid at every step.
def _places(grid: Grid) -> dict[str, Any]:
    axes = {
        "y": ("y", grid.y, {"standard_name": "projection_y_coordinate", "units": "m", "axis": "Y"}),
        "x": ("x", grid.x, {"standard_name": "projection_x_coordinate", "units": "m", "axis": "X"}),
    }
    if len(grid.x) * len(grid.y) > MOST_PIXELS_WITH_DEGREES:
        return axes
    longitude, latitude = (each.astype(np.float32) for each in grid.degrees())
    return axes | {
        "lat": (("y", "x"), latitude, {"standard_name": "latitude", "units": "degrees_north"}),
        "lon": (("y", "x"), longitude, {"standard_name": "longitude", "units": "degrees_east"}),
    }
