"""Lightning flashes from the GLM's level 2 files (LCFA)."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.data.noaa.abi import check_origin, coverage_time
from sevir_tf.data.noaa.files import GLM_PRODUCT, File
from sevir_tf.errors import UserError

TIME_VARIABLE = "flash_time_offset_of_first_event"
NADIR_VARIABLE = "lon_field_of_view"

_REACH_DEGREES, _NORTHERN_LIMIT_DEGREES = 64.2, 57.6
"""The half width and half height of the field of view on the ground, as the files of GOES-19 state them."""
_ORBIT_EARTH_RADII = 6.62


class Flashes(NamedTuple):
    """One value for each flash, of whatever quality."""

    seconds: NDArray[np.float64]
    """The time from the start of the file to that of the flash, which may be a little below 0."""
    latitude: NDArray[np.float64]
    longitude: NDArray[np.float64]
    nadir: float | None = None
    """The longitude at the middle of the field of view, if the file says."""


def read_flashes(content: BinaryIO, file: File) -> Flashes:
    """Read a file with h5py, since xarray would spend far longer on the fifty variables that are not needed."""
    with h5py.File(content, "r") as data:
        if not {TIME_VARIABLE, "flash_lat", "flash_lon"} <= set(data):
            raise UserError(f"{file.path} holds no list of flashes. Give {GLM_PRODUCT} files, not gridded ones.")
        check_origin(file, _text(data.attrs["platform_ID"]), _text(data.attrs["time_coverage_start"]))
        offsets = data[TIME_VARIABLE]
        unit, _, epoch = _text(offsets.attrs["units"]).partition(" since ")
        # Offsets in seconds are unsigned, even in the files of October 2018 that do not say so.
        stored = offsets[()].astype(np.uint16) if unit == "seconds" else offsets[()]
        elapsed = stored.astype(float) * offsets.attrs["scale_factor"].item() + offsets.attrs["add_offset"].item()
        seconds = elapsed / {"seconds": 1, "milliseconds": 1000}[unit]
        seconds += (coverage_time(epoch) - file.start).total_seconds()
        nadir = data[NADIR_VARIABLE][()].item() if NADIR_VARIABLE in data else None
        return Flashes(seconds, data["flash_lat"][()].astype(float), data["flash_lon"][()].astype(float), nadir)


def in_view(latitude: NDArray[np.float64], longitude: NDArray[np.float64], nadir: float) -> NDArray[np.bool_]:
    """Say which places, in degrees, the GLM above the longitude `nadir` can see.

    Its lens sees a disc, whose north and south the sensor's straight edges cut off. The outline is approximate.
    """
    north, limit = np.radians(latitude), np.radians(_NORTHERN_LIMIT_DEGREES)
    towards = np.cos(north) * np.cos(np.radians(longitude - nadir))
    slope = np.abs(np.sin(north)) / (_ORBIT_EARTH_RADII - towards)
    steepest = np.sin(limit) / (_ORBIT_EARTH_RADII - np.cos(limit))
    return np.asarray((towards >= np.cos(np.radians(_REACH_DEGREES))) & (slope <= steepest))


def coverage(files: Iterable[File], time: datetime) -> float:
    """Return the share of the five minutes after `time` that some files cover, to the whole second."""
    covered = np.zeros(FRAME_SECONDS, bool)
    for file in files:
        first, last = (max(0, round((each - time).total_seconds())) for each in (file.start, file.end))
        covered[first:last] = True
    return float(covered.mean())


def _text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)
