from sevir_tf.settings.base import Location, SplitSettings
from sevir_tf.system import outputs


class Options(SplitSettings):
    output: Location | None = None
    """A CSV file with one row per id: id, time_utc, split, reason."""


def run(options: Options) -> None:
    from sevir_tf.data.sevir.archive import open_archive
    from sevir_tf.data.sevir.inventory import inventory, summary
    from sevir_tf.data.splits import split_events
    from sevir_tf.system.tables import write_csv

    archive = open_archive(options.sevir_data, options.sevir_catalog)
    if options.output:
        outputs.check_file(options.output, inputs=[archive.catalog])
    if archive.data_folder:
        from sevir_tf.data.sevir.reader import EventReader

        EventReader(archive.data_folder).check(archive.events)
    splits = split_events(archive.events, options.split, options.split_seed)
    print(summary(archive, splits))
    if options.output:
        write_csv(options.output, inventory(archive, splits))
    archive.require_events()
