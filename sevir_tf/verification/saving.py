"""Choosing the name under which scores are saved, so that no other scores are ever lost."""

import fcntl
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system import outputs
from sevir_tf.system.tables import csv_text
from sevir_tf.verification.files import (
    DISTANCE_INTERVALS,
    DISTANCES,
    EVENTS,
    INTERVALS,
    LEAD_INTERVALS,
    LEADS,
    LEFT_OUT,
    PAGE,
    SCORES,
    TYPE_INTERVALS,
    ScoreFiles,
    explaining_a_full_disk,
)
from sevir_tf.verification.identity import digest
from sevir_tf.verification.result import Results
from sevir_tf.verification.stored import StoredScores

logger = logging.getLogger(__name__)


def wanted_parts(settings: EvaluateSettings) -> list[str]:
    """Return the endings of the files that an evaluation with these settings may write."""
    parts = [SCORES, EVENTS, INTERVALS, TYPE_INTERVALS, LEFT_OUT]
    if settings.has_leads:
        parts += [LEADS, LEAD_INTERVALS]
    if settings.protocol == "holes":
        parts += [DISTANCES, DISTANCE_INTERVALS]
    if settings.report:
        parts.append(PAGE)
    return parts


def save(results: Results, requested: ScoreFiles, settings: EvaluateSettings, render: Callable[[], str]) -> ScoreFiles:
    """Write the tables and then, if the settings ask for a report, the page that `render` returns.

    Where other scores have the requested name, one of the two sets gets its evaluation's id in its name. The new
    scores get the requested name if the user gave it, or if they are the ones that a reader of that name expects.

    Returns:
        The files that hold these scores.
    """
    with explaining_a_full_disk(requested.scores.parent), _locked(requested.scores.parent):
        files = _make_room(results, requested, settings)
        earlier = StoredScores.read(files)
        if earlier and not settings.report and ("ssim" in earlier.table or files.has(PAGE)):
            return files  # They hold these same scores, and what a report adds to them.
        if earlier and "lpips" in earlier.table and not settings.lpips and files.has(PAGE):
            return files
        files.replace(_tables(results))
        if settings.report:
            files.check([PAGE])
            outputs.write_text(files.path(PAGE), render())
        return files


def _make_room(results: Results, requested: ScoreFiles, settings: EvaluateSettings) -> ScoreFiles:
    """Return the files to write. Whatever they hold now is the same evaluation, or has been copied to another name."""
    holder = StoredScores.read(requested)
    if not requested.has(SCORES) or (holder and holder.id == results.identity.id):
        return requested
    if holder and not settings.output and not _supersedes(results, holder, settings):
        return requested.named_for(results.identity.id)
    contents = requested.read()
    aside = requested.named_for((holder and holder.id) or digest(contents[SCORES].hex()))
    if not (aside.has(PAGE) and StoredScores.read(aside)):
        aside.replace(contents)
    requested.replace({})
    logger.info("The earlier scores in %s are now in %s.", requested.scores, aside.scores.name)
    return requested


def _supersedes(results: Results, holder: StoredScores, settings: EvaluateSettings) -> bool:
    """The documented name is for the present weights. Among their scores, the default evaluation has first claim."""
    if holder.label("weights") not in (None, results.identity.weights):
        return True
    if not settings.is_default:
        return False
    if holder.label("split") != results.identity.split:
        return True
    # The holder was a look at some of these same events, or at other frames of them.
    keys = ["id", "fingerprint"] if holder.id else ["id"]
    before, now = (set(table[keys].itertuples(index=False)) for table in (holder.events, results.by_event))
    return before <= now


def _tables(results: Results) -> dict[str, bytes]:
    tables = {SCORES: results.summary, EVENTS: results.by_event, INTERVALS: results.intervals}
    if results.has_events:
        tables[TYPE_INTERVALS] = results.type_intervals
    if results.has_leads:
        tables |= {LEADS: results.by_lead, LEAD_INTERVALS: results.lead_intervals}
    if results.has_holes:
        tables |= {DISTANCES: results.by_distance, DISTANCE_INTERVALS: results.distance_intervals}
    if len(results.left_out):
        tables[LEFT_OUT] = results.left_out
    return {part: csv_text(table).encode() for part, table in tables.items()}


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep two evaluations that end together from choosing one name. Locking the folder itself leaves no file."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
