"""The catalog rows of events that we write ourselves."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.channels import FRAME_SECONDS, is_infrared
from sevir_tf.data.vil import has_radar

COLUMNS = (
    *("id", "file_name", "file_index", "img_type", "time_utc", "minute_offsets", "episode_id", "event_id"),
    *("event_type", "llcrnrlat", "llcrnrlon", "urcrnrlat", "urcrnrlon", "proj", "size_x", "size_y"),
    *("height_m", "width_m", "data_min", "data_max", "pct_missing"),
)
MINUTE_OFFSETS = ":".join(map(str, range(-120, 121, 5)))

Cells = dict[str, object]


def place_cells(time: datetime, west: float, south: float, projection: str) -> Cells:
    """Return the cells that all rows of an event share, from its middle time and its corner in metres."""
    corners = np.array([0, sevir.EVENT_METRES])
    (left, right), (bottom, top) = Proj(projection)(west + corners, south + corners, inverse=True)
    cells: Cells = {"time_utc": time, "proj": projection}
    cells |= {"llcrnrlat": bottom, "llcrnrlon": left, "urcrnrlat": top, "urcrnrlon": right}
    return cells | {"height_m": float(sevir.EVENT_METRES), "width_m": float(sevir.EVENT_METRES)}


def content_cells(image_type: str, values: NDArray[Any]) -> Cells:
    """Return the cells that describe (rows, columns, frames) images, or (K, 5) flashes.

    As in SEVIR's catalog, infrared is in °C, missing values are outside the extremes, and `pct_missing` is a share.
    """
    cells: Cells = {"img_type": image_type, "size_x": sevir.SIZES[image_type], "size_y": sevir.SIZES[image_type]}
    if image_type == "lght":
        seconds, _, _, x, y = values.T
        _, counts = np.unique([seconds // FRAME_SECONDS, x, y], axis=1, return_counts=True)
        return cells | {"data_min": 0.0, "data_max": float(counts.max(initial=0)), "pct_missing": 0.0}
    is_measured, unit = (has_radar, 1) if image_type == "vil" else (is_infrared, 100)
    measured = values[is_measured(values)]
    cells |= {"minute_offsets": MINUTE_OFFSETS, "pct_missing": 1 - measured.size / values.size}
    if measured.size:
        cells |= {"data_min": measured.min() / unit, "data_max": measured.max() / unit}
    return cells
