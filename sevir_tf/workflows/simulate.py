"""Writing an archive of simulated storms."""

from pathlib import Path
from typing import Any

from sevir_tf.data.simulator.writer import write_archive
from sevir_tf.settings.climate import Climate, SimulateSettings
from sevir_tf.settings.recipe_files import PathLike


def simulate(output: PathLike, **flags: Any) -> Path:
    """Write simulated storms in SEVIR's format, for trying the package without the archive.

    Args:
        output: The archive's folder, which must be new, empty, or an earlier simulation.
        **flags: The flags of `sevir-tf simulate`, such as `num_events` and `seed`.

    Returns:
        The folder, to be given to other workflows as `sevir_data`.
    """
    settings = SimulateSettings.of(output=output, **flags)
    climate = Climate.parse(settings.model_dump(include=set(Climate.model_fields)))
    write_archive(settings.output, settings.num_events, settings.seed, climate, settings.missing_share)
    return settings.output
