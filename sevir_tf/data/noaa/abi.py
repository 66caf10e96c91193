"""Brightness temperatures from the ABI's images: level 2 CMIP and MCMIP, and level 1b radiances."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from sevir_tf.data.noaa.files import ABI_PRODUCTS, BANDS, File, check_time
from sevir_tf.data.noaa.regridding import Axis, Layout
from sevir_tf.errors import UserError

_USABLE_QUALITY = 1
"""Higher values of `DQF` mean out of range, no value, or a focal plane that was too warm."""
_PLANCK = ("planck_fk1", "planck_fk2", "planck_bc1", "planck_bc2")
_REMEDY = f"Give {', '.join(ABI_PRODUCTS)} files as NOAA's buckets have them."


@dataclass(frozen=True)
class Scan:
    """One band of one image. Its pixels are read only when they are asked for."""

    dataset: xr.Dataset
    variable: str
    layout: Layout

    def kelvin(self, rows: slice = slice(None), columns: slice = slice(None)) -> NDArray[np.float32]:
        """Return the temperatures in a window, with NaN where there is no usable value."""
        values = self._window(self.variable, rows, columns)
        if self.variable == "Rad":
            fk1, fk2, bc1, bc2 = (float(self.dataset[name]) for name in _PLANCK)
            radiance = np.where(values > 0, values, np.nan)
            values = ((fk2 / np.log1p(fk1 / radiance) - bc1) / bc2).astype(np.float32)
        quality = self.variable.replace("CMI", "DQF").replace("Rad", "DQF")
        if quality in self.dataset:
            values = np.where(self._window(quality, rows, columns) <= _USABLE_QUALITY, values, np.nan)
        return values

    def _window(self, name: str, rows: slice, columns: slice) -> NDArray[np.float32]:
        return np.asarray(self.dataset[name].variable.isel(y=rows, x=columns).transpose("y", "x"), np.float32)


def scan_of(dataset: xr.Dataset, band: int, name: str) -> Scan:
    """Find a band in a dataset as `xarray.open_dataset` gives it, or say why the file of this `name` is not usable."""
    variables = band_variables(dataset, name)
    if band not in variables:
        held = ", ".join(map(str, variables))
        raise UserError(f"{name} holds band {held}, not band {band}. Give bands 9 and 13, under NOAA's names.")
    image = dataset[variables[band]]
    if image.dtype.kind != "f" or "scale_factor" in image.attrs:
        raise UserError(f"{name} still holds packed integers. Open it with xarray's default, mask_and_scale=True.")
    is_fixed_grid = set(image.dims) == {"y", "x"} and all(dataset[axis].attrs.get("units") == "rad" for axis in "xy")
    if not is_fixed_grid or "goes_imager_projection" not in dataset.variables:
        raise UserError(f"{name} is not one image on the ABI's fixed grid of y and x in radians. {_REMEDY}")
    if image.name == "Rad" and not set(_PLANCK) <= dataset.variables.keys():
        raise UserError(f"{name} has radiances, but not the constants that make them temperatures. {_REMEDY}")

    mapping = dataset["goes_imager_projection"].attrs
    height = float(mapping["perspective_point_height"])
    projection = (
        f"+proj=geos +sweep=x +h={height} +lon_0={float(mapping['longitude_of_projection_origin'])} "
        f"+a={float(mapping['semi_major_axis'])} +b={float(mapping['semi_minor_axis'])}"
    )
    rows, columns = (Axis.of(height * dataset[axis].values.astype(float), f"{axis} of {name}") for axis in "yx")
    return Scan(dataset, variables[band], Layout(projection, rows, columns))


def band_variables(dataset: xr.Dataset, name: str) -> dict[int, str]:
    """Return, by band, the names of the variables that hold an ABI dataset's images."""
    if "Sectorized_CMI" in dataset:
        raise UserError(f"{name} has the layout of AWIPS (Sectorized_CMI), which is not read. {_REMEDY}")
    if variables := {band: f"CMI_C{band:02}" for band in BANDS.values() if f"CMI_C{band:02}" in dataset}:
        return variables
    for variable in ("CMI", "Rad"):
        if variable in dataset and "band_id" in dataset.variables:
            return {int(dataset["band_id"].values.item()): variable}
    raise UserError(f"{name} is not an ABI image, since it lacks CMI or Rad with a band_id. {_REMEDY}")


def coverage_time(text: str) -> datetime:
    """Read an attribute such as `time_coverage_start`."""
    return datetime.fromisoformat(text).replace(tzinfo=None)


def check_origin(file: File, platform: str, start: str) -> None:
    """Refuse a GOES file whose `platform_ID` or `time_coverage_start` is not what its name says."""
    if platform != f"G{file.satellite}":
        raise UserError(
            f"{file.path} is from the satellite {platform}, but its name says G{file.satellite}. "
            "Give it NOAA's name back, or remove it."
        )
    check_time(file, coverage_time(start))
