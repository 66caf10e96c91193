"""Filling in the radar of a region from NOAA's files, one step at a time."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.opened import OpenedFeed
from sevir_tf.data.noaa.reading import BaseFeed, Reading
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.vil import has_radar
from sevir_tf.reports.prediction import Prediction, save, writer_of
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.feeds import STEP
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.system import outputs
from sevir_tf.system.memory import require_memory
from sevir_tf.translator.filled import FilledFrame, Heading, Inputs
from sevir_tf.translator.filling import Filler, SupportFrame, support_among
from sevir_tf.translator.gaps import AMPLE_COVERAGE, MEMORY_MINUTES
from sevir_tf.workflows.loading import load_filler

logger = logging.getLogger(__name__)

_MEMORY, _MINUTE = timedelta(minutes=MEMORY_MINUTES), timedelta(minutes=1)
_KEPT_BYTES = 16
"""What a filled frame holds for each radar pixel."""


class RegionFiller:
    """The model at work on one region of a feed."""

    def __init__(self, settings: PredictSettings, stored: StoredModel, grid: Grid) -> None:
        self._settings, self._stored = settings, stored
        support = (settings.n_support or stored.config.n_support) if adapts(settings) else 0
        self.filler: Filler = load_filler(settings, stored, 1, support, _pixels(grid) // PIXEL_KM["ir107"] ** 2)

    def heading(self, frame_count: int) -> Heading:
        """Return what a file of so many steps says about them."""
        settings, stored = self._settings, self._stored
        origin = f"GOES and MRMS {settings.radar_product}" if settings.mrms else "GOES alone"
        hides_radar = bool(settings.mrms) and settings.mode in ("after_support", "zero_shot")
        return Heading(f"map from {origin}", origin, stored.path.name, stored.simulated, frame_count, hides_radar)

    def look_back(self, start: datetime, read: Callable[[datetime], Reading | None]) -> None:
        """Take the support from before `start`. `read` returns an earlier step, or None if that has no radar file."""
        if not adapts(self._settings):
            return
        support: list[SupportFrame] = []
        time, oldest = start - STEP, start - _MEMORY
        while time >= oldest and sum(each.coverage >= AMPLE_COVERAGE for each in support) < self.filler.n_support:
            if (reading := read(time)) and (frame := SupportFrame.of(reading.scene)).coverage:
                oldest = oldest if support else time - _MEMORY
                support = support_among([frame, *support], self.filler.n_support)
            time -= STEP
        for frame in support:
            self.filler.remember(frame)

    def fill(self, time: datetime, reading: Reading, knows_arrival: bool = True) -> FilledFrame:
        """Fill in the next step, and log what it is made of."""
        observed = has_radar(reading.scene["vil"])
        if self._settings.mode in ("after_support", "zero_shot"):
            observed[:] = False
        (frame,) = self.filler.fill(reading.scene, observed)
        inputs = _inputs(time, reading, knows_arrival)
        frame = dataclasses.replace(frame, measured=reading.vil_kg_per_m2, inputs=inputs)
        logger.info("%s", frame.describe())
        return frame


def predict_period(settings: PredictSettings, opened: Mapping[str, Any] | None = None) -> Prediction | None:
    """Write the period to the settings' output, or return it if there is none. `opened` holds xarray data by flag."""
    stored, grid, times = open_model(settings.model), grid_of(settings), settings.steps()
    if settings.output:
        writer_of(settings.output)
        outputs.check_file(settings.output, inputs=stored.files)
    else:
        work = f"Holding {len(times):,} steps of this region"
        require_memory(len(times) * _pixels(grid) * _KEPT_BYTES, work, "Give output, which gets one step at a time.")
    feed = OpenedFeed(opened["goes"], opened.get("mrms"), grid) if opened else Feed(settings, grid)
    feed.require_infrared(times)
    feed.require_radar([*earlier_steps(times[0]), *times])
    region = RegionFiller(settings, stored, grid)
    heading, frames = region.heading(len(times)), _fill_steps(region, feed, times)
    if not settings.output:
        return Prediction(heading, list(frames))
    save(settings.output, heading, frames)
    return None


def grid_of(settings: PredictSettings) -> Grid:
    """Return the grid that covers --region."""
    south, west, north, east = settings.region
    return region_grid(south, west, north, east)


def adapts(settings: PredictSettings) -> bool:
    """Return whether the model gets to see any radar."""
    return bool(settings.mrms) and settings.mode != "zero_shot"


def earlier_steps(start: datetime) -> list[datetime]:
    """Return the steps whose radar is recent enough to count at `start`."""
    return [start - count * STEP for count in range(_MEMORY // STEP, 0, -1)]


def _fill_steps(region: RegionFiller, feed: BaseFeed, times: list[datetime]) -> Iterator[FilledFrame]:
    def read_if_radar(time: datetime) -> Reading | None:
        step = feed.find(time)
        return None if "vil" in step.lacking else feed.read(step)

    region.look_back(times[0], read_if_radar)
    for time in times:
        yield region.fill(time, feed.read(feed.find(time)), knows_arrival=isinstance(feed, Feed))


def _inputs(time: datetime, reading: Reading, knows_arrival: bool) -> Inputs:
    files = reading.files
    observed = max(((file.end - time) / _MINUTE for file in files), default=np.nan)
    arrived = max(((file.arrived - time) / _MINUTE for file in files if knows_arrival), default=np.nan)
    return Inputs(tuple(file.name for file in files), reading.lacking, observed, arrived)


def _pixels(grid: Grid) -> int:
    return len(grid.x) * len(grid.y)
