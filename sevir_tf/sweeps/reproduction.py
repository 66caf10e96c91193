"""Setting a sweep's scores beside a table of the thesis, and finding what keeps it from being a reproduction."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.reports.published import PublishedTable
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.base import ArchiveSettings
from sevir_tf.settings.recipe_files import SHIPPED
from sevir_tf.sweeps.cells import Cell
from sevir_tf.sweeps.comparison import mean_and_spread
from sevir_tf.sweeps.entries import INCIDENTAL
from sevir_tf.sweeps.expansion import expand, was_begun_in_format_1
from sevir_tf.sweeps.plan import SHARED_WITH_PRETRAINING, Plan
from sevir_tf.sweeps.thesis_tables import CREDIT, DIFFERENCES, EVENTS, MAE_UNIT, Table
from sevir_tf.system.console import counted
from sevir_tf.verification.stored import StoredScores, scores_for

_FREE = {*INCIDENTAL, "seed", "split_seed", "xla"}
"""The settings that a reproduction may choose as it likes."""
_WHOLE = 0.95
"""The share of the thesis's events that counts as all of them, since our rule for admitting events differs a little."""

Scored = Sequence[tuple[Cell, StoredScores | None]]
"""Cells with their scores, which a cell that diverged lacks."""


def beside_the_thesis(table: Table, cells: Sequence[Cell], leak_free: Sequence[Cell], logdir: Path) -> PublishedTable:
    """Return the published figures with ours, and with those of the `leak_free` cells if there are any."""
    ours, without_leaks = (
        [(cell, None if cell.has_diverged else scores_for(cell.for_table)) for cell in each]
        for each in (cells, leak_free)
    )
    rows = []
    for label in dict.fromkeys([*table.rows, *(cell.label for cell in cells)]):
        if label in table.rows:
            figures = dict(zip(table.scores, table.rows[label], strict=True))
            rows.append({"label": label, "source": "published", **figures, "credit": CREDIT})
        for source, scored in (("ours", ours), ("ours, leak-free", without_leaks)):
            if seeds := [(cell, scores) for cell, scores in scored if cell.label == label]:
                rows.append({"label": label, "source": source} | _our_row(table, seeds))

    departures = [*_other_data(ours), *_other_settings(table, cells)]
    if was_begun_in_format_1(logdir):
        departures.append("It keeps the settings of version 0.1, which began it. A new --logdir takes the thesis's.")
    notes = [*table.notes, *DIFFERENCES]
    if "mae" in table.scores:
        notes.insert(0, f"MAE is that of the best checkpoint, in the thesis's unit of {MAE_UNIT:.2f} VIL codes.")
    numbers = dict.fromkeys(table.scores, float) | dict.fromkeys(("runs", "events", "frames_per_event"), "Int64")
    frame = pd.DataFrame(rows).astype(numbers)
    frame["reproduction"] = frame.source.map({"ours": not departures, "ours, leak-free": False})
    return PublishedTable(f"Table {table.number} of {CREDIT}", frame, table.scores, departures, notes)


def _our_row(table: Table, seeds: Scored) -> dict[str, Any]:
    found = [(cell, scores) for cell, scores in seeds if scores]
    values = pd.DataFrame([scores.table.loc[cell.train.system] for cell, scores in found], columns=list(table.scores))
    if "mae" in values:
        values["mae"] /= MAE_UNIT
    row = {**mean_and_spread(values), "runs": len(found)}
    if not found:
        return row
    _, first = found[0]
    facts = {name: first.label(name) for name in ("events", "protocol", "split", "data")}
    return row | {"frames_per_event": first.events.frames.iloc[0]} | facts


def _other_data(ours: Scored) -> Iterator[str]:
    found = [(cell, scores) for cell, scores in ours if scores]
    if any(scores.label("data") == "simulated" for _, scores in found):
        yield "Its storms are simulated, so its scores say nothing about real skill."
    cell, scores = found[0]
    trained, scored = len(RunFolder(cell.train.logdir).record().ids("train")), scores.label("events")
    train, held_out = EVENTS["train"], EVENTS[cell.evaluate.subset]
    if trained < _WHOLE * train or scored < _WHOLE * held_out:
        yield (
            f"It is reduced to {counted(trained, 'training event')} and {scored:,} scored, where the thesis had "
            f"{train:,} and {held_out:,}."
        )
    if diverged := [str(cell) for cell, scores in ours if not scores]:
        yield f"These cells diverged: {'; '.join(diverged)}."


def _other_settings(table: Table, cells: Sequence[Cell]) -> Iterator[str]:
    unchanged = expand(Plan.read(SHIPPED[table.grid]), Path(os.devnull), ArchiveSettings())  # They are never run.
    theirs = {cell.label: _settings_of(cell) for cell in unchanged}
    if {cell.label for cell in cells} != theirs.keys():
        yield "Its rows are not the thesis's."
    changes = [
        f"{name} {_text(value)} (thesis: {_text(theirs[cell.label][name])})"
        for cell in cells
        for name, value in _settings_of(cell).items()
        if value != theirs.get(cell.label, {}).get(name, value)
    ]
    if changes:
        yield f"Its settings differ: {', '.join(dict.fromkeys(changes))}."


def _settings_of(cell: Cell) -> dict[str, Any]:
    """Return the settings that bear on a cell's scores, named as `--set` names them."""
    stages = {
        "": cell.train.model_dump(exclude={*_FREE, *cell.train.without_effect()}),
        "evaluate.": cell.evaluate.model_dump(exclude={*_FREE, "model", "report", "batch_size"}),
        "pretrain.": cell.pretrain.model_dump(exclude={*_FREE, *SHARED_WITH_PRETRAINING}) if cell.pretrain else {},
    }
    start = {"pretrain": bool(cell.pretrain), "encoder": None if cell.pretrain else cell.train.encoder}
    return start | {prefix + name: value for prefix, values in stages.items() for name, value in values.items()}


def _text(value: object) -> str:
    return "not set" if value is None else str(value)
