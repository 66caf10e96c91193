"""The settings of `fetch` and `inspect`."""

from datetime import date
from typing import Annotated

from pydantic import Field

from sevir_tf.settings.base import Count, Location, Seed, Settings, SplitSettings


class FetchSettings(Settings):
    output: Location
    """The archive's folder: new, empty, or an earlier fetch, which is resumed or added to."""
    num_events: Count = 50
    """Each takes 14.5 MB. They are drawn so as to fill the training, validation and test sets."""
    start_date: date | None = None
    """Only events on or after this day, such as 2019-05-01, in UTC."""
    end_date: date | None = None
    """Only events on or before this day."""
    event_type: tuple[str, ...] = ()
    """Only these types, such as Hail "Flash Flood". random means the events without a storm report."""
    seed: Seed = 0
    """Draws the events."""
    source: Annotated[str, Field(min_length=1)] = "s3://sevir"
    """A folder or any fsspec URL with CATALOG.csv and data/. S3 is read anonymously."""
    endpoint_url: str | None = None
    """The address of an S3 server other than Amazon's."""
    retries: Annotated[int, Field(ge=0, le=100)] = 6
    """How often a failed request is repeated, after a pause that doubles from half a second."""
    dry_run: bool = False
    """Say what would be fetched and how large it is, and write nothing."""


class InspectSettings(SplitSettings):
    output: Location | None = None
    """A CSV file with one row per id: id, time_utc, split, reason."""
    usable_catalog: Location | None = None
    """Write the catalog without the rows whose data is damaged to this file, to be given as --sevir_catalog."""
