from sevir_tf.settings.comparison import SweepSettings

Options = SweepSettings


def run(options: SweepSettings) -> None:
    from sevir_tf.sweeps.workflows import sweep_with

    print(sweep_with(options))
