"""Where radar pixels lie on the Earth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Proj

_EARTH_RADIUS = 6_370_997.0


def equal_area(latitude: float, longitude: float) -> str:
    """Return the PROJ string of Lambert's azimuthal equal-area projection on SEVIR's sphere, about a centre."""
    return f"+proj=laea +lat_0={latitude:g} +lon_0={longitude:g} +units=m +a={_EARTH_RADIUS} +ellps=sphere"


@dataclass(frozen=True, eq=False)
class Grid:
    """The centres of the radar pixels, in metres of a map projection. Both axes ascend, so row 0 is in the south."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    projection: str
    """The map projection, as `equal_area` writes it."""

    def degrees(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the longitude and the latitude of every pixel, each with the shape (y, x)."""
        x, y = np.meshgrid(self.x, self.y)
        return Proj(self.projection)(x, y, inverse=True)

    @property
    def origin(self) -> tuple[float, float]:
        """The latitude and the longitude of the projection's centre."""
        conversion = CRS(self.projection).coordinate_operation
        assert conversion is not None
        latitude, longitude, *_ = conversion.params
        return float(latitude.value), float(longitude.value)

    def grid_mapping(self) -> dict[str, Any]:
        """Return the projection in CF's terms. For a sphere, pyproj's `to_cf` gives only WKT, which tools ignore."""
        latitude, longitude = self.origin
        return {
            "grid_mapping_name": "lambert_azimuthal_equal_area",
            "latitude_of_projection_origin": latitude,
            "longitude_of_projection_origin": longitude,
            "false_easting": 0.0,
            "false_northing": 0.0,
            "earth_radius": _EARTH_RADIUS,
        }
