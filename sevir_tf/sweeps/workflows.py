"""`sweep` and `compare`, as Python and the command line call them."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.reports.comparison import Comparison, comparison_files
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.base import SPLIT_SETTINGS
from sevir_tf.settings.comparison import CompareSettings, SweepSettings, TableSettings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.formats import FORMAT_VERSION, SPLITS
from sevir_tf.settings.recipe_files import PathLike, find_recipe
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.cells import SETTLED, Cell
from sevir_tf.sweeps.comparison import tabulate
from sevir_tf.sweeps.entries import Entry, State
from sevir_tf.sweeps.expansion import MARKER, expand
from sevir_tf.sweeps.plan import Plan
from sevir_tf.sweeps.reproduction import beside_the_thesis
from sevir_tf.sweeps.running import run_cell
from sevir_tf.system import outputs
from sevir_tf.training.datasets import open_dataset
from sevir_tf.verification.files import scores_file
from sevir_tf.verification.identity import digest
from sevir_tf.verification.stored import find_scores, scores_for

logger = logging.getLogger(__name__)

_LEAK_FREE = "leak_free"
"""The folder, within a sweep's, of the cells that --leak_free adds."""


@dataclass(frozen=True, repr=False)
class Sweep:
    """Where a sweep stands. Print it for its comparison or, until there is one, for its cells."""

    cells: pd.DataFrame
    """The `status`, `label`, `seed` and `run` folder of each cell, by its index."""
    comparison: Comparison | None = None

    def __repr__(self) -> str:
        if self.comparison:
            return repr(self.comparison)
        return "\n".join(f"{c.Index:3}  {c.status:8}  {c.label}, seed {c.seed}" for c in self.cells.itertuples())


def sweep(grid: PathLike, **flags: Any) -> Sweep:
    """Train and score every cell of a grid that is not finished yet, each in a process of its own, and compare them.

    Args:
        grid: A YAML file, or the name of a shipped one such as "table_4_3".
        **flags: The flags of `sevir-tf sweep`, such as `sevir_data`, `logdir`, `seeds=[0, 1]` and
            `set=["max_steps=100"]`. With `list=True`, nothing runs.

    Returns:
        The cells and, once all have finished or diverged, their comparison, which is also saved in `logdir`. For a
        table of the thesis, the comparison's `published` has the thesis's figures beside ours.
    """
    return sweep_with(SweepSettings.of(grid=grid, **flags))


def compare(runs: PathLike | Iterable[PathLike], **flags: Any) -> Comparison:
    """Put the scores and validation curves of several runs side by side, averaged over their seeds.

    The result's `differences` say which of them can be told from the first, or from the one named by `against`.

    Args:
        runs: The folders of runs that `evaluate` has scored.
        **flags: The flags of `sevir-tf compare`: `subset`, `protocol`, `systems`, `against` and `output`.
    """
    return compare_with(CompareSettings.of(runs=runs, **flags))


def compare_with(settings: CompareSettings) -> Comparison:
    """Compare by settings that are parsed already."""
    entries = [Entry.open(folder) for folder in settings.runs]
    finished = (entry.folder for entry in entries if entry.state == "finished")
    found = {run: find_scores(run, settings.subset, settings.protocol) for run in finished}
    comparison = tabulate(entries, found, settings)
    if settings.output:
        comparison.save(settings.output)
    return comparison


