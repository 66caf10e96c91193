"""Simulated storms as NOAA's ABI, GLM and MRMS files, under the keys that NOAA's buckets use."""

import functools
import gzip
import io
from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from pyproj import Proj
from scipy import ndimage

from sevir_tf.data import sevir
from sevir_tf.data.channels import FRAME_SECONDS, PIXEL_KM
from sevir_tf.data.noaa import glm, mrms
from sevir_tf.data.noaa.files import BANDS, GLM_PRODUCT
from sevir_tf.data.noaa.reading import FREEZING_KELVIN
from sevir_tf.data.simulator.sensors import Observations
from sevir_tf.data.vil import vil_to_kg_per_m2
from sevir_tf.settings.feeds import STEP

REGION = (36.3, -100.1, 39.7, -95.9)
"""The `--region` whose grid is exactly the simulated square, which lies at the centre of SEVIR's projection."""
SCAN_DELAY, SCAN_TIME = timedelta(seconds=77), timedelta(seconds=158)
"""A CONUS scan starts this long after a multiple of five minutes, and takes this long."""
RADAR_AGE = timedelta(seconds=20)
GLM_SECONDS = 20

_FIXED_GRID = {
    "grid_mapping_name": "geostationary",
    "perspective_point_height": 35786023.0,
    "semi_major_axis": 6378137.0,
    "semi_minor_axis": 6356752.31414,
    "latitude_of_projection_origin": 0.0,
    "longitude_of_projection_origin": -75.0,
    "sweep_angle_axis": "x",
}
_SCAN_ANGLES = {"y": (0.108892, -5.6e-5, 190), "x": (-0.060620, 5.6e-5, 280)}
"""The first angle in radians, the step and the count, of a part of the CONUS sector around the square."""
_KELVIN_PACKING = {9: (0.04233911, 137.7), 13: (0.06145332, 89.62)}
_FLASH_TIME_PACKING = (0.00038148, -5.0)
_MOSAIC_NORTH, _MOSAIC_WEST, _MOSAIC_SHAPE, _CELL_DEGREES = 39.8, -100.3, (360, 460), 0.01

Variable = tuple[tuple[str, ...], NDArray[Any], Mapping[str, Any]]
"""The dimensions, stored values and attributes of a NetCDF variable."""


def write_frames(folder: Path, observed: Observations, start: datetime, count: int) -> None:
    """Write the first `count` frames of an event, of which the first is at `start`, into `goes` and `mrms`.

    A frame without any radar gets no radar file, as in an outage.
    """
    seconds = observed.flashes[:, 0].astype(float) - sevir.FIRST_FRAME_SECONDS
    longitude, latitude = _degrees(observed.flashes[:, 1:].T + 0.5, "lght")
    for frame in range(count):
        time = start + frame * STEP
        for name, band in BANDS.items():
            _write_scan(folder / "goes", time + SCAN_DELAY, band, observed.images[name][..., frame])
        _write_mosaic(folder / "mrms", time - RADAR_AGE, observed.images["vil"][..., frame])
    for first in range(0, count * FRAME_SECONDS, GLM_SECONDS):
        own = (seconds >= first) & (seconds < first + GLM_SECONDS)
        flashes = glm.Flashes(seconds[own] - first + 0.5, latitude[own], longitude[own])
        _write_flashes(folder / "goes", start + timedelta(seconds=first), flashes)


def _write_scan(folder: Path, start: datetime, band: int, image: NDArray[np.integer]) -> None:
    kelvin = ndimage.map_coordinates(image / 100 + FREEZING_KELVIN, _scan_places(), order=1, mode="nearest")
    variables: dict[str, Variable] = {
        axis: ((axis,), np.arange(size, dtype=np.int16), _packing(step, first) | {"units": "rad"})
        for axis, (first, step, size) in _SCAN_ANGLES.items()
    }
    scale, offset = _KELVIN_PACKING[band]
    described = {"_Unsigned": "true", "grid_mapping": "goes_imager_projection"}
    temperature = _packing(scale, offset) | described | {"units": "K", "_FillValue": np.int16(-1)}
    variables |= {
        "CMI": (("y", "x"), np.rint((kelvin - offset) / scale).astype(np.int16), temperature),
        "DQF": (("y", "x"), np.zeros(kelvin.shape, np.int8), described | {"_FillValue": np.int8(-1)}),
        "band": (("band",), np.zeros(1, np.int8), {}),
        "band_id": (("band",), np.array([band], np.int8), {}),
        "goes_imager_projection": ((), np.array(0, np.int32), _FIXED_GRID),
    }
    _write_netcdf(folder, "ABI-L2-CMIPC", f"-M6C{band:02}", start, start + SCAN_TIME, variables)


def _write_flashes(folder: Path, start: datetime, flashes: glm.Flashes) -> None:
    scale, offset = _FLASH_TIME_PACKING
    times = np.rint((flashes.seconds - offset) / scale).astype(np.uint16).view(np.int16)
    described = _packing(scale, offset) | {"_Unsigned": "true", "units": f"seconds since {start}.000"}
    each = ("number_of_flashes",)
    variables: dict[str, Variable] = {
        each[0]: (each, np.arange(len(times), dtype=np.int32), {}),
        glm.TIME_VARIABLE: (each, times, described),
        "flash_lat": (each, flashes.latitude.astype(np.float32), {}),
        "flash_lon": (each, flashes.longitude.astype(np.float32), {}),
    }
    _write_netcdf(folder, GLM_PRODUCT, "", start, start + timedelta(seconds=GLM_SECONDS), variables)


