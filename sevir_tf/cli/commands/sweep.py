import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sevir_tf.errors import UserError
from sevir_tf.settings.base import ArchiveSettings, Location, Seed
from sevir_tf.settings.comparison import TableSettings
from sevir_tf.system import outputs

if TYPE_CHECKING:
    from sevir_tf.sweeps.cells import Cell

NOTE = "SWEEP.txt"
_SETTLED = ("finished", "diverged")


class Options(TableSettings, ArchiveSettings):
    positional = "grid"

    grid: Location
    """A YAML file with train, pretrain, evaluate, variants, axes and seeds, for at most 1,000 cells."""
    logdir: Location | None = None
    """The sweep's folder; models/GRID if not given. The same command on the same folder resumes."""
    set: tuple[str, ...] = ()
    """Words such as max_steps=100 pretrain.method=moco evaluate.num_test=8, which win over the grid. An axis takes
    a list, such as lambda_l1=100,1000."""
    seeds: tuple[Seed, ...] = ()
    """Other seeds than the grid's."""
    index: Annotated[int, Field(ge=0)] | None = None
    """Run only this cell, counted from 0, as a task of a job array."""
    list: bool = False
    """Show each cell's index and status, and run nothing."""


def run(options: Options) -> None:
    from sevir_tf.sweeps.expansion import expand
    from sevir_tf.sweeps.grid import Grid

    logdir = options.logdir or Path("models", options.grid.stem).absolute()
    cells = expand(Grid.read(options.grid).overridden(options.set, options.seeds), logdir, options)
    if options.index is not None and options.index >= len(cells):
        raise UserError(f"--index {options.index} is past the grid's last cell. Give 0 to {len(cells) - 1}.")
    chosen = {index: cell for index, cell in enumerate(cells) if options.index in (None, index)}
    if options.list:
        for index, cell in chosen.items():
            print(f"{index:3}  {cell.status:8}  {cell}")
        return
    _check(cells, logdir)
    _run_cells(chosen, logdir)
    if left := sum(cell.status not in _SETTLED for cell in cells):
        print(f"{left} of {len(cells)} cells are left. The task that ends last compares them.")
    else:
        _compare(cells, logdir, options)


def _check(cells: Sequence["Cell"], logdir: Path) -> None:
    from sevir_tf.training.datasets import ArchiveDataset

    if os.environ.get("TF_CONFIG") or os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1":
        raise UserError("A sweep's cell runs on one machine. Unset TF_CONFIG, or ask Slurm for one task per --index.")
    outputs.OutputFolder(logdir, NOTE, "--logdir").check()
    for cell in cells:
        cell.check_folders()
    for train in {(cell.train.split, cell.train.split_seed): cell.train for cell in cells}.values():
        ArchiveDataset(train)


def _run_cells(cells: dict[int, "Cell"], logdir: Path) -> None:
    from sevir_tf.sweeps.running import run_cell

    logdir.mkdir(parents=True, exist_ok=True)
    # Not staged: another task would take the draft for a stranger's file.
    (logdir / NOTE).write_text("Written by `sevir-tf sweep`.\n", encoding="utf-8")
    failed = []
    for index, cell in cells.items():
        if cell.status not in _SETTLED:
            print(f"Cell {index} ({cell}): running in {cell.train.logdir}", flush=True)
            run_cell(cell)
        if (status := cell.status) not in _SETTLED:
            failed.append(str(index))
        print(f"Cell {index} ({cell}): {status if status in _SETTLED else 'failed'}", flush=True)
    if failed:
        raise UserError(f"These cells failed, for the reasons above: {', '.join(failed)}. The same command retries.")


def _compare(cells: Sequence["Cell"], logdir: Path, options: Options) -> None:
    from sevir_tf.sweeps import summary
    from sevir_tf.sweeps.comparison import compare
    from sevir_tf.sweeps.scored import Entry
    from sevir_tf.verification.files import scores_file

    entries = [
        Entry(cell.train.logdir, cell.train, cell.pretrain, cell.label, cell.status == "diverged") for cell in cells
    ]
    subset, protocol = cells[0].evaluate.subset, cells[0].evaluate.protocol
    comparison = compare(entries, subset, protocol, options.systems)
    print("\n" + summary.write(comparison, scores_file(logdir, subset, protocol)))
