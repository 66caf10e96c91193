"""Where radar pixels lie on the Earth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj


@dataclass(frozen=True, eq=False)
class Grid:
    """The centres of the radar pixels, in metres of a map projection. Both axes ascend, so row 0 is in the south."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    projection: str
    """The map projection, as a PROJ string."""

    def degrees(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the longitude and the latitude of every pixel, each with the shape (y, x)."""
        x, y = np.meshgrid(self.x, self.y)
        return Proj(self.projection)(x, y, inverse=True)
