"""The settings of `sweep` and `compare`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sevir_tf.settings.base import ArchiveSettings, Location, Seed, Settings
from sevir_tf.settings.evaluation import Protocol

Systems = Literal["own", "both"]


class TableSettings(Settings):
    heading = "table"

    systems: Systems = "own"
    """own shows each model as it is validated, zero-shot or adapted; both gives every model a row of each."""
    against: str | None = None
    """The row that is subtracted from the others, by its label or a baseline's name; the first if not given."""


class CompareSettings(TableSettings):
    positional = "runs"

    runs: Annotated[tuple[Location, ...], Field(min_length=1)]
    """The folders of runs that `evaluate` has scored."""
    output: Location | None = None
    """FILE.csv, with FILE.md, FILE_differences.csv and FILE_curves.png beside it. If not given, nothing is saved."""
    subset: Literal["test", "validation"] = "test"
    """With --protocol, which of each run's scores to read."""
    protocol: Protocol = "few_shot"
    """As in evaluate."""


class SweepSettings(TableSettings, ArchiveSettings):
    positional = "grid"
    heading = "the sweep"

    grid: Path
    """A YAML file of at most 1,000 cells, or the name of one that ships with the package, such as table_4_3."""
    logdir: Location | None = None
    """The sweep's folder; models/GRID if not given. The same command on the same folder resumes."""
    set: tuple[str, ...] = ()
    """Words such as max_steps=100 pretrain.method=moco evaluate.num_test=8, which win over the grid. An axis takes
    a list, such as lambda_l1=100,1000."""
    seeds: tuple[Seed, ...] = ()
    """Other seeds than the grid's."""
    leak_free: bool = False
    """For a table of the thesis, also train each cell on the date split, and show its pooled scores."""
    index: Annotated[int, Field(ge=0)] | None = None
    """Run only this cell, counted from 0, as a task of a job array."""
    list: bool = False
    """Show each cell's index and status, and run nothing."""
