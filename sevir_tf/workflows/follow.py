"""Following a feed: each step is written once, when its files have come or patience has run out."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sevir_tf.errors import UserError
from sevir_tf.reports.prediction import save, writer_of
from sevir_tf.runs.model import open_model
from sevir_tf.settings.feeds import STEP, first_step
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.system import outputs
from sevir_tf.workflows.bookmark import Bookmark
from sevir_tf.workflows.period import RegionFiller, grid_of
from sevir_tf.workflows.waiting import Waiter

logger = logging.getLogger(__name__)


def follow(settings: PredictSettings) -> Iterator[Path]:
    """Yield the file of each step as soon as it is in place, until the settings' end, if they have one."""
    assert settings.output
    stored, grid = open_model(settings.model), grid_of(settings)
    writer_of(settings.output)
    outputs.check_file(settings.output)
    waiter, bookmark = Waiter(settings, grid), Bookmark(settings, stored)
    with bookmark.held():
        time = _next_step(settings, bookmark) or waiter.newest()
        if settings.end and time > settings.end:
            logger.info("No step is left to write up to --end.")
            return
        waiter.warn_if_empty(time)
        region = RegionFiller(settings, stored, grid)
        if bookmark.last_step == time - STEP:
            region.filler.past = bookmark.read_past(grid)
        else:
            region.look_back(time, waiter.read_if_radar)
        while not settings.end or time <= settings.end:
            save(bookmark.draft(time), region.heading(1), [region.fill(time, waiter.wait_for(time))])
            assert region.filler.past
            yield bookmark.deliver(region.filler.past)
            time += STEP


def _next_step(settings: PredictSettings, bookmark: Bookmark) -> datetime | None:
    """Return the step after those that are done, unless --start skips ahead."""
    start = first_step(settings.start) if settings.start else None
    if not (bookmark.first_step and bookmark.last_step):
        return start
    done = f"from {bookmark.first_step:%Y-%m-%d %H:%M} to {bookmark.last_step:%Y-%m-%d %H:%M} UTC"
    if start and start < bookmark.first_step:
        raise UserError(
            f"--start is {start:%Y-%m-%d %H:%M}, and {settings.output} has been followed {done}. "
            "For earlier steps, give another --output."
        )
    logger.info("%s has been followed %s.", settings.output, done)
    return max(start or bookmark.first_step, bookmark.last_step + STEP)
