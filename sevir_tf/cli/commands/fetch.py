from collections.abc import Sequence
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sevir_tf.errors import UserError
from sevir_tf.settings.base import Count, Location, Seed, Settings
from sevir_tf.system import outputs

if TYPE_CHECKING:
    from sevir_tf.data.events import Event


class Options(Settings):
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


def run(options: Options) -> None:
    from sevir_tf.data.fetching.choice import in_order_of_choice, matching
    from sevir_tf.data.fetching.folder import NOTE, FetchFolder
    from sevir_tf.data.fetching.listing import file_sizes, read_listing
    from sevir_tf.data.fetching.remote import Remote
    from sevir_tf.data.fetching.transfer import transfer

    outputs.OutputFolder(options.output, NOTE).check()
    remote, folder = Remote(options.source, options.endpoint_url, options.retries), FetchFolder(options.output)
    listing = read_listing(remote)
    folder.check(listing)
    wanted = matching(listing.events, options.start_date, options.end_date, options.event_type)
    sizes = file_sizes(remote, wanted)
    offered = [event for event in wanted if all(source.file_name in sizes for source in event.entries.values())]
    if not offered:
        absent = next(source.file_name for source in wanted[0].entries.values() if source.file_name not in sizes)
        raise UserError(f"--source {remote.url} lacks files of every such event, as data/{absent}. Give another.")
    chosen = list(islice(in_order_of_choice(offered, options.seed), options.num_events))
    parts = folder.lacking(chosen)

    if len(chosen) < options.num_events:
        print(f"The source has only {len(chosen):,} such events, not {options.num_events:,}.")
    print(f"Chosen: {_describe(chosen)}.")
    megabytes = sum(part.image_bytes for part in parts) / 1e6
    print(f"To fetch: {megabytes:,.1f} MB of images, and their lightning, in {len(parts):,} files.", flush=True)
    folder.check_space(parts)
    if options.dry_run:
        return
    with folder.claim(listing):
        faults = transfer(remote, sizes, parts, folder)
        copies = folder.write_catalog(listing)
    print(f"Transferred {remote.bytes_read / 1e6:,.1f} MB, the catalog included.")
    print(f"{options.output} holds {_describe(copies)}.")
    if faults:
        event_id, fault = next(iter(faults.items()))
        raise UserError(
            f"Left out {len(faults):,} of the events, which --source {remote.url} does not hold as its catalog says, "
            f"such as {event_id} in {fault}. Repair the source, or raise --num_events to make up for them."
        )


def _describe(events: Sequence["Event"]) -> str:
    from sevir_tf.data.sevir.archive import is_simulated
    from sevir_tf.data.splits import split_events

    splits = split_events(events)
    simulated = is_simulated(source.file_name for event in events for source in event.entries.values())
    return (
        f"{len(events):,} {'simulated ' * simulated}events ({len(splits.train):,} train, {len(splits.validation):,} "
        f"validation, {len(splits.test):,} test"
        + (f", {len(splits.overlapping):,} that share time with a held-out one)" if splits.overlapping else ")")
    )
