"""Filled frames as Python users hold them, and the files that they can be written to."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sevir_tf.data.noaa.mrms import import_rasterio
from sevir_tf.data.scene import Scene, join
from sevir_tf.errors import UserError
from sevir_tf.reports.animation import draw_sheet, write_animation, write_sheet
from sevir_tf.reports.embedding import as_data_url
from sevir_tf.reports.geotiff import write_geotiff
from sevir_tf.reports.netcdf import as_dataset, write_netcdf
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs
from sevir_tf.translator.filled import FilledFrame, Heading, describe_event

Writer = Callable[[Path, Heading, Iterable[FilledFrame]], None]

_WRITERS: dict[str, Writer] = {
    ".nc": write_netcdf,
    ".tif": write_geotiff,
    ".tiff": write_geotiff,
    ".png": write_sheet,
    ".gif": write_animation,
}


def writer_of(path: Path) -> Writer:
    """Return what writes the format that `path` ends in, or raise a UserError if there is none."""
    if not (write := _WRITERS.get(path.suffix.lower())):
        raise UserError(f"--output {path} is of no format that predict writes. End it in .nc, .tif, .png or .gif.")
    if write is write_geotiff:
        import_rasterio()  # Its absence is reported before any work is done.
    return write


def save(path: Path, heading: Heading, frames: Iterable[FilledFrame]) -> None:
    """Write frames as they come, to a file that appears once it is whole."""
    write = writer_of(path)
    outputs.check_file(path)
    with outputs.staged(path) as draft:
        write(draft, heading, frames)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """An event or a period, with its radar filled in."""

    heading: Heading
    frames: list[FilledFrame]

    @property
    def title(self) -> str:
        return self.heading.title(self.frames[0])

    @property
    def vil(self) -> NDArray[np.float32]:
        """VIL codes of (frames, height, width, 1): radar where it is observed, and else the model's, or NaN."""
        return np.stack([frame.vil for frame in self.frames])[..., np.newaxis]

    @property
    def scene(self) -> Scene:
        """The frames as their source has them."""
        return join([frame.scene for frame in self.frames])

    def describe(self) -> list[str]:
        """Say in a few sentences what was filled in, and what could not be."""
        return describe_event(self.frames) if self.heading.event_id else [frame.describe() for frame in self.frames]

    def to_xarray(self) -> xr.Dataset:
        """Return what the NetCDF file holds: VIL in kg/m², with times, places and the role of each frame."""
        return as_dataset(self.heading, self.frames)

    def figure(self) -> Figure:
        """Draw the cloud tops and the result for a few frames."""
        return draw_sheet(self.heading, self.frames)

    def save(self, path: PathLike) -> None:
        """Write CF NetCDF, a GeoTIFF, a picture or an animation, as `path` ends in .nc, .tif, .png or .gif."""
        save(Path(path).expanduser(), self.heading, self.frames)

    def __repr__(self) -> str:
        return "\n".join([self.title, *self.describe()])

    def _repr_html_(self) -> str:
        return f'<p>{html.escape(" ".join(self.describe()))}</p><img src="{as_data_url(self.figure())}">'
