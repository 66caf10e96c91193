"""Bringing images, mosaics and flashes onto one of our grids."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj
from scipy import ndimage

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa.files import OutsideError
from sevir_tf.errors import UserError

DEGREES = "degrees"
"""Stands for the projection of a grid of latitude and longitude."""
CORE_KG_PER_M2 = 3.5
"""A local maximum of at least this much VIL is kept, even if its cell is the nearest to no pixel."""

_NODE_KM = PIXEL_KM["lght"]
"""Places are projected at this spacing and interpolated in between, which is exact to some metres."""
_KEPT_MAPS = 2


class Axis(NamedTuple):
    """The evenly spaced centres of a source's rows or columns."""

    first: float
    step: float
    size: int

    @classmethod
    def of(cls, centres: NDArray[np.floating], name: str) -> Self:
        """Describe some `centres`, or refuse them under `name` unless they are evenly spaced."""
        if len(centres) > 1:
            axis = cls(float(centres[0]), float(centres[-1] - centres[0]) / (len(centres) - 1), len(centres))
            if axis.step and np.allclose(axis.place(centres), np.arange(axis.size), atol=0.05):
                return axis
        raise UserError(f"The {name} is not two or more evenly spaced values. Give the data on NOAA's own grid.")

    def place(self, coordinates: NDArray[np.floating]) -> NDArray[np.floating]:
        """Return the fractional row or column of some coordinates."""
        return (coordinates - self.first) / self.step

    def at(self, index: NDArray[np.integer] | float) -> NDArray[np.float64]:
        """Return the coordinates of some rows or columns."""
        return np.asarray(self.first + self.step * index)


class Layout(NamedTuple):
    """Where a source's cells lie. The projection is a PROJ string or `DEGREES`."""

    projection: str
    rows: Axis
    columns: Axis


class _ImageMap(NamedTuple):
    rows: slice
    columns: slice
    places: NDArray[np.float32]
    """The (2, y, x) fractional row and column of each pixel within that window, or -1 outside the image."""


