"""Cutting the steps of a feed into events of SEVIR's format, and adding them to an archive."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, FRAME_SECONDS, PIXEL_KM
from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa.reading import BaseFeed
from sevir_tf.data.noaa.steps import Step
from sevir_tf.data.sevir.archive import CATALOG_NAME
from sevir_tf.data.sevir.catalog import catalog_text, read_table
from sevir_tf.data.sevir.event_file import write_event_file
from sevir_tf.data.sevir.lightning import Coverage
from sevir_tf.data.sevir.rows import COLUMNS, Cells, content_cells, place_cells
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import STEP
from sevir_tf.system import outputs

logger = logging.getLogger(__name__)

SQUARE_KM = sevir.EVENT_METRES // 1000
_OWN_COLUMNS = ("lat_0", "lon_0", "radar_product", "satellite", "input_files")
"""The centre of the projection, which a spreadsheet destroys in `proj`, and what an image type was made from."""


class Square(NamedTuple):
    """The place of one event in a period's grid."""

    id: str
    row_km: int
    column_km: int

    def window(self, image_type: str) -> tuple[slice, slice]:
        """Return its rows and columns among the pixels of an image type."""
        row, column = self.row_km // PIXEL_KM[image_type], self.column_km // PIXEL_KM[image_type]
        return slice(row, row + sevir.SIZES[image_type]), slice(column, column + sevir.SIZES[image_type])


@dataclass(frozen=True)
class Period:
    """The frames of one event's span over a whole grid."""

    images: Mapping[str, NDArray[Any]]
    """(frames, y, x) by image type, without lightning."""
    flashes: NDArray[np.float32]
    """In SEVIR's five columns, with the seconds counted from the middle frame."""
    coverage: Coverage
    input_files: Counter[str]
    satellites: set[str]
    simulated: bool

    def cut(self, square: Square) -> Iterator[tuple[str, NDArray[Any]]]:
        """Yield each image type of a square as SEVIR stores it."""
        for name, frames in self.images.items():
            yield name, np.moveaxis(frames, 0, -1)[square.window(name)]
        flashes = self.flashes.copy()
        flashes[:, 3:] -= np.array([square.column_km, square.row_km]) // PIXEL_KM["lght"]
        yield "lght", flashes[((flashes[:, 3:] >= 0) & (flashes[:, 3:] < sevir.SIZES["lght"])).all(axis=1)]


def whole_spans(times: list[datetime]) -> list[list[datetime]]:
    """Cut consecutive steps into the spans of events, and leave out those that remain."""
    whole = len(times) - len(times) % sevir.EVENT_FRAMES
    if whole < len(times):
        needed = f"--end {times[whole] + sevir.EVENT_SPAN - STEP:%Y-%m-%dT%H:%M}"
        if not whole:
            raise UserError(f"An event lasts four hours, and the last step is {times[-1]}. Give {needed} or later.")
        logger.warning(
            "The time from %s on is too short for an event, and is left out. It needs %s.", times[whole], needed
        )
    return [times[first : first + sevir.EVENT_FRAMES] for first in range(0, whole, sevir.EVENT_FRAMES)]


def squares_of(grid: Grid, time: datetime) -> list[Square]:
    """Divide a grid into events at `time`. An id holds that time and the square's middle, in hundredths of a degree."""
    projection, squares = Proj(grid.projection), []
    for row, column in product(range(0, len(grid.y), SQUARE_KM), range(0, len(grid.x), SQUARE_KM)):
        west, south = _corner(grid, row, column)
        longitude, latitude = projection(west + sevir.EVENT_METRES / 2, south + sevir.EVENT_METRES / 2, inverse=True)
        north_south, east_west = "S" if latitude < 0 else "N", "W" if longitude < 0 else "E"
        place = f"{abs(100 * latitude):04.0f}{north_south}{abs(100 * longitude):05.0f}{east_west}"
        squares.append(Square(f"N{time:%y%m%d%H%M}_{place}", row, column))
    return squares


