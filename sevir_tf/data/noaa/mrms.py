"""Vertically integrated liquid from the GRIB2 files of the MRMS radar mosaic."""

import gzip
import io
from datetime import UTC, datetime
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sevir_tf.data.noaa.files import File, check_time
from sevir_tf.data.noaa.regridding import DEGREES, Axis, Layout
from sevir_tf.errors import UserError

PRODUCTS = {"VIL": (209, 3, 41), "LVL3_HighResVIL": (209, 14, 1)}
"""GRIB's discipline, category and number."""
CLEAR_AIR, NO_COVERAGE = -1, -3
"""NOAA's table calls -1 missing, but it stands for all the air in which the radars see nothing."""
DOMAINS = ("CONUS", "ALASKA", "CARIB", "GUAM", "HAWAII")
"""The folders at the top of NOAA's bucket."""

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


class Mosaic(NamedTuple):
    values: NDArray[np.floating]
    """The (rows, columns) cells in kg/m², with NOAA's negative codes."""
    layout: Layout


def import_rasterio() -> Any:
    """Return the module rasterio, or say how to install it."""
    try:
        import rasterio
    except ImportError as error:
        raise UserError("MRMS and GeoTIFF files need rasterio. Run: pip install 'sevir-tf[noaa]'") from error
    return rasterio


def read_mosaic(content: BinaryIO, file: File) -> Mosaic:
    """Decode a file, once its content confirms the product and the time in its name."""
    message = gzip.decompress(content.read()) if file.name.endswith(".gz") else content.read()
    # GDAL gives a constant map for a damaged PNG, and no error.
    if (start := message.find(_PNG_SIGNATURE)) >= 0:
        Image.open(io.BytesIO(message[start:])).verify()
    with import_rasterio().MemoryFile(message, filename=file.name) as memory, memory.open(driver="GRIB") as grib:
        tags = grib.tags(1)
        numbers = [tags["GRIB_DISCIPLINE"].partition("(")[0], *tags["GRIB_PDS_TEMPLATE_NUMBERS"].split()[:2]]
        if (product := tuple(map(int, numbers))) != PRODUCTS[file.product]:
            raise UserError(
                f"{file.path} holds the product {product}, {tags['GRIB_COMMENT']}, and not {file.product}, which is "
                f"{PRODUCTS[file.product]}. Give it NOAA's name back, or remove it."
            )
        if not grib.crs.is_geographic:
            raise UserError(f"{file.path} is not on a grid of latitude and longitude. Give NOAA's own file.")
        check_time(file, datetime.fromtimestamp(int(tags["GRIB_REF_TIME"].split()[0]), UTC).replace(tzinfo=None))
        longitude, latitude = grib.xy(0, 0)
        rows, columns = Axis(latitude, grib.transform.e, grib.height), Axis(longitude, grib.transform.a, grib.width)
        return Mosaic(grib.read(1, out_dtype="float32"), Layout(DEGREES, rows, columns))


def as_mass(values: NDArray[np.floating]) -> NDArray[np.float32]:
    """Replace NOAA's codes in a copy of `values`: clear air becomes 0 kg/m², and no coverage NaN."""
    mass = np.maximum(values, 0, dtype=np.float32)
    mass[values < (CLEAR_AIR + NO_COVERAGE) / 2] = np.nan
    return mass
