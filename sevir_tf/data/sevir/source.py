"""A SEVIR archive as a source of scenes."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, FRAME_SECONDS, IMAGE_TYPES
from sevir_tf.data.events import Event, file_names
from sevir_tf.data.fingerprints import Fingerprint
from sevir_tf.data.grid import Grid, equal_area
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.archive import FoundEvent, is_simulated, open_archive
from sevir_tf.data.sevir.catalog import Corners
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.source import Crop, Source
from sevir_tf.data.vil import MISSING_VIL
from sevir_tf.errors import UserError

_PIXEL_METRES = sevir.EVENT_METRES / sevir.SIZES["vil"]


class SevirSource(Source):
    """The official selection of the archive in the folder `sevir_data`, by its own catalog or by `sevir_catalog`."""

    frame_count, size = sevir.EVENT_FRAMES, sevir.INPUT_SIZE

    def __init__(self, sevir_data: Path | None, sevir_catalog: Path | None = None, max_missing: float = 0) -> None:
        self.archive = open_archive(sevir_data, sevir_catalog, max_missing)
        self.events, self.simulated = self.archive.events, self.archive.simulated
        self._reader = EventReader(self.archive.files)

    def read(
        self, event: Event, frames: Sequence[int], crop: Crop | None = None, types: Sequence[str] = IMAGE_TYPES
    ) -> Scene:
        return _read_scene(self._reader, event, frames, crop, types)

    def check(self, events: Iterable[Event], types: Sequence[str] = IMAGE_TYPES) -> dict[str, Fingerprint]:
        return self._reader.check(events, types)


def check_whole_event(found: FoundEvent, reader: EventReader) -> None:
    """Raise a UserError if the event cannot be placed on the map, or if a sample of its data is damaged."""
    grid_of(found.event.id, found.corners)
    reader.check([found.event], tuple(found.event.entries))


def read_whole_event(found: FoundEvent, reader: EventReader) -> Scene:
    """Read every frame of a checked event, with its grid. Radar that the archive does not have reads as missing."""
    event = found.event
    grid = grid_of(event.id, found.corners)
    scene = _read_scene(reader, event, range(sevir.EVENT_FRAMES), None, tuple(event.entries))
    images = dict(scene.images)
    if "vil" not in images:
        images["vil"] = np.full((scene.frame_count, len(grid.y), len(grid.x), 1), MISSING_VIL, DTYPES["vil"])
    return dataclasses.replace(scene, images=images, grid=grid)


def grid_of(event_id: str, corners: Corners) -> Grid:
    """Place an event by its south-west corner.

    The catalog's `proj` column is not read, since spreadsheets destroy it. The far corner confirms the projection.
    """
    has_own = math.isfinite(corners.lon_0) and abs(corners.lat_0) <= 90
    definition = equal_area(corners.lat_0, corners.lon_0) if has_own else sevir.PROJECTION
    projection = Proj(definition)
    west, south = projection(corners.llcrnrlon, corners.llcrnrlat)
    far_corner = projection(corners.urcrnrlon, corners.urcrnrlat)
    if not math.dist(far_corner, (west + sevir.EVENT_METRES, south + sevir.EVENT_METRES)) <= _PIXEL_METRES:
        given = ", ".join(f"{name} {value:g}" for name, value in list(corners._asdict().items())[:4])
        raise UserError(
            f"The catalog's corners of event {event_id} ({given}) are not those of a "
            f"{sevir.EVENT_METRES // 1000} km square in its projection. Use the original CATALOG.csv."
        )
    centres = (np.arange(sevir.SIZES["vil"]) + 0.5) * _PIXEL_METRES
    return Grid(west + centres, south + centres, definition)


def _read_scene(
    reader: EventReader, event: Event, frames: Sequence[int], crop: Crop | None, types: Sequence[str]
) -> Scene:
    seconds = sevir.FIRST_FRAME_SECONDS + FRAME_SECONDS * np.array(frames)
    return Scene(
        event.id,
        reader.read(event, frames, crop, types),
        times=np.datetime64(event.time, "s") + seconds.astype("timedelta64[s]"),
        event_type=event.event_type,
        simulated=is_simulated(file_names([event])),
    )
