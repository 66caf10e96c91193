"""Writing an archive of simulated storms."""

from pathlib import Path
from typing import Any

from sevir_tf.data.simulator.writer import write_archive, write_noaa_files
from sevir_tf.settings.climate import Climate, SimulateSettings
from sevir_tf.settings.recipe_files import PathLike


def simulate(output: PathLike, **flags: Any) -> Path:
    """Write simulated storms in SEVIR's format or as NOAA's files, for trying the package without real data.

    Args:
        output: The archive's folder, which must be new, empty, or an earlier simulation.
        **flags: The flags of `sevir-tf simulate`, such as `num_events`, `seed` and `format`.

    Returns:
        The folder, to be given to other workflows as `sevir_data`. NOAA's files are in its `goes` and `mrms`.
    """
    settings = SimulateSettings.of(output=output, **flags)
    climate = Climate.parse(settings.model_dump(include=set(Climate.model_fields)))
    storms = settings.num_events, settings.seed, climate, settings.missing_share
    if settings.format == "noaa":
        write_noaa_files(settings.output, *storms, settings.num_frames)
    else:
        write_archive(settings.output, *storms)
    return settings.output