def _write_netcdf(
    folder: Path, product: str, variant: str, start: datetime, end: datetime, variables: Mapping[str, Variable]
) -> None:
    """Write with h5py, which is several times faster than xarray on these many small files."""
    content = io.BytesIO()  # Built in memory, since HDF5 crashes the process when it meets a full disk.
    with h5py.File(content, "w", track_order=True) as file:
        coverage = {"time_coverage_start": f"{start.isoformat()}.0Z", "time_coverage_end": f"{end.isoformat()}.0Z"}
        file.attrs.update(_as_stored(coverage | {"platform_ID": "G16", "simulated": "These are not observations."}))
        for name, (dimensions, values, attributes) in variables.items():
            dataset = file.create_dataset(name, data=values, compression="gzip" if values.ndim == 2 else None)
            dataset.attrs.update(_as_stored(attributes))
            if dimensions == (name,):
                dataset.make_scale(name)
                continue
            for axis, dimension in enumerate(dimensions):
                dataset.dims[axis].attach_scale(file[dimension])
    stamps = f"s{start:%Y%j%H%M%S}0_e{end:%Y%j%H%M%S}0_c{end + timedelta(seconds=3):%Y%j%H%M%S}0"
    _write(folder / f"{product}/{start:%Y/%j/%H}/OR_{product}{variant}_G16_{stamps}.nc", content.getvalue())


def _write_mosaic(folder: Path, time: datetime, codes: NDArray[np.integer]) -> None:
    mass = vil_to_kg_per_m2(codes)
    if np.isnan(mass).all():
        return
    cells = np.round(ndimage.map_coordinates(mass, _mosaic_places(), order=0, mode="nearest"), 1)
    cells = np.nan_to_num(np.where(cells == 0, mrms.CLEAR_AIR, cells), nan=mrms.NO_COVERAGE)
    name = f"MRMS_VIL_00.50_{time:%Y%m%d-%H%M%S}.grib2.gz"
    message = grib_message(cells, _MOSAIC_NORTH, _MOSAIC_WEST, time, mrms.PRODUCTS["VIL"])
    _write(folder / f"CONUS/VIL_00.50/{time:%Y%m%d}/{name}", gzip.compress(message, mtime=0))


def grib_message(cells: NDArray[Any], north: float, west: float, time: datetime, product: tuple[int, ...]) -> bytes:
    """Encode (rows, columns) cells of 0.01° as MRMS does, from their north-west corner and GRIB's three numbers."""
    rasterio = mrms.import_rasterio()
    discipline, category, number = product
    profile = {
        "driver": "GRIB",
        "height": cells.shape[0],
        "width": cells.shape[1],
        "count": 1,
        "dtype": "float32",
        "crs": "+proj=longlat +a=6378160 +b=6356775",
        "transform": rasterio.Affine(_CELL_DEGREES, 0, west, 0, -_CELL_DEGREES, north),
        "DISCIPLINE": discipline,
        "IDS": f"CENTER=161 SUBCENTER=0 MASTER_TABLE=255 SIGNF_REF_TIME=3 REF_TIME={time.isoformat()}Z TYPE=7",
        "PDS_PDTN": 0,
        "PDS_TEMPLATE_ASSEMBLED_VALUES": f"{category} {number} 8 0 97 0 0 0 0 102 0 500 255 1 0",
        "DATA_ENCODING": "PNG",
        "NBITS": 16,
        "DECIMAL_SCALE_FACTOR": 1,
    }
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile) as grib:
            grib.write(cells.astype(np.float32), 1)
        return memory.read()


@functools.cache
def _scan_places() -> NDArray[np.float64]:
    height = _FIXED_GRID["perspective_point_height"]
    y, x = (height * (first + step * np.arange(size)) for first, step, size in _SCAN_ANGLES.values())
    satellite = Proj(f"+proj=geos +sweep=x +lon_0=-75 +h={height} +ellps=GRS80")
    x, y = np.meshgrid(x, y)
    longitude, latitude = satellite(x, y, inverse=True)
    return _places(longitude, latitude, "ir107")


@functools.cache
def _mosaic_places() -> NDArray[np.float64]:
    rows, columns = _CELL_DEGREES * (np.indices(_MOSAIC_SHAPE) + 0.5)
    return _places(_MOSAIC_WEST + columns, _MOSAIC_NORTH - rows, "vil")


def _places(longitude: NDArray[np.float64], latitude: NDArray[np.float64], image_type: str) -> NDArray[np.float64]:
    """Return the fractional row and column of some places in the square."""
    metres = np.array(Proj(sevir.PROJECTION)(longitude, latitude))[::-1] + sevir.EVENT_METRES / 2
    return metres / (1000 * PIXEL_KM[image_type]) - 0.5


def _degrees(pixels: NDArray[np.floating], image_type: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the longitude and the latitude of places that are given as x and y from the square's corner."""
    x, y = 1000 * PIXEL_KM[image_type] * pixels - sevir.EVENT_METRES / 2
    return Proj(sevir.PROJECTION)(x, y, inverse=True)


def _packing(scale: float, offset: float) -> dict[str, Any]:
    return {"scale_factor": np.float32(scale), "add_offset": np.float32(offset)}


def _as_stored(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """NetCDF stores text as bytes of a fixed length, and a number as an array of one."""
    return {
        name: np.bytes_(value) if isinstance(value, str) else np.array([value]) for name, value in attributes.items()
    }


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
