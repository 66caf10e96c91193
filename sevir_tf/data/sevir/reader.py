"""Reading frames of events from an archive's HDF5 files, from any number of threads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES
from sevir_tf.data.events import Event
from sevir_tf.data.sevir.event_file import DAMAGE, EventFile, Layout, Version, open_event_file
from sevir_tf.data.sevir.lightning import count_flashes
from sevir_tf.data.source import CROP_STEP, Crop
from sevir_tf.errors import UserError


class EventReader:
    """Reads frames in stored units. It is thread-safe and keeps no file open between calls."""

    def __init__(self, data_folder: Path) -> None:
        self._data_folder = data_folder
        # Threads that race for an entry compute the same value, so this needs no lock.
        self._layouts: dict[tuple[str, str], tuple[Version, Layout]] = {}

    def read(
        self,
        event: Event,
        frames: Sequence[int],
        crop: Crop | None = None,
        types: Sequence[str] = IMAGE_TYPES,
    ) -> dict[str, NDArray[Any]]:
        """Return (len(frames), height, width, 1) for each type, in `DTYPES`, with missing values as stored."""
        crop = crop or Crop(0, 0, sevir.INPUT_SIZE)
        _check_request(frames, crop)
        return {image_type: self._read(event, image_type, frames, crop)[..., np.newaxis] for image_type in types}

    def check(self, events: Iterable[Event], types: Sequence[str] = IMAGE_TYPES) -> None:
        """Raise now what `read` would raise later. This opens each file once and reads no pixels."""
        events_by_file = defaultdict(list)
        for event in events:
            for image_type in types:
                events_by_file[self._path(event, image_type), image_type].append(event)
        for (path, image_type), stored in events_by_file.items():
            with _naming(path, stored[0]), open_event_file(path) as file:
                for event in stored:
                    with _naming(path, event):
                        if image_type == "lght":
                            file.check_flashes(event.id)
                        else:
                            self._locate(file, event, image_type)

    def _read(self, event: Event, image_type: str, frames: Sequence[int], crop: Crop) -> NDArray[Any]:
        path = self._path(event, image_type)
        rows, columns = crop.slices(image_type)
        with _naming(path, event), open_event_file(path) as file:
            if image_type == "lght":
                return np.ascontiguousarray(count_flashes(file.flashes(event.id), frames)[:, rows, columns])
            layout, index = self._locate(file, event, image_type)
            return file.images(layout, index, frames, rows, columns)

    def _locate(self, file: EventFile, event: Event, image_type: str) -> tuple[Layout, int]:
        """Return the file's layout and the event's index, once the file confirms that the event is there."""
        file_name, index = event.entries[image_type]
        version = file.version()
        known_version, layout = self._layouts.get((file_name, image_type), (None, None))
        if layout is None or known_version != version:
            layout = file.layout(image_type)
            self._layouts[file_name, image_type] = version, layout
        layout.check(event.id, index)
        return layout, index

    def _path(self, event: Event, image_type: str) -> Path:
        if image_type not in event.entries:
            raise UserError(f"Event {event.id} has no {image_type!r}. Choose from {', '.join(event.entries)}.")
        return self._data_folder / event.entries[image_type].file_name


def _check_request(frames: Sequence[int], crop: Crop) -> None:
    for frame in frames:
        if not 0 <= frame < sevir.EVENT_FRAMES:
            raise UserError(f"An event has no frame {frame}. Choose from 0 to {sevir.EVENT_FRAMES - 1}.")
    fits = min(crop) >= 0 and 0 < crop.size <= sevir.INPUT_SIZE - max(crop.row, crop.column)
    if not fits or any(pixels % CROP_STEP for pixels in crop):
        raise UserError(f"{crop} must lie within {sevir.INPUT_SIZE} pixels, in multiples of {CROP_STEP}.")


@contextmanager
def _naming(path: Path, event: Event) -> Iterator[None]:
    """Turn a fault of the file into a UserError that names the file and the event."""
    try:
        yield
    except UserError:
        raise
    except DAMAGE as error:
        problem = getattr(error, "strerror", None) or error
        raise UserError(
            f"Cannot read event {event.id} from {path}: {problem}. "
            "Download the file again, with the catalog that belongs to it, or remove it to leave its events out."
        ) from error
