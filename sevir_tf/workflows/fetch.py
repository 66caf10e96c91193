"""Copying some events of a SEVIR archive into a small archive of their own."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from sevir_tf.data.events import Event, file_names
from sevir_tf.data.sevir.archive import is_simulated
from sevir_tf.data.sevir.fetching.choice import in_order_of_choice, matching
from sevir_tf.data.sevir.fetching.folder import FetchFolder, Part
from sevir_tf.data.sevir.fetching.listing import Listing, file_sizes, read_listing
from sevir_tf.data.sevir.fetching.remote import Remote
from sevir_tf.data.sevir.fetching.transfer import transfer
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.settings.archives import FetchSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system.console import name_some

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Fetched(os.PathLike[str]):
    """A fetched archive. Give it to the other workflows as `sevir_data`."""

    path: Path
    events: Sequence[Event]
    """All that the folder now holds, from this fetch or an earlier one."""
    bytes_read: int
    faults: Mapping[str, str]
    """What is wrong, by id, with each chosen event that the source does not hold as its catalog says."""

    def require_complete(self) -> None:
        """Raise a UserError if some of the chosen events could not be fetched."""
        if self.faults:
            named = name_some([f"{event_id} in {fault}" for event_id, fault in self.faults.items()])
            raise UserError(
                f"Left out {len(self.faults):,} of the events, which --source does not hold as its catalog says: "
                f"{named}. Repair the source, or raise --num_events to make up for them."
            )

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        transferred = f"Transferred {self.bytes_read / 1e6:,.1f} MB, the catalog included."
        return f"{transferred}\n{self.path} holds {_describe(self.events)}."


@dataclass(frozen=True, repr=False)
class FetchPlan:
    """The events that were chosen, and the parts of them that the folder lacks. Nothing has been written yet."""

    settings: FetchSettings
    remote: Remote
    listing: Listing
    sizes: Mapping[str, int]
    events: Sequence[Event]
    parts: Sequence[Part]

    def check_space(self) -> None:
        """Refuse the plan if the disk has no room for it."""
        FetchFolder(self.settings.output).check_space(self.parts)

    def carry_out(self) -> Fetched:
        """Transfer the parts, and list in the folder's catalog the events that are then whole."""
        folder = FetchFolder(self.settings.output)
        with folder.claim(self.listing):
            faults = transfer(self.remote, self.sizes, self.parts, folder)
            faults |= folder.discard_damaged(self.parts)
            events = folder.write_catalog(self.listing)
        return Fetched(folder.path, events, self.remote.bytes_read, faults)

    def __repr__(self) -> str:
        lines = []
        if len(self.events) < self.settings.num_events:
            lines.append(f"The source has only {len(self.events):,} such events, not {self.settings.num_events:,}.")
        megabytes = sum(part.image_bytes for part in self.parts) / 1e6
        lines.append(f"Chosen: {_describe(self.events)}.")
        lines.append(f"To fetch: {megabytes:,.1f} MB of images, and their lightning, in {len(self.parts):,} files.")
        return "\n".join(lines)


def fetch(output: PathLike, **flags: Any) -> Fetched | FetchPlan:
    """Download some events of SEVIR, drawn so as to fill the training, validation and test sets.

    Args:
        output: The archive's folder, which must be new, empty, or an earlier fetch.
        **flags: The flags of `sevir-tf fetch`, such as `num_events` and `source`.

    Returns:
        The archive or, with `dry_run=True`, what would be fetched.
    """
    plan = plan_fetch(FetchSettings.of(output=output, **flags))
    plan.check_space()
    if plan.settings.dry_run:
        return plan
    fetched = plan.carry_out()
    fetched.require_complete()
    return fetched


def plan_fetch(settings: FetchSettings) -> FetchPlan:
    """Read the source's catalog and choose the events, without writing anything."""
    folder = FetchFolder(settings.output)
    folder.output.check()
    remote = Remote(settings.source, settings.endpoint_url, settings.retries)
    listing = read_listing(remote)
    folder.check(listing)
    wanted = matching(listing.events, settings.start_date, settings.end_date, settings.event_type)
    sizes = file_sizes(remote, wanted)
    offered = [event for event in wanted if sizes.keys() >= file_names([event])]
    absent = name_some([f"data/{name}" for name in sorted(file_names(wanted) - sizes.keys())])
    if not offered:
        raise UserError(f"--source {remote.url} lacks files of every such event: {absent}. Give another.")
    if absent:
        logger.warning("Left out: %d of the events, since the source lacks %s.", len(wanted) - len(offered), absent)
    events = list(islice(in_order_of_choice(offered, settings.seed), settings.num_events))
    return FetchPlan(settings, remote, listing, sizes, events, folder.lacking(events))


def _describe(events: Sequence[Event]) -> str:
    splits = split_events(events)
    counts = [f"{len(splits.train):,} train", f"{len(splits.validation):,} validation", f"{len(splits.test):,} test"]
    if splits.overlapping:
        counts.append(f"{len(splits.overlapping):,} that share time with a held-out one")
    kind = "simulated events" if is_simulated(file_names(events)) else "events"
    return f"{len(events):,} {kind} ({', '.join(counts)})"
