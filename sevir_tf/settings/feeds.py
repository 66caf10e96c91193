"""The settings that name NOAA's files, a region and a period, and those of `ingest`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import PATH_AS_TEXT, Location, Settings

STEP = timedelta(minutes=5)
RadarProduct = Literal["VIL", "LVL3_HighResVIL"]
Sector = Literal["conus", "full_disk", "meso1", "meso2"]

WITHOUT_RADAR = "--goes and no --mrms"
_FIRST_YEAR, _LAST_YEAR = 2017, 2099


def first_step(time: datetime) -> datetime:
    """Return the first multiple of five minutes that is not before `time`."""
    return time + (datetime.min - time) % STEP


def _as_written(time: object) -> object:
    if str(time).isdigit():  # 2024050908 would be taken for seconds since 1970, which is in 2034.
        raise ValueError("Give a UTC time such as 2024-05-09T08:30")
    return str(time) if isinstance(time, np.datetime64) else time


def _in_utc(time: datetime) -> datetime:
    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        raise ValueError(f"GOES-16 has sent images since {_FIRST_YEAR}. Give a UTC time such as 2024-05-09T08:30")
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


Time = Annotated[datetime, BeforeValidator(_as_written), AfterValidator(_in_utc)]
Place = Annotated[str, Field(min_length=1), PATH_AS_TEXT]


class FeedSettings(Settings):
    heading = "NOAA's files"

    goes: Place | None = None
    """ABI and GLM files: a folder that holds them at any depth, or a bucket such as s3://noaa-goes19."""
    mrms: Place | None = None
    """MRMS radar files: a folder that holds them at any depth, or a bucket such as s3://noaa-mrms-pds."""
    region: tuple[float, ...] = ()
    """SOUTH WEST NORTH EAST in degrees, such as 33 -94 38 -87."""
    start: Time | None = None
    """The first time, such as 2024-05-09T08:30. It is UTC unless it has an offset."""
    end: Time | None = None
    """The last time."""
    radar_product: RadarProduct = "VIL"
    """The MRMS product to read."""
    satellite: Annotated[int, Field(ge=16, le=19)] | None = None
    """The number of the GOES satellite, from 16 to 19, where a folder holds several."""
    sector: Sector | None = None
    """The ABI scan to read. Without it, a bucket gives conus, and a folder the first of these that it has."""
    endpoint_url: str | None = None
    """The address of an S3 server other than Amazon's."""

    def steps(self) -> list[datetime]:
        """Return the multiples of five minutes from `start` to `end`, both included."""
        assert self.start is not None
        assert self.end is not None
        first = first_step(self.start)
        return [first + number * STEP for number in range((self.end - first) // STEP + 1)]

    def _unused(self) -> dict[str, str]:
        return {} if self.mrms else {"radar_product": WITHOUT_RADAR}

    @model_validator(mode="after")
    def _check_feed(self) -> Self:
        if len(self.region) not in (0, 4):
            raise UserError(f"--region has {len(self.region)} numbers. Give four: SOUTH WEST NORTH EAST.")
        if self.start and self.end and first_step(self.start) > self.end:
            raise UserError(
                f"No multiple of five minutes lies from --start {self.start} to --end {self.end}. Give a later --end."
            )
        if self.endpoint_url and not any(place and place.startswith("s3://") for place in (self.goes, self.mrms)):
            raise UserError("--endpoint_url is for S3. Give s3://BUCKET as --goes or --mrms, or no endpoint.")
        return self


class IngestSettings(FeedSettings):
    heading = "archive"

    output: Location
    """The archive's folder: new, empty, or an earlier ingest, which is resumed or added to."""

    @model_validator(mode="after")
    def _require_feed(self) -> Self:
        for name in ("goes", "region", "start", "end"):
            if not getattr(self, name):
                raise UserError(f"--{name} is required: {type(self).model_fields[name].description}")
        return self
