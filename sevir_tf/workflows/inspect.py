"""Finding out which events of an archive are used for what, and why the others are not."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sevir_tf.data.channels import SATELLITE_TYPES
from sevir_tf.data.events import file_names
from sevir_tf.data.sevir.archive import CATALOG_NAME, Archive, Cause, Exclusion, open_archive
from sevir_tf.data.sevir.catalog import catalog_text, read_table
from sevir_tf.data.sevir.inventory import inventory, summary
from sevir_tf.data.sevir.reader import EventReader, Fault
from sevir_tf.data.splits import Splits, split_events
from sevir_tf.errors import UserError
from sevir_tf.settings.archives import InspectSettings
from sevir_tf.system import outputs
from sevir_tf.system.tables import write_csv


@dataclass(frozen=True, repr=False)
class Inspection:
    """What became of every id in a catalog. Printing it gives the counts, with examples."""

    archive: Archive
    splits: Splits
    """The three sets, as they are once the damaged events are left out."""
    faults: Sequence[Fault]
    """The `id, image_type, file_name, problem` of all that is damaged."""

    @property
    def events(self) -> pd.DataFrame:
        """A row of `id, time_utc, split, reason` for each id. The split `excluded` alone has reasons."""
        return inventory(self.archive, self.splits)

    def require_sound(self) -> None:
        """Raise a UserError if any event is damaged, since the other commands will refuse it."""
        if self.faults:
            first, count = self.faults[0], len({fault.id for fault in self.faults})
            raise UserError(
                f"{count:,} of the events cannot be read, such as {first.id} from {first.file_name}: {first.problem}. "
                "Download their files again. To leave out only those events, add --usable_catalog FILE.csv, and give "
                "that file to the other commands as --sevir_catalog."
            )

    def __repr__(self) -> str:
        return summary(self.archive, self.splits)


def inspect(**flags: Any) -> Inspection:
    """Split an archive's events as the other workflows would, and check a sample of each one's data.

    Args:
        **flags: The flags of `sevir-tf inspect`, such as `sevir_data`, `split` and `output`.
    """
    settings = InspectSettings.of(**flags)
    archive = open_archive(settings.sevir_data, settings.sevir_catalog, settings.max_missing)
    _check_outputs(settings, archive)
    settings.warn_of_unused()
    faults = []
    if archive.data_folder:
        reader = EventReader(archive.data_folder)
        faults = reader.examine(archive.events)[1] + reader.examine(archive.satellite_only, SATELLITE_TYPES)[1]
    archive = _without_damage(archive, faults)
    inspection = Inspection(
        archive, split_events(archive.events, settings.split, settings.split_seed, settings.test_date), faults
    )
    if settings.output:
        write_csv(settings.output, inspection.events)
    if settings.usable_catalog:
        rows, cells = read_table(archive.catalog)
        damaged = {(fault.id, fault.image_type) for fault in faults}
        kept = {position: row for position, row in enumerate(rows) if (row.id, row.img_type) not in damaged}
        outputs.write_text(settings.usable_catalog, catalog_text(kept, cells))
    return inspection


def _check_outputs(settings: InspectSettings, archive: Archive) -> None:
    inputs = [archive.catalog]
    if folder := archive.data_folder:
        inputs += [path for path in (folder / CATALOG_NAME, folder.parent / CATALOG_NAME) if path.exists()]
        inputs += [folder / name for name in file_names([*archive.events, *archive.satellite_only])]
    if settings.output:
        outputs.check_file(settings.output, inputs=inputs)
        inputs.append(settings.output)
    if settings.usable_catalog:
        outputs.check_file(settings.usable_catalog, "--usable_catalog", inputs)


def _without_damage(archive: Archive, faults: Sequence[Fault]) -> Archive:
    details: dict[str, list[str]] = {}
    for fault in faults:
        details.setdefault(fault.id, []).append(f"{fault.file_name}: {fault.problem}")
    excluded = [exclusion for exclusion in archive.excluded if exclusion.id not in details]
    for event in (*archive.events, *archive.satellite_only):
        if event.id in details:
            excluded.append(Exclusion(event.id, event.time, Cause.DAMAGED, "; ".join(details[event.id])))
    return dataclasses.replace(
        archive,
        events=tuple(event for event in archive.events if event.id not in details),
        satellite_only=tuple(event for event in archive.satellite_only if event.id not in details),
        excluded=tuple(sorted(excluded)),
    )
