"""From the frames that a Python user gives, in any of their forms, to plain arrays of checked shapes."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sevir_tf.data.channels import PIXEL_KM, Arrays
from sevir_tf.data.scene import Scene
from sevir_tf.errors import UserError


class Given(NamedTuple):
    images: Arrays
    times: NDArray[Any] | None
    """Each frame's datetime64, or a number that only gives its order, or None."""
    labelled: Any
    """The `ir107` DataArray in the order of `images`, or None if that came without labels."""

    @property
    def frame_count(self) -> int:
        return len(self.images["ir107"])

    @property
    def utc(self) -> NDArray[np.datetime64] | None:
        """The frames' times, if they are dates and not numbers in some unknown unit."""
        return self.times if self.times is not None and self.times.dtype.kind == "M" else None


def read_frames(frames: Mapping[str, Any], types: Sequence[str]) -> Given:
    """Take `types` from a Scene, an xarray Dataset, or a dictionary of arrays, tensors or DataArrays.

    The frames' times are those of the Scene, of a "time" entry or of the arrays' labels, if there are any.
    """
    for name in types:
        if not isinstance(frames, Mapping) or name not in frames:
            raise UserError(f"The frames have no {name!r}. Give a dictionary with {', '.join(types)}.")
    given = {name: frames[name] for name in types}
    times = frames.times if isinstance(frames, Scene) else frames.get("time")
    labelled = {}
    if "xarray" in sys.modules:  # It takes a while to import, and nothing can be a DataArray before that.
        from sevir_tf.translator import labels

        labelled = labels.standardise(given)
        if "ir107" in labelled and times is None:
            times = labels.times_of(labelled["ir107"])
    images = {name: _as_images(name, values) for name, values in (given | labelled).items()}
    _check_shapes(images)
    return Given(images, None if times is None else _as_times(times, len(images["ir107"])), labelled.get("ir107"))


def in_order_of_time(support: Given) -> Given:
    """Sort support frames by their times. Frames without any are in order already."""
    if support.times is None or (support.times[1:] >= support.times[:-1]).all():
        return support
    order = np.argsort(support.times, kind="stable")
    return Given({name: array[order] for name, array in support.images.items()}, support.times[order], None)


def _as_images(name: str, values: Any) -> NDArray[Any]:
    is_masked = isinstance(values, np.ma.MaskedArray)
    images = values.astype(np.float32).filled(np.nan) if is_masked else np.asarray(values)
    if images.dtype.kind not in "biuf" and images.dtype.name != "bfloat16":
        raise UserError(f"{name} holds values of the type {images.dtype}. Give an array of numbers.")
    if images.ndim == 3:
        images = images[..., np.newaxis]
    if images.ndim != 4 or images.shape[3] != 1:
        raise UserError(f"{name} has the shape {np.shape(values)}. Give (frames, height, width, 1).")
    return images


def _check_shapes(images: Arrays) -> None:
    _, height, width, _ = shape = images["ir107"].shape
    if not height * width:
        raise UserError(f"ir107 has the shape {shape}, which holds no pixel. Give (frames, height, width, 1).")
    for name, array in images.items():
        # A lightning pixel may hang over the edge, or be left off.
        exact = np.array([height, width]) * PIXEL_KM["ir107"] / PIXEL_KM[name]
        if (np.abs(array.shape[1:3] - exact) >= 1).any():
            rows, columns = np.ceil(exact).astype(int)
            raise UserError(
                f"{name} has the shape {array.shape}. Give (frames, {rows}, {columns}, 1), which covers the same "
                f"ground as ir107 in pixels of {PIXEL_KM[name]} km."
            )
    if len({len(array) for array in images.values()}) > 1:
        counts = ", ".join(f"{name} has {len(array)}" for name, array in images.items())
        raise UserError(f"The numbers of frames differ: {counts}. Give the same frames of each.")


def _as_times(values: Any, count: int) -> NDArray[Any]:
    times = np.ravel(values)
    if times.dtype.kind not in "iufmM":
        try:
            times = pd.to_datetime(times, utc=True, format="ISO8601").tz_localize(None).to_numpy()
        except (TypeError, ValueError) as error:
            raise UserError(f"The frames' time cannot be read: {error}. Give datetime64 values, in UTC.") from None
    if len(times) != count or pd.isna(times).any():
        raise UserError(f"The {count} frames have {pd.notna(times).sum()} times. Give one time for each frame.")
    return times
