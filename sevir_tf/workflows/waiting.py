"""Waiting for the files of a step, for as long as it is worth it."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from time import sleep

from sevir_tf.data.grid import Grid
from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.files import File, RetryableError, UnreachableError
from sevir_tf.data.noaa.reading import Reading
from sevir_tf.data.noaa.steps import Step
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import STEP, first_step
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.workflows.period import earlier_steps

logger = logging.getLogger(__name__)


_POLL_SECONDS = (0.1, 10.0)
"""The limits of the pause between two looks at the feed, which is otherwise a twentieth of the patience."""
_STEPS_AHEAD = [2**power for power in range(9)]
"""Where to look for a sign that the feed has gone on past a step without any files."""


def now() -> datetime:
    """Return the time in UTC, without a zone, as all times of a feed are."""
    return datetime.now(UTC).replace(tzinfo=None)


class Waiter:
    """Reads steps from a feed whose files may be late, absent, half written or out of reach.

    Without the satellite there is no map, so its source is tried for as long as it is out of reach. If the radar's is,
    the steps go on without radar once the patience has run out.
    """

    def __init__(self, settings: PredictSettings, grid: Grid) -> None:
        self._feed = Feed(settings, grid)
        self._without_radar = Feed(settings.model_copy(update={"mrms": None}), grid) if settings.mrms else None
        self._patience, self._has_end = timedelta(seconds=settings.patience), settings.end is not None
        self._pause = min(max(settings.patience / 20, _POLL_SECONDS[0]), _POLL_SECONDS[1])
        self._started = now()
        self._failing_since: datetime | None = None
        self._said: set[str] = set()

    def newest(self) -> datetime:
        """Return the latest step that has infrared, or else the one that is under way."""
        return self._persist(lambda feed: feed.newest() or first_step(now()) - STEP)

    def warn_if_empty(self, time: datetime) -> None:
        """Say why, if the feed has had nothing lately: waiting would not mend a wrong folder, band or product."""
        for require in (self._feed.require_infrared, self._feed.require_radar):
            try:
                require([*earlier_steps(time), time, time + STEP])
            except UserError as error:
                logger.warning("%s Going on, since the files may yet come.", error)

    def read_if_radar(self, time: datetime) -> Reading | None:
        """Read an earlier step as it is now, unless it has no radar file."""

        def read(feed: Feed) -> list[Reading]:
            step = feed.find(time)
            return [] if feed is not self._feed or "vil" in step.lacking else [feed.read(step, skip_damaged=True)]

        return next(iter(self._persist(read)), None)

    def wait_for(self, time: datetime) -> Reading:
        """Read a step as soon as all of its files are whole, or with what there is when the patience has run out."""
        began = now()
        self._said.clear()
        # A backlog is read by the listings at hand, but a step is given up only on fresh ones.
        with contextlib.suppress(RetryableError):
            if not (listed := self._feed.find(time)).lacking:
                reading, self._failing_since = self._feed.read(listed), None
                return reading
        self._feed.refresh()

        def read(feed: Feed) -> Reading | None:
            looked, step = now(), feed.find(time)
            due = self._due_since(feed, step, began)
            is_overdue = due is not None and looked >= due + self._patience
            if step.lacking and not is_overdue:
                self._say(logging.INFO, f"Waiting for the files of {time:%Y-%m-%d %H:%M} UTC.")
                return None
            reading = feed.read(step, skip_damaged=is_overdue)
            return reading if feed is self._feed else dataclasses.replace(reading, lacking=(*reading.lacking, "vil"))

        return self._persist(read)

    def _due_since(self, feed: Feed, step: Step, began: datetime) -> datetime | None:
        """Return the time from which the patience counts, or None if the feed has not come as far as this step.

        That is the step's end or the arrival of its latest file, whichever is later. So an old gap costs no time, and
        old files that are being copied in are waited for like live ones.
        """
        end = step.time + STEP
        if step.files:
            since = max(file.arrived for file in step.files)
        elif end >= self._started:
            return end
        elif later := _later_files(feed, step.time):
            since = min(file.arrived for file in later)
        else:
            return began if self._has_end else None
        return max(end, since if since <= now() else began)  # The source's clock may be ahead of ours.

    def _persist[Result](self, attempt: Callable[[Feed], Result | None]) -> Result:
        """Repeat `attempt`, with fresh listings, until it returns something."""
        while True:
            try:
                if (result := self._on_what_answers(attempt)) is not None:
                    return result
            except RetryableError as error:
                self._say(logging.WARNING, f"{error} Trying again.")
            sleep(self._pause)
            self._feed.refresh()

    def _on_what_answers[Result](self, attempt: Callable[[Feed], Result | None]) -> Result | None:
        try:
            result = attempt(self._feed)
        except UnreachableError as error:
            self._failing_since = self._failing_since or now()
            if not self._without_radar or now() < self._failing_since + self._patience:
                raise
            # Should the satellite fail too, it was not the radar's source, and the patience begins anew.
            since, self._failing_since = self._failing_since, None
            self._without_radar.refresh()
            result, self._failing_since = attempt(self._without_radar), since
            self._say(logging.WARNING, f"{error} Going on without the radar.")
            return result
        self._failing_since = None
        return result

    def _say(self, level: int, message: str) -> None:
        """Log a message once for each step, and not at every look."""
        if message not in self._said:
            self._said.add(message)
            logger.log(level, "%s", message)


def _later_files(feed: Feed, time: datetime) -> tuple[File, ...]:
    """Return the files of some step after `time`, if any is found. A bucket is too large to be searched throughout."""
    for later in (time + count * STEP for count in _STEPS_AHEAD):
        if later < now() and (files := feed.find(later).files):
            return files
    newest = feed.newest()
    return feed.find(newest).files if newest and newest > time else ()
