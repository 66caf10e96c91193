import shlex

from sevir_tf.settings.climate import SimulateSettings

Options = SimulateSettings


def run(options: SimulateSettings) -> None:
    from sevir_tf.data.simulator.noaa import REGION
    from sevir_tf.data.simulator.writer import noaa_period
    from sevir_tf.workflows.simulate import simulate

    folder = simulate(**dict(options))
    if options.format == "sevir":
        print(f"Wrote {options.num_events} simulated events to {folder}")
        return
    start, end = noaa_period(options.num_events, options.num_frames)
    print(f"Wrote simulated storms to {folder}. To read them, give predict or ingest:")
    print(f"--goes {shlex.quote(str(folder / 'goes'))} --mrms {shlex.quote(str(folder / 'mrms'))} \\")
    print("--region", *REGION, f"--start {start:%Y-%m-%dT%H:%M} --end {end:%Y-%m-%dT%H:%M}")
