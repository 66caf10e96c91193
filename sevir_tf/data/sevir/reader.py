"""Reading frames of events from an archive's HDF5 files, from any number of threads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.channels import IMAGE_TYPES
from sevir_tf.data.events import Event
from sevir_tf.data.fingerprints import Fingerprint, digest_of, frame_hashes, joined
from sevir_tf.data.sevir.event_file import DAMAGE, EventFile, Layout, Version, open_event_file
from sevir_tf.data.sevir.lightning import Coverage, allow_for_coverage, count_flashes
from sevir_tf.data.sevir.samples import MIDDLE, sample_flashes, sample_images
from sevir_tf.data.source import CROP_STEP, Crop
from sevir_tf.errors import UserError
from sevir_tf.system.console import name_some
from sevir_tf.system.parallel import read_ahead


class Fault(NamedTuple):
    """What is wrong with one image type of one event."""

    id: str
    image_type: str
    file_name: str
    problem: str

    @classmethod
    def of(cls, event: Event, image_type: str, error: Exception) -> Fault:
        problem = getattr(error, "strerror", None) or str(error)
        return cls(event.id, image_type, event.entries[image_type].file_name, problem)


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

    def check(self, events: Iterable[Event], types: Sequence[str] = IMAGE_TYPES) -> dict[str, Fingerprint]:
        """Return the fingerprints of `events` by id, or raise a UserError that names the damaged ones."""
        fingerprints, faults = self.examine(events, types)
        if faults:
            raise self._error(faults)
        return fingerprints

    def examine(
        self, events: Iterable[Event], types: Sequence[str] = IMAGE_TYPES
    ) -> tuple[dict[str, Fingerprint], list[Fault]]:
        """Read a sample of each event. Return the fingerprints of the sound ones by id, and all that is damaged."""
        events = list(events)
        events_by_file = defaultdict(list)
        for event in events:
            for image_type in types:
                events_by_file[self._path(event, image_type), image_type].append(event)
        parts: dict[str, dict[str, Fingerprint]] = defaultdict(dict)
        faults = []
        examined = read_ahead(lambda job: self._examine_file(*job[0], job[1]), events_by_file.items())
        for (_, image_type), (sound, damaged) in zip(events_by_file, examined, strict=True):
            faults += damaged
            for event_id, part in sound.items():
                parts[event_id][image_type] = part
        fingerprints = {}
        for event in events:
            if len(parts[event.id]) == len(types):
                own = [parts[event.id][image_type] for image_type in types]
                digest = digest_of(np.array(part.digest, "S") for part in own)
                fingerprints[event.id] = Fingerprint(digest, joined(part.frames for part in own))
        return fingerprints, sorted(faults)

    def _examine_file(
        self, path: Path, image_type: str, events: Sequence[Event]
    ) -> tuple[dict[str, Fingerprint], list[Fault]]:
        sound, faults = {}, []
        try:
            with open_event_file(path) as file:
                for event in events:
                    try:
                        sound[event.id] = self._fingerprint(file, event, image_type)
                    except DAMAGE as error:
                        faults.append(Fault.of(event, image_type, error))
        except DAMAGE as error:
            return {}, [Fault.of(event, image_type, error) for event in events]
        return sound, faults

    def _fingerprint(self, file: EventFile, event: Event, image_type: str) -> Fingerprint:
        if image_type == "lght":
            sample = sample_flashes(file, event)
        else:
            sample = sample_images(file, *self._locate(file, event, image_type), event)
        frames = frame_hashes(sample[MIDDLE].T) if image_type == "ir107" else joined([])
        return Fingerprint(digest_of([sample]), frames)

    def _error(self, faults: Sequence[Fault]) -> UserError:
        first, ids = faults[0], sorted({fault.id for fault in faults})
        extent = f" In all, {len(ids):,} events are damaged: {name_some(ids)}." if len(ids) > 1 else ""
        return UserError(
            f"Cannot read event {first.id} from {self._data_folder / first.file_name}: {first.problem}.{extent} "
            "Download the file again, with the catalog that belongs to it. To leave out only what is damaged, run "
            "`sevir-tf inspect` with --usable_catalog FILE.csv, and then give that file as --sevir_catalog."
        )

    def _read(self, event: Event, image_type: str, frames: Sequence[int], crop: Crop) -> NDArray[Any]:
        path = self._path(event, image_type)
        rows, columns = crop.slices(image_type)
        try:
            with open_event_file(path) as file:
                if image_type == "lght":
                    counts = np.ascontiguousarray(count_flashes(file.flashes(event.id), frames)[:, rows, columns])
                    if (coverage := file.flash_coverage(event.id)) is None:
                        return counts
                    part = Coverage(coverage.shares[list(frames)], coverage.view[rows, columns])
                    return allow_for_coverage(counts, part)
                layout, index = self._locate(file, event, image_type)
                return file.images(layout, index, frames, rows, columns)
        except DAMAGE as error:
            raise self._error([Fault.of(event, image_type, error)]) from error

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
