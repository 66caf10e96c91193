from sevir_tf.settings.prediction import ExportSettings

Options = ExportSettings


def run(options: ExportSettings) -> None:
    from sevir_tf.workflows.export import export

    print(f"Exported {options.model} as a SavedModel: {export(**dict(options))}")
