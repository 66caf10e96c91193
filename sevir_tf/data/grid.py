"""Where an event's radar pixels lie on the Earth."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.sevir.catalog import Corners
from sevir_tf.errors import UserError

PIXEL_METRES = sevir.EVENT_METRES / sevir.SIZES["vil"]


@dataclass(frozen=True)
class Grid:
    """The centres of the pixels, in metres of SEVIR's projection. Both axes ascend, as row 0 is the southern edge."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]

    @classmethod
    def of(cls, event_id: str, corners: Corners) -> Self:
        """The catalog's `proj` is not needed, and spreadsheets destroy it. The far corner confirms the projection."""
        projection = Proj(sevir.PROJECTION)
        west, south = projection(corners.llcrnrlon, corners.llcrnrlat)
        far_corner = projection(corners.urcrnrlon, corners.urcrnrlat)
        if not math.dist(far_corner, (west + sevir.EVENT_METRES, south + sevir.EVENT_METRES)) <= PIXEL_METRES:
            given = ", ".join(f"{name} {value:g}" for name, value in corners._asdict().items())
            raise UserError(
                f"The catalog's corners of event {event_id} ({given}) are not those of a "
                f"{sevir.EVENT_METRES // 1000} km square in SEVIR's projection. Use the original CATALOG.csv."
            )
        centres = (np.arange(sevir.SIZES["vil"]) + 0.5) * PIXEL_METRES
        return cls(west + centres, south + centres)

    def degrees(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Longitude and latitude, each (y, x)."""
        x, y = np.meshgrid(self.x, self.y)
        return Proj(sevir.PROJECTION)(x, y, inverse=True)
