"""Filled frames as a GeoTIFF: a band of VIL for each frame, and then a band of each frame's sources."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa.mrms import import_rasterio
from sevir_tf.reports.netcdf import attributes, facts
from sevir_tf.system import signals
from sevir_tf.system.guarded_file import GuardedFile
from sevir_tf.translator.filled import FilledFrame, Heading, PixelSource, name_time

_CACHE_MEGABYTES = 64
"""GDAL would otherwise hold unwritten bands in up to a twentieth of the machine's memory."""
_LAYOUT = {"tiled": True, "interleave": "band", "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"}


def write_geotiff(path: Path, heading: Heading, frames: Iterable[FilledFrame]) -> None:
    """Write a compressed GeoTIFF to `path`, north up, one frame at a time."""
    rasterio = import_rasterio()
    with GuardedFile(path) as file, rasterio.Env(GDAL_CACHEMAX=_CACHE_MEGABYTES), ExitStack() as stack:

        def opener(name: str, mode: str = "rb") -> AbstractContextManager[GuardedFile]:
            if name != str(path) or "w" not in mode:  # GDAL looks for an earlier file and its companions.
                raise FileNotFoundError(name)
            return nullcontext(file)

        for number, frame in enumerate(frames):
            with signals.deferred():  # GDAL calls back into Python to write, and would swallow an interruption.
                if not number:
                    profile = _profile(frame.grid, 2 * heading.frame_count)
                    raster = stack.enter_context(rasterio.open(path, "w", opener=opener, **profile))
                    raster.update_tags(**attributes(heading, frame))
                _write_bands(raster, 1 + number, 1 + number + heading.frame_count, frame)
            file.check()


def _profile(grid: Grid, bands: int) -> dict[str, Any]:
    side = grid.x[1] - grid.x[0]
    transform = import_rasterio().Affine(side, 0, grid.x[0] - side / 2, 0, -side, grid.y[-1] + side / 2)
    shape = {"count": bands, "height": len(grid.y), "width": len(grid.x)}
    values = {"dtype": "float32", "nodata": np.nan}
    return {"driver": "GTiff", "crs": grid.projection, "transform": transform, **shape, **values, **_LAYOUT}


def _write_bands(raster: Any, vil_band: int, source_band: int, frame: FilledFrame) -> None:
    time = f"{np.datetime_as_string(frame.time, 's')}Z"
    raster.write(frame.kg_per_m2()[::-1], vil_band)
    raster.set_band_description(vil_band, f"vil {name_time(frame.time)}")
    raster.set_band_unit(vil_band, "kg m-2")
    raster.update_tags(vil_band, time=time, **{name: value for name, (value, _) in facts(frame).items()})
    raster.write(frame.source[::-1].astype(np.float32), source_band)
    raster.set_band_description(source_band, f"source {name_time(frame.time)}")
    raster.update_tags(source_band, time=time, values=", ".join(f"{each} {each.name.lower()}" for each in PixelSource))
