"""Writing NOAA's files as an archive of events in SEVIR's format."""

import logging
import os
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from tqdm import tqdm

from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.sevir.archive import CATALOG_NAME, open_archive
from sevir_tf.data.sevir.ingesting import (
    SQUARE_KM,
    IngestedArchive,
    read_period,
    satellites_of,
    squares_of,
    whole_spans,
)
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import IngestSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs

logger = logging.getLogger(__name__)

NOTE = "INGESTED.txt"


@dataclass(frozen=True, repr=False)
class Ingested(os.PathLike[str]):
    """An ingested archive. Give it to the other workflows as `sevir_data`."""

    path: Path
    written: int
    """The number of events that this call wrote."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        whole, with_holes = open_archive(self.path), open_archive(self.path, max_missing=1)
        lines = [f"Wrote {self.written:,} events. {self.path} holds {len(whole.events):,} that lack nothing."]
        if holed := len(with_holes.events) - len(whole.events):
            lines.append(f"{holed:,} more lack some radar, and --max_missing admits them.")
        if with_holes.satellite_only:
            lines.append(f"{len(with_holes.satellite_only):,} have no radar, and serve pretrain and predict.")
        if others := len(with_holes.excluded) - len(with_holes.satellite_only):
            lines.append(f"{others:,} lack some infrared or lightning, and serve only predict. `inspect` lists them.")
        if with_holes.events and not split_events(with_holes.events).train:
            lines.append("The default split leaves none to train on. Give train a --test_date before your last days.")
        return "\n".join(lines)


def ingest(output: PathLike, **flags: Any) -> Ingested:
    """Write GOES and MRMS files as events in SEVIR's format, to train, fine-tune and verify on.

    The region is covered with squares of 384 km, and the time from `start` on is cut into spans of 49 frames, which
    do not overlap. Repeating the call resumes it, and writes an event again if more of its files have come.

    Args:
        output: The archive's folder, which must be new, empty, or an earlier ingest.
        **flags: The flags of `sevir-tf ingest`. `goes`, `region`, `start` and `end` are required.

    Returns:
        The archive.
    """
    settings = IngestSettings.of(output=output, **flags)
    folder = outputs.OutputFolder(settings.output, NOTE)
    folder.check()
    settings.warn_of_unused()
    south, west, north, east = settings.region
    feed = Feed(settings, region_grid(south, west, north, east, multiple_km=SQUARE_KM))
    spans = whole_spans(settings.steps())
    times = [time for span in spans for time in span]
    feed.require_infrared(times)
    feed.require_radar(times)

    written = 0
    with folder.held():
        if not folder.note.stat().st_size:
            with outputs.writing(folder.note):
                folder.note.write_text("Written by sevir-tf ingest.\n", encoding="utf-8")
        archive = IngestedArchive(settings.output, settings.radar_product if settings.mrms else None)
        for span in tqdm(spans, "Ingesting", unit="span", disable=None):
            written += _ingest_span(feed, archive, span)
    if not (settings.output / CATALOG_NAME).is_file():
        raise UserError(f"No infrared file of --goes {settings.goes} could be read. Download them again.")
    return Ingested(settings.output, written)


def _ingest_span(feed: Feed, archive: IngestedArchive, times: list[datetime]) -> int:
    """Write the events of one span that the archive lacks, and return their number."""
    steps, middle = [feed.find(time) for time in times], times[len(times) // 2]
    offered = Counter(name for step in steps for name, files in step.chosen.items() for _ in files)
    squares, satellites = squares_of(feed.grid, middle), satellites_of(steps)
    for square in squares:
        archive.check_satellites(square, satellites)
    if not (squares := [square for square in squares if archive.gains_from(square, offered)]):
        return 0
    period = read_period(feed, steps) if any(step.has_infrared for step in steps) else None
    if period is None or not (period.input_files["ir069"] and period.input_files["ir107"]):
        logger.warning("There is no infrared from %s to %s, so that span is left out.", times[0], times[-1])
        return 0
    if squares := [square for square in squares if archive.gains_from(square, period.input_files)]:
        archive.add(period, squares, feed.grid, middle)
    return len(squares)
