from sevir_tf.settings.feeds import IngestSettings

Options = IngestSettings


def run(options: IngestSettings) -> None:
    from sevir_tf.workflows.ingest import ingest

    print(ingest(**dict(options)))
