"""A filled event as CF NetCDF."""

from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pyproj import CRS

from sevir_tf.data.vil import vil_to_kg_per_m2
from sevir_tf.translator.filling import FilledEvent, PixelSource, Role

GRID_MAPPING = {
    "grid_mapping_name": "lambert_azimuthal_equal_area",
    "latitude_of_projection_origin": 38.0,
    "longitude_of_projection_origin": -98.0,
    "false_easting": 0.0,
    "false_northing": 0.0,
    "earth_radius": 6_370_997.0,
}
"""`sevir.PROJECTION` in CF's terms. pyproj's `to_cf` gives only WKT for the spherical form, which many tools ignore."""


def write_netcdf(path: Path, filled: FilledEvent) -> None:
    """Write the event to `path` as compressed NetCDF-4."""
    dataset = as_dataset(filled)
    maps = [str(name) for name, values in dataset.items() if values.ndim == 3]
    encoding: dict[str, dict[str, Any]] = {str(name): {"_FillValue": None} for name in dataset.coords}
    encoding["time"] |= {"units": "seconds since 1970-01-01", "calendar": "standard", "dtype": "float64"}
    encoding |= {name: {"zlib": True, "complevel": 1, "chunksizes": (1, *dataset[name].shape[1:])} for name in maps}
    # Built in memory, since HDF5 crashes the process when it meets a full disk.
    path.write_bytes(dataset.to_netcdf(engine="h5netcdf", encoding=encoding))


def as_dataset(filled: FilledEvent) -> xr.Dataset:
    """Return the event in kg/m², with CF's coordinates and attributes."""
    maps = {
        "vil": _map(vil_to_kg_per_m2(filled.vil), "vertically integrated liquid, from radar or the model", "kg m-2")
    }
    maps["vil"].attrs["ancillary_variables"] = "source radar_age frame_role minutes_since_radar"
    if filled.has_observations:
        observed = vil_to_kg_per_m2(filled.scene["vil"])
        maps["vil_observed"] = _map(observed, "vertically integrated liquid in the archive's radar", "kg m-2")
    maps["source"] = _map(filled.source, "origin of the pixel of vil", "1")
    maps["source"].attrs |= _flags(PixelSource)
    maps["radar_age"] = _map(filled.radar_age, "time since the pixel was last observed; missing if never", "min")
    roles = {
        "long_name": "origin of the frame of vil",
        "comment": "Support frames are observed frames on which the model adapted to predict later ones. "
        "Missing frames had neither radar nor the infrared to predict it from.",
    } | _flags(Role)
    age = {"long_name": "time since the last frame with radar; missing if zero-shot", "units": "min"}
    return xr.Dataset(
        {
            **maps,
            "frame_role": ("time", np.array(filled.roles, np.int8), roles),
            "minutes_since_radar": ("time", filled.minutes_since_radar, age),
            "crs": ((), np.int32(0), GRID_MAPPING | {"crs_wkt": CRS.from_cf(GRID_MAPPING).to_wkt()}),
        },
        _coordinates(filled),
        {
            "Conventions": "CF-1.8",
            "title": filled.title,
            "source": "sevir-tf predict, from " + ("simulated storms" if filled.scene.simulated else "SEVIR"),
            "event_id": filled.scene.id,
            "model": filled.model_name,
        },
    )


def _map(images: NDArray[Any], long_name: str, units: str) -> xr.Variable:
    return xr.Variable(
        ("time", "y", "x"), images[..., 0], {"long_name": long_name, "units": units, "grid_mapping": "crs"}
    )


def _flags(kinds: type[IntEnum]) -> dict[str, Any]:
    return {
        "flag_values": np.array(list(kinds), np.int8),
        "flag_meanings": " ".join(each.name.lower() for each in kinds),
    }


def _coordinates(filled: FilledEvent) -> dict[str, Any]:
    longitude, latitude = filled.grid.degrees()
    return {
        "time": ("time", np.array(filled.times, "datetime64[ns]"), {"standard_name": "time", "axis": "T"}),
        "y": ("y", filled.grid.y, {"standard_name": "projection_y_coordinate", "units": "m", "axis": "Y"}),
        "x": ("x", filled.grid.x, {"standard_name": "projection_x_coordinate", "units": "m", "axis": "X"}),
        "lat": (("y", "x"), latitude, {"standard_name": "latitude", "units": "degrees_north"}),
        "lon": (("y", "x"), longitude, {"standard_name": "longitude", "units": "degrees_east"}),
    }
