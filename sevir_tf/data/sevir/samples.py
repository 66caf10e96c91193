"""Reading a fiftieth of an event, which gives its fingerprint and shows the zeros of an unfinished download.

A download tool may reserve a file's whole length first. Such a file opens, and reads as zeros where nothing arrived.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevir_tf.data import sevir
from sevir_tf.data.events import Event
from sevir_tf.data.sevir.event_file import EventFile, FileFaultError, Layout
from sevir_tf.data.vil import MISSING_VIL

MIDDLE = 2
"""The place of an image's middle row among the sampled rows."""
_FLASHES_AT_EACH_END = 500
_UNFINISHED = "as in a download that never finished"


def sample_images(file: EventFile, layout: Layout, index: int, event: Event) -> NDArray[Any]:
    """Return five evenly spaced rows of an event in all its frames, as (rows, columns, frames)."""
    size = sevir.SIZES[layout.image_type]
    rows = file.rows(layout, index, [0, size // 4, size // 2, 3 * size // 4, size - 1])
    is_zero = np.array([not row.any() for row in rows])
    if layout.image_type == "vil":
        if (is_zero[1:] & is_zero[:-1]).any():  # Dry weather looks the same, so only the whole event can tell.
            _check_peak(file, layout, index, event.peak_vil)
    elif is_zero.any() and layout.image_type not in event.blank_types:
        raise FileFaultError(f"whole rows of its {layout.image_type} are zeros in every frame, {_UNFINISHED}")
    return rows


def sample_flashes(file: EventFile, event: Event) -> NDArray[np.float32]:
    """Return the first and the last flashes of an event, as (K, 5)."""
    flashes = file.flashes_at_ends(event.id, _FLASHES_AT_EACH_END).astype(np.float32)
    if len(flashes) > 1 and not flashes[-2:].any() and "lght" not in event.blank_types:
        raise FileFaultError(f"its last flashes are zeros, {_UNFINISHED}")
    return flashes


def _check_peak(file: EventFile, layout: Layout, index: int, listed: float) -> None:
    if not listed >= 1:  # The event is dry, or the catalog does not say.
        return
    peak = int(file.stored(layout, index).max())
    # A spreadsheet that takes the point for a thousands separator turns 25.0 into 250.
    is_garbled = listed > MISSING_VIL or listed == 10 * peak
    if peak == 0 or (peak < listed - 1 and not is_garbled):
        raise FileFaultError(
            f"its vil reaches {peak}, the catalog's data_max is {listed:g}, and whole rows are zeros, {_UNFINISHED}"
        )