def read_period(feed: BaseFeed, steps: Sequence[Step]) -> Period:
    """Read the steps of one event's span. A damaged file is logged, and counts as missing."""
    height, width = len(feed.grid.y), len(feed.grid.x)
    images = {
        name: np.empty((len(steps), height // PIXEL_KM[name], width // PIXEL_KM[name]), DTYPES[name])
        for name in steps[0].choices
        if name != "lght"
    }
    flashes, coverage, input_files, simulated = [], [], Counter[str](), False
    view = np.ones((height // PIXEL_KM["lght"], width // PIXEL_KM["lght"]), bool)
    for frame, step in enumerate(steps):
        reading = feed.read(step, skip_damaged=True)
        for name, frames in images.items():
            frames[frame] = reading.scene[name][0, ..., 0]
            input_files[name] += name not in reading.lacking
        flashes.append(reading.flashes.copy())
        flashes[-1][:, 0] += sevir.FIRST_FRAME_SECONDS + frame * FRAME_SECONDS
        coverage.append(reading.lightning_coverage)
        view &= reading.lightning_view
        input_files["lght"] += sum(file.instrument == "GLM" for file in reading.files)
        simulated = simulated or reading.scene.simulated
    lightning = np.concatenate(flashes), Coverage(np.array(coverage), view)
    return Period(images, *lightning, input_files, satellites_of(steps), simulated)


def satellites_of(steps: Sequence[Step]) -> set[str]:
    """Name the satellites that serve some steps. There are two if one takes over from the other meanwhile."""
    return {f"GOES-{file.satellite}" for step in steps for file in step.files if file.satellite}


class IngestedArchive:
    """A folder whose catalog is also the record of what is done. An event's files are written before its rows."""

    def __init__(self, path: Path, radar_product: str | None) -> None:
        self._data, self._catalog, self._radar_product = path / "data", path / CATALOG_NAME, radar_product
        self._columns = dict.fromkeys((*COLUMNS, *_OWN_COLUMNS))
        self._rows: dict[str, list[Cells]] = {}
        if self._catalog.is_file():  # It may have been edited, and the edits stay.
            rows, cells = read_table(self._catalog)
            text = catalog_text(dict(enumerate(rows)), cells)
            table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
            self._columns |= dict.fromkeys(table.columns)
            for row in table.to_dict("records"):
                self._rows.setdefault(row["id"], []).append(row)
            products = {text.strip() for text in table.get("radar_product", ())} - {""}
            if radar_product and (others := {text for text in products if text.lower() != radar_product.lower()}):
                raise UserError(
                    f"--output {path} holds the radar product {min(others)}, and --radar_product is {radar_product}. "
                    "Their values differ, so choose another folder."
                )
        for folder in (path, *self._data.glob("*/")):
            outputs.remove_drafts(folder)

    def check_satellites(self, square: Square, satellites: set[str]) -> None:
        """Refuse another satellite's view of an event, which would have the same id and so take its place."""
        held = {name for row in self._rows.get(square.id, ()) for name in str(row.get("satellite", "")).split()}
        if held and satellites and held.isdisjoint(satellites):
            raise UserError(
                f"--output {self._catalog.parent} holds {square.id} as {min(held)} saw it, and these files are from "
                f"{min(satellites)}. Choose another folder, or another time or region."
            )

    def gains_from(self, square: Square, input_files: Counter[str]) -> bool:
        """Say whether an event is new, or can be made from more files than before, and from fewer of no type."""
        before = Counter[str]()
        for row in self._rows.get(square.id, ()):
            if (self._data / str(row["file_name"])).is_file():
                count = re.match(r"\s*(\d+)", str(row.get("input_files")))  # A spreadsheet may add decimals.
                before[str(row["img_type"])] = int(count[1]) if count else 0
        return input_files > before

    def add(self, period: Period, squares: Sequence[Square], grid: Grid, time: datetime) -> None:
        """Write some squares of a period whose middle frame is at `time`, and then the catalog."""
        mark = f"{sevir.SIMULATED_MARK}_" if period.simulated else ""
        origin = dict(zip(("lat_0", "lon_0"), grid.origin, strict=True))
        satellites = " ".join(sorted(period.satellites))
        for square in squares:
            shared = place_cells(time, *_corner(grid, square.row_km, square.column_km), grid.projection) | origin
            earlier = {row["img_type"]: row for row in self._rows.get(square.id, ())}
            self._rows[square.id] = []
            coverage = Coverage(period.coverage.shares, period.coverage.view[square.window("lght")])
            for name, values in period.cut(square):
                file_name = f"{time:%Y%m%d}/SEVIR_{name.upper()}_{mark}{square.id}.h5"
                write_event_file(self._data / file_name, square.id, name, values, coverage)
                row = earlier.get(name, {}) | shared | content_cells(name, values)
                row |= {"id": square.id, "file_name": file_name, "file_index": 0, "satellite": satellites}
                row["input_files"] = period.input_files[name]
                if name == "lght":
                    row["pct_missing"] = coverage.missing
                if name == "vil":
                    row["radar_product"] = self._radar_product
                self._rows[square.id].append(row)
        rows = [row for event_id in sorted(self._rows) for row in self._rows[event_id]]
        table = pd.DataFrame(rows, columns=list(self._columns), dtype=object)
        outputs.write_text(self._catalog, table.to_csv(index=False, lineterminator="\n"))


def _corner(grid: Grid, row_km: int, column_km: int) -> tuple[float, float]:
    """Return the western and the southern edge of a pixel, in metres."""
    return grid.x[column_km] - 500, grid.y[row_km] - 500
