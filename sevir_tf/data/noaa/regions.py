"""The grid that covers a region which is given in degrees."""

import math

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.grid import Grid, equal_area
from sevir_tf.errors import UserError

MAX_KM2 = 32_000_000
MAX_SIDE_KM = 8_000
"""Both limits admit the whole MRMS mosaic, from 20 to 55 N and from 130 to 60 W."""
MAX_LATITUDE = 80
"""A geostationary satellite sees no further."""
SEVIR_REACH_KM = 3_000
"""A region whose middle is this near the centre of SEVIR's projection uses it. Lengths there are 3% out."""


def region_grid(south: float, west: float, north: float, east: float, multiple_km: int = PIXEL_KM["lght"]) -> Grid:
    """Return the smallest 1 km grid that covers a region, and whose sides are multiples of `multiple_km`.

    The region runs eastwards from `west` to `east`, so 170 and -170 cross the date line. Near the contiguous United
    States the projection is SEVIR's, and elsewhere it is the same kind about the region's own middle.
    """
    named = f"--region {south:g} {west:g} {north:g} {east:g}"
    order = "Give SOUTH WEST NORTH EAST in degrees, with western longitudes negative, such as 33 -94 38 -87."
    if not -MAX_LATITUDE <= south < north <= MAX_LATITUDE:
        raise UserError(f"{named} needs latitudes that ascend, within {MAX_LATITUDE}° of the equator. {order}")
    width = (east - west) % 360
    if not (-180 <= min(west, east) <= max(west, east) <= 360 and 0 < width < 180):
        raise UserError(f"{named} needs a second longitude that is less than 180° east of the first. {order}")

    projection = _projection((south + north) / 2, west + width / 2)
    x, y = Proj(projection)(*np.meshgrid(np.linspace(west, west + width, 201), np.linspace(south, north, 21)))
    grid = Grid(_centres(x / 1000, multiple_km), _centres(y / 1000, multiple_km), projection)
    if len(grid.x) * len(grid.y) > MAX_KM2 or max(len(grid.x), len(grid.y)) > MAX_SIDE_KM:
        raise UserError(
            f"{named} needs a map of {len(grid.x):,} x {len(grid.y):,} km. The limits are {MAX_SIDE_KM:,} km a side "
            f"and {MAX_KM2 / 1e6:g} million km². Divide the region."
        )
    return grid


def _projection(latitude: float, longitude: float) -> str:
    if math.hypot(*Proj(sevir.PROJECTION)(longitude, latitude)) <= 1000 * SEVIR_REACH_KM:
        return sevir.PROJECTION
    return equal_area(round(latitude), (round(longitude) + 180) % 360 - 180)


def _centres(km: NDArray[np.float64], multiple_km: int) -> NDArray[np.float64]:
    """Cover some coordinates with pixels. The edges are those of lightning pixels, so all regions share pixels."""
    coarsest = PIXEL_KM["lght"]
    first, last = coarsest * math.floor(km.min() / coarsest), coarsest * math.ceil(km.max() / coarsest)
    side = multiple_km * math.ceil((last - first) / multiple_km)
    first -= coarsest * ((side - (last - first)) // (2 * coarsest))
    return 1000 * (first + np.arange(side) + 0.5)
