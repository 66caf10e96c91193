"""What the name of one of NOAA's files says about it, and the errors that a file can cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sevir_tf.errors import UserError

BANDS = {"ir069": 9, "ir107": 13}
SECTORS = {"conus": "C", "full_disk": "F", "meso1": "M1", "meso2": "M2"}
"""NOAA's letters for the ABI's scans, in the order in which they are preferred."""
MESOSCALE = ("M1", "M2")
ABI_PRODUCTS = ("ABI-L2-CMIP", "ABI-L2-MCMIP", "ABI-L1b-Rad")
"""The products that hold the infrared, in the order in which they are preferred."""
GLM_PRODUCT = "GLM-L2-LCFA"

_STAMPS = r"_G(?P<satellite>\d\d)_s(?P<start>\d{14})_e(?P<end>\d{14})_c(?P<created>\d{14})\.nc4?"
_ABI = re.compile(
    rf"O[RT]_(?P<product>{'|'.join(ABI_PRODUCTS)})(?P<sector>C|F|M1|M2)-M(?P<mode>\d)(?:C(?P<band>\d\d))?{_STAMPS}"
)
_GLM = re.compile(rf"O[RT]_{GLM_PRODUCT}{_STAMPS}")
_MRMS = re.compile(r"(?:MRMS_)?(?P<product>\w+?)_\d\d\.\d\d_(?P<start>\d{8}-\d{6})\.grib2(?:\.gz)?")
_FULL_DISK_MINUTES = {"3": 15, "4": 5}
"""The time between full disks in the ABI's older modes. In mode 6 it is 10 minutes."""


class RetryableError(UserError):
    """A read failed that may succeed later."""


class DamagedFileError(RetryableError):
    """A file cannot be decoded. It may still be being written."""


class UnreachableError(RetryableError):
    """A source did not deliver, which says nothing about its files."""


class OutsideError(UserError):
    """A file covers no part of the region."""


@dataclass(frozen=True, slots=True)
class File:
    """One of NOAA's files, as its name describes it. All times are in UTC, without a time zone."""

    path: str
    instrument: Literal["ABI", "GLM", "MRMS"]
    product: str
    start: datetime
    end: datetime
    created: datetime
    arrived: datetime
    """When the file reached its folder or bucket."""
    satellite: int | None = None
    sector: str = ""
    bands: tuple[int, ...] = ()
    period: timedelta = timedelta(minutes=5)
    """The time for which a scan serves: that from one full disk to the next, and five minutes for the other sectors."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def parse_name(path: str, arrived: datetime) -> File | None:
    """Describe the file at `path`, or return None if its name is not that of an ABI image, GLM flashes or MRMS."""
    name = path.rpartition("/")[2]
    try:
        if match := _MRMS.fullmatch(name):
            time = datetime.strptime(match["start"], "%Y%m%d-%H%M%S")
            return File(path, "MRMS", match["product"], time, time, time, arrived)
        if not (match := _ABI.fullmatch(name) or _GLM.fullmatch(name)):
            return None
        start, end, created = (_parse_stamp(match[part]) for part in ("start", "end", "created"))
    except ValueError:  # The digits are no date.
        return None
    satellite = int(match["satellite"])
    if match.re is _GLM:
        return File(path, "GLM", GLM_PRODUCT, start, end, created, arrived, satellite)
    bands = (int(match["band"]),) if match["band"] else tuple(BANDS.values())
    period = scan_period(match["sector"], match["mode"])
    return File(path, "ABI", match["product"], start, end, created, arrived, satellite, match["sector"], bands, period)


def scan_period(sector: str, mode: str) -> timedelta:
    """Return the `period` of a scan, from NOAA's letters for its sector and the digit of the ABI's mode."""
    return timedelta(minutes=_FULL_DISK_MINUTES.get(mode, 10) if sector == SECTORS["full_disk"] else 5)


def _parse_stamp(digits: str) -> datetime:
    """Read the year, the day of the year, the time and a tenth of a second. `strptime` is slow for a large folder."""
    hour = datetime(int(digits[:4]), 1, 1, int(digits[7:9]), int(digits[9:11]))
    return hour + timedelta(days=int(digits[4:7]) - 1, milliseconds=100 * int(digits[11:]))


@contextmanager
def decoding(path: str) -> Iterator[None]:
    """Report a failure to decode the file at `path` as a DamagedFileError."""
    try:
        yield
    except UserError, MemoryError:
        raise
    except Exception as error:  # HDF5, gzip, GDAL and Pillow each report damage by several types of their own.
        raise DamagedFileError(
            f"Cannot read {path}: it is damaged or not yet complete ({error}). Download it again, or remove it."
        ) from error


def check_time(file: File, stated: datetime) -> None:
    """Refuse a file whose content is of another time than its name, by which it was chosen."""
    if abs(stated - file.start) > timedelta(seconds=1):
        raise UserError(
            f"{file.path} holds data of {stated:%Y-%m-%d %H:%M:%S}, but its name says {file.start:%Y-%m-%d %H:%M:%S}. "
            "Give it NOAA's name back, or remove it."
        )