class Regridder:
    """Regrids onto one grid, and keeps the index maps of the last few layouts that it has met."""

    def __init__(self, grid: Grid) -> None:
        self._projection = Proj(grid.projection)
        self._west, self._south = grid.x[0] - 500, grid.y[0] - 500
        self._height, self._width = len(grid.y), len(grid.x)
        x = self._west + 1000.0 * np.arange(0, self._width + 1, _NODE_KM)
        y = self._south + 1000.0 * np.arange(0, self._height + 1, _NODE_KM)
        self._longitude, self._latitude = Grid(x, y, grid.projection).degrees()
        self._image_maps: dict[Layout, _ImageMap] = {}
        self._cell_maps: dict[Layout, NDArray[np.int32]] = {}

    def shape(self, image_type: str) -> tuple[int, int]:
        """Return the rows and columns that an image type has on this grid."""
        return self._height // PIXEL_KM[image_type], self._width // PIXEL_KM[image_type]

    def image(
        self, layout: Layout, read: Callable[[slice, slice], NDArray[np.float32]], name: str
    ) -> NDArray[np.float32]:
        """Interpolate a satellite image bilinearly onto the infrared pixels. Those next to a missing value are NaN.

        `read` returns a window of the image, and is asked only for what the grid needs.
        """
        rows, columns, places = _kept(self._image_maps, layout, lambda: self._image_map(layout, name))
        return ndimage.map_coordinates(read(rows, columns), places, np.float32, order=1, cval=np.nan)

    def mosaic(self, layout: Layout, values: NDArray[np.floating], name: str) -> NDArray[np.floating]:
        """Give each radar pixel the value of its nearest cell, or NaN outside the mosaic, and keep the cores."""
        cells = _kept(self._cell_maps, layout, lambda: self._cell_map(layout, name))
        pixels = values.reshape(-1)[cells]
        pixels[cells < 0] = np.nan
        # North of 26° a cell is narrower than a pixel, so some columns of cells are the nearest to none.
        rows, columns = _peaks(values)
        x, y = self.locate(layout.rows.at(rows), layout.columns.at(columns), "vil")
        inside = self.holds(x, y, "vil")
        np.maximum.at(pixels, (y[inside].astype(int), x[inside].astype(int)), values[rows, columns][inside])
        return pixels

    def locate(
        self, latitude: NDArray[np.float64], longitude: NDArray[np.float64], image_type: str
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return x and y of some places, in pixels of `image_type` from the grid's south-west corner."""
        x, y = self._projection(longitude, latitude)
        metres = 1000 * PIXEL_KM[image_type]
        return (np.asarray(x) - self._west) / metres, (np.asarray(y) - self._south) / metres

    def holds(self, x: NDArray[np.float64], y: NDArray[np.float64], image_type: str) -> NDArray[np.bool_]:
        """Say which of the places from `locate` lie on the grid."""
        height, width = self.shape(image_type)
        return (x >= 0) & (x < width) & (y >= 0) & (y < height)

    def within(
        self, area: Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.bool_]]
    ) -> NDArray[np.bool_]:
        """Say which lightning pixels lie wholly in an `area`, which is a test of latitudes and longitudes."""
        corners = area(self._latitude, self._longitude)
        return corners[:-1, :-1] & corners[:-1, 1:] & corners[1:, :-1] & corners[1:, 1:]

    def _image_map(self, layout: Layout, name: str) -> _ImageMap:
        x, y = Proj(layout.projection)(self._longitude, self._latitude)
        rows, columns = _at_pixels(layout.rows.place(y), "ir107"), _at_pixels(layout.columns.place(x), "ir107")
        inside = (rows >= 0) & (rows <= layout.rows.size - 1) & (columns >= 0) & (columns <= layout.columns.size - 1)
        if not inside.any():
            raise OutsideError(
                f"--region lies outside the scan of {name}. Check the signs of the longitudes, or give a --sector "
                "or a satellite that sees the region."
            )
        windows = [slice(int(each[inside].min()), int(each[inside].max()) + 2) for each in (rows, columns)]
        places = np.where(inside, np.stack([rows - windows[0].start, columns - windows[1].start]), np.float32(-1))
        return _ImageMap(windows[0], windows[1], places)

    def _cell_map(self, layout: Layout, name: str) -> NDArray[np.int32]:
        """Return each pixel's place in the flattened mosaic, or -1."""
        # Longitudes are counted from the grid's middle, so that they do not jump at the date line.
        middle = self._longitude[len(self._longitude) // 2, self._longitude.shape[1] // 2]
        mosaic_middle = layout.columns.at(layout.columns.size / 2)
        longitude = mosaic_middle + _wrapped(middle - mosaic_middle) + _wrapped(self._longitude - middle)
        rows = np.rint(_at_pixels(layout.rows.place(self._latitude), "vil")).astype(np.int32)
        columns = np.rint(_at_pixels(layout.columns.place(longitude), "vil")).astype(np.int32)
        inside = (rows >= 0) & (rows < layout.rows.size) & (columns >= 0) & (columns < layout.columns.size)
        if not inside.any():
            raise OutsideError(
                f"--region lies outside the radar mosaic of {name}. Check the region, or leave out --mrms to work "
                "from the satellite alone."
            )
        return np.where(inside, rows * layout.columns.size + columns, np.int32(-1))


def _kept[Map](maps: dict[Layout, Map], layout: Layout, build: Callable[[], Map]) -> Map:
    if layout not in maps:
        if len(maps) == _KEPT_MAPS:  # A mesoscale sector moves with the weather.
            del maps[next(iter(maps))]
        maps[layout] = build()
    return maps[layout]


def _at_pixels(nodes: NDArray[np.floating], image_type: str) -> NDArray[np.float32]:
    """Interpolate from the corners of the lightning pixels to the centres of an image type's. Infinity becomes NaN."""
    count = _NODE_KM // PIXEL_KM[image_type]
    shares = ((np.arange(count) + 0.5) / count).astype(np.float32)
    values = np.where(np.isfinite(nodes), nodes, np.nan).astype(np.float32)
    values = (values[:, :-1, None] + shares * np.diff(values, axis=1)[:, :, None]).reshape(len(values), -1)
    return (values[:-1, None] + shares[:, None] * np.diff(values, axis=0)[:, None]).reshape(-1, values.shape[1])


def _peaks(values: NDArray[np.floating]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the rows and columns of the cores that none of their eight neighbours exceeds."""
    rows, columns = np.divmod(np.flatnonzero(values >= CORE_KG_PER_M2), values.shape[1])
    shifts = np.mgrid[-1:2, -1:2].reshape(2, -1, 1)
    around = values[(rows + shifts[0]).clip(0, len(values) - 1), (columns + shifts[1]).clip(0, values.shape[1] - 1)]
    is_peak = ~(around > values[rows, columns]).any(axis=0)
    return rows[is_peak], columns[is_peak]


def _wrapped(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    return (degrees + 180) % 360 - 180
