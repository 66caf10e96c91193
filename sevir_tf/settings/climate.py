"""The simulator's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sevir_tf.errors import UserError
from sevir_tf.settings.base import Count, Fraction, Location, Seed, Settings


class Climate(Settings):
    """What all the simulated events of an archive have in common."""

    heading = "weather"

    speed: Annotated[float, Field(ge=0, le=4)] = 1.0
    """Multiplies the wind that carries the storms, which is 8 to 25 m/s. From 0 to 4."""
    cell_size: Annotated[float, Field(ge=0.25, le=4)] = 1.0
    """Multiplies the width of convective cells and their anvils. From 0.25 to 4."""
    lifetime: Annotated[float, Field(ge=0.25, le=4)] = 1.0
    """Multiplies the life of a cell, which is 30 to 90 minutes. From 0.25 to 4."""
    hidden_share: Fraction = 0.35
    """The share of the variance in cell strength and rain texture that the satellite cannot see. From 0 to 1."""


class SimulateSettings(Climate):
    heading = "archive"

    output: Location
    """The archive's folder."""
    num_events: Count = 50
    """How many events to write. Each takes 14.5 MB."""
    seed: Seed = 0
    """The same seed gives the same storms."""
    missing_share: Fraction = 0.0
    """The share of events that lack some radar: a disc, a wedge, a coast or whole frames. It changes no storm."""
    format: Literal["sevir", "noaa"] = "sevir"
    """sevir writes an archive. noaa writes ABI and GLM files to goes/ and MRMS files to mrms/, 882 for each event."""
    num_frames: Count | None = None
    """With --format noaa, stop after this many five-minute frames."""

    @model_validator(mode="after")
    def _refuse_short_events(self) -> Self:
        if self.num_frames and self.format != "noaa":
            raise UserError("--num_frames needs --format noaa, since the events of an archive have a fixed length.")
        return self
