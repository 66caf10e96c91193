from sevir_tf.settings.climate import SimulateSettings

Options = SimulateSettings


def run(options: SimulateSettings) -> None:
    from sevir_tf.workflows.simulate import simulate

    print(f"Wrote {options.num_events} simulated events to {simulate(**dict(options))}")
