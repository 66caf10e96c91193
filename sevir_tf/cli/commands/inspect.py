from sevir_tf.settings.archives import InspectSettings

Options = InspectSettings


def run(options: InspectSettings) -> None:
    from sevir_tf.workflows.inspect import inspect

    inspection = inspect(**dict(options))
    print(inspection)
    if options.usable_catalog:
        print(f"\nThe catalog without damaged rows: {options.usable_catalog}")
    else:
        inspection.require_sound()
    inspection.archive.require_events()