def sweep_with(settings: SweepSettings) -> Sweep:
    """Sweep by settings that are parsed already."""
    plan = Plan.read(find_recipe(settings.grid)).overridden(settings.set, settings.seeds)
    logdir = settings.logdir or Path("models", plan.path.stem).absolute()
    own = expand(plan, logdir, settings)
    leak_free = expand(plan.leak_free(), logdir / _LEAK_FREE, settings) if settings.leak_free else []
    cells = [*own, *(replace(cell, is_leak_free=True) for cell in leak_free)]
    if settings.index is not None and settings.index >= len(cells):
        raise UserError(f"--index {settings.index} is past the grid's last cell. Give 0 to {len(cells) - 1}.")
    chosen = {index: cell for index, cell in enumerate(cells) if settings.index in (None, index)}
    if settings.list:
        return Sweep(_listing(chosen))
    _claim(logdir, cells)
    if plan.table and not leak_free and own[0].train.split == "random":
        logger.warning("The thesis's random split leaks. --leak_free adds the same runs under our own protocol.")
    _run_cells(chosen)
    listing = _listing(dict(enumerate(cells)))
    if left := (~listing.status.isin(SETTLED)).sum():
        logger.info("%d of %d cells are left. The task that ends last compares them.", left, len(cells))
        return Sweep(listing)
    comparison = _compare_cells(own, settings)
    if plan.table:
        comparison.published = beside_the_thesis(plan.table, own, leak_free, logdir)
    _save(comparison, own[0].evaluate, logdir)
    if any(not cell.has_diverged for cell in leak_free):
        _save(_compare_cells(leak_free, settings), leak_free[0].evaluate, logdir / _LEAK_FREE)
    return Sweep(listing, comparison)


def _listing(cells: Mapping[int, Cell]) -> pd.DataFrame:
    rows = [(cell.status(), cell.name, cell.train.seed, cell.train.logdir) for cell in cells.values()]
    return pd.DataFrame(rows, index=list(cells), columns=["status", "label", "seed", "run"])


def _claim(logdir: Path, cells: Sequence[Cell]) -> None:
    """Mark the folder as a sweep's, unless something shows already that the cells cannot run there."""
    if os.environ.get("TF_CONFIG") or os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1":
        raise UserError("A sweep's cell runs on one machine. Unset TF_CONFIG, or ask Slurm for one task per --index.")
    folder = outputs.OutputFolder(logdir, MARKER, "--logdir")
    folder.check()
    for cell in cells:
        cell.check_folders()
    # A finished cell is never trained again, so only this shows that the archive no longer holds its events.
    for train in {_events_of(cell.train): cell.train for cell in cells}.values():
        run = RunFolder(train.logdir)
        open_dataset(train, run.record() if run.has_begun else None)
    if not folder.note.exists():
        folder.mark(f"Written by `sevir-tf sweep`, in format {FORMAT_VERSION}.\n")


def _events_of(train: TrainSettings) -> object:
    """Return a key that is the same for runs on the same events, so that those are checked only once."""
    splits = train.logdir / SPLITS
    return hash(splits.read_bytes()) if splits.is_file() else train.model_dump_json(include=set(SPLIT_SETTINGS))


def _run_cells(cells: Mapping[int, Cell]) -> None:
    failed = []
    for index, cell in cells.items():
        if (status := cell.status()) not in SETTLED:
            logger.info("Cell %d (%s): running in %s", index, cell, cell.train.logdir)
            run_cell(cell)
            status = cell.status()
        if status not in SETTLED:
            failed.append(str(index))
        logger.info("Cell %d (%s): %s", index, cell, status if status in SETTLED else "failed")
    if failed:
        raise UserError(f"These cells failed, for the reasons above: {', '.join(failed)}. The same command retries.")


def _compare_cells(cells: Sequence[Cell], settings: TableSettings) -> Comparison:
    entries, found = [], {}
    for cell in cells:
        run = cell.train.logdir
        if not cell.has_diverged and (scores := scores_for(cell.evaluate)):
            found[run] = [scores]
        state: State = "finished" if run in found else "diverged" if cell.has_diverged else "unfinished"
        entries.append(Entry(run, cell.train, state, cell.label))
    return tabulate(entries, found, settings)


def _save(comparison: Comparison, evaluate: EvaluateSettings, logdir: Path) -> None:
    """Save the comparison under its documented name, and keep any earlier one that is of other events or frames."""
    cases = comparison.table.cases.iloc[0]
    path = scores_file(logdir, evaluate.subset, evaluate.protocol)
    earlier = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None
    if earlier is not None and cases not in earlier:
        if evaluate.is_default:  # As among a run's scores, the whole subset has first claim to the name.
            aside = path.with_stem(f"{path.stem}_{digest(earlier)}")
            for old, new in zip(comparison_files(path), comparison_files(aside), strict=True):
                if old.exists():
                    old.replace(new)
            logger.info("The earlier table is now %s.", aside)
        else:
            path = path.with_stem(f"{path.stem}_{cases}")
    comparison.save(path)
