"""A source: anything that lists events and reads their frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sevir_tf.data.channels import IMAGE_TYPES, PIXEL_KM
from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Fingerprint
from sevir_tf.data.scene import Scene

CROP_STEP = PIXEL_KM["lght"] // PIXEL_KM["ir107"]
"""The infrared pixels to a lightning pixel, which is the coarsest of the grids that a crop must fit."""


class Crop(NamedTuple):
    """A square part of a frame, in infrared pixels. All three numbers are multiples of `CROP_STEP`."""

    row: int
    column: int
    size: int

    def slices(self, image_type: str) -> tuple[slice, slice]:
        """Return the rows and columns that cover this square on the grid of `image_type`."""
        row, column, size = (pixels * PIXEL_KM["ir107"] // PIXEL_KM[image_type] for pixels in self)
        return slice(row, row + size), slice(column, column + size)


class Source(ABC):
    """Training and verification know their data only through this class. Any number of threads may read."""

    events: Sequence[Event]
    """The events that have satellite and radar images, sorted by id."""
    frame_count: int
    """The number of frames in an event."""
    size: int
    """The side of an infrared frame, in pixels."""
    simulated: bool

    @abstractmethod
    def read(
        self, event: Event, frames: Sequence[int], crop: Crop | None = None, types: Sequence[str] = IMAGE_TYPES
    ) -> Scene:
        """Read the numbered `frames` of an event, whole or cropped, with missing values as they are stored."""

    @abstractmethod
    def check(self, events: Iterable[Event], types: Sequence[str] = IMAGE_TYPES) -> dict[str, Fingerprint]:
        """Return the fingerprints of `events` by id, or raise a UserError now if any of them is damaged."""
