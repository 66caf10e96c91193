"""Reading xarray's labelled arrays by their labels, and labelling a prediction to match."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sevir_tf.errors import UserError

_NAMES = {
    "time": r"t|time|times|frame|frames",
    "y": r"y|lat|latitude|row|rows|height|northing|south_north",
    "x": r"x|lon|longitude|col|cols|column|columns|width|easting|west_east",
}
"""The usual names of each axis. They may have a prefix or a suffix, as in y_ir or lat2."""


def standardise(arrays: Mapping[str, Any]) -> dict[str, xr.DataArray]:
    """Return those of `arrays` that are labelled, as (time, y, x) with y going north and x east.

    Their frames are put in the order of those of `ir107`.
    """
    labelled = {
        name: _oriented(name, array)
        for name, array in arrays.items()
        if isinstance(array, xr.DataArray) and not all(re.fullmatch(r"dim_\d", str(dim)) for dim in array.dims)
    }
    timed = {name: array for name, array in labelled.items() if "time" in array.indexes}
    if "ir107" not in timed:
        return labelled
    times = timed["ir107"].indexes["time"]
    for name, array in timed.items():
        own = array.indexes["time"]
        if own.equals(times):
            continue
        if not (own.is_unique and own.sort_values().equals(times.sort_values())):
            raise UserError(f"{name} has other times than ir107. Give the same frames of each.")
        labelled[name] = array.sel(time=times)
    return labelled


def times_of(array: xr.DataArray) -> NDArray[Any] | None:
    """Return the time coordinate of a standardised array, or None if it has none."""
    return array.time.to_numpy() if "time" in array.coords else None


def label_radar(vil: NDArray[np.float32], infrared: xr.DataArray) -> xr.DataArray:
    """Give (frames, height, width, 1) VIL codes the times and, at half the pixel size, the places of `infrared`."""
    coordinates = {"time": infrared.time.to_numpy()} if "time" in infrared.coords else {}
    for axis in {"y", "x"} & set(infrared.indexes):
        centres = infrared[axis].to_numpy()
        quarter = np.gradient(centres) / 4
        coordinates[axis] = np.column_stack([centres - quarter, centres + quarter]).ravel()
    return xr.DataArray(vil, coordinates, ("time", "y", "x", "channel"), "vil", {"units": "VIL code"})


def _oriented(name: str, array: xr.DataArray) -> xr.DataArray:
    dims = {_axis(array[dim]): dim for dim in array.dims}
    if "y" not in dims or "x" not in dims:
        raise UserError(f"{name} has the dimensions {array.dims}. Name them time, y and x.")
    others = [dim for dim in array.dims if dim not in (dims["y"], dims["x"], dims.get("time"))]
    if "time" not in dims and others:
        dims["time"] = max(others, key=lambda dim: array.sizes[dim])
        others.remove(dims["time"])
    if any(array.sizes[dim] > 1 for dim in others):
        raise UserError(f"{name} has the dimensions {array.dims}. Give only time, y and x.")
    for axis in ("y", "x"):
        if _descends(array, dims[axis], axis):
            array = array.isel({dims[axis]: slice(None, None, -1)})
    array = array.squeeze(others, drop=True)
    if "time" not in dims:
        array, dims["time"] = array.expand_dims("time"), "time"
    # A time may be a coordinate along numbered frames, and not the dimension itself.
    along = [each for each in array.coords.values() if each.dims == (dims["time"],)]
    frames = max(along, key=lambda each: (each.dtype.kind == "M", each.name == dims["time"]), default=None)
    coordinates = {axis: array[dims[axis]].to_numpy() for axis in ("y", "x") if dims[axis] in array.indexes}
    if frames is not None:
        coordinates["time"] = frames.to_numpy()
    return xr.DataArray(array.transpose(*(dims[axis] for axis in _NAMES)).to_numpy(), coordinates, tuple(_NAMES))


def _axis(coordinate: xr.DataArray) -> str | None:
    if coordinate.dtype.kind == "M":
        return "time"
    if stated := {"T": "time", "Y": "y", "X": "x"}.get(coordinate.attrs.get("axis", "")):
        return stated
    name = str(coordinate.name).lower()
    return next((axis for axis, names in _NAMES.items() if re.search(rf"(^|_)({names})(\d|_|$)", name)), None)


def _descends(array: xr.DataArray, dim: Hashable, axis: str) -> bool:
    """Return whether the coordinate of `axis` falls along `dim`. A latitude or longitude says so before a count."""
    candidates = [each for each in array.coords.values() if dim in each.dims and _axis(each) == axis]
    if not candidates:
        return False
    coordinate = min(candidates, key=lambda each: each.name == dim)
    return bool(np.nanmedian(np.diff(coordinate.to_numpy().astype(float), axis=coordinate.dims.index(dim))) < 0)
