from sevir_tf.settings.base import Count, Location, Seed
from sevir_tf.settings.climate import Climate


class Options(Climate):
    output: Location
    """The archive's folder."""
    num_events: Count = 50
    """Each takes 14.5 MB."""
    seed: Seed = 0
    """The same seed gives the same storms."""


def run(options: Options) -> None:
    from sevir_tf.data.simulator.writer import write_archive

    climate = Climate.parse(options.model_dump(include=set(Climate.model_fields)))
    write_archive(options.output, options.num_events, options.seed, climate)
    print(f"Wrote {options.num_events} simulated events to {options.output}")
