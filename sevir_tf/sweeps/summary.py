"""Writing a comparison: the whole table as CSV, its main columns as Markdown, and the curves."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.reports.curves import draw_curves
from sevir_tf.sweeps.comparison import Comparison
from sevir_tf.system import outputs
from sevir_tf.system.tables import write_csv
from sevir_tf.verification.result import PROTOCOLS

_SIGNATURE = "<!-- Written by sevir-tf compare -->\n"
_SHOWN = {"best_validation_mae": "best validation MAE", "mae": "MAE", "mean_csi": "mean CSI"} | {
    f"{score}{threshold}": f"{score.upper()} {threshold}" for threshold in (74, 133) for score in ("csi", "pod", "sucr")
}


def check_output(table: Path, inputs: Iterable[Path]) -> None:
    if table.suffix.lower() != ".csv":
        raise UserError(f"--output {table} is not a .csv file. Give a name such as comparison.csv.")
    page, picture = _companions(table)
    outputs.check_file(table, inputs=inputs)
    outputs.check_file(page)
    outputs.check_file(picture)
    ours = page.exists() and page.read_bytes().startswith(_SIGNATURE.strip().encode())
    for path in (page, picture):
        if path.exists() and not ours:
            raise UserError(f"--output {table} would replace {path}, which compare did not write. Choose another name.")


def write(comparison: Comparison, table: Path) -> str:
    """Returns what to tell the user."""
    page, picture = _companions(table)
    text = markdown(comparison)
    outputs.write_text(page, _SIGNATURE + text)
    with outputs.staged(picture) as draft:
        draw_curves(comparison.curves, comparison.simulated).savefig(draft, dpi=120)
    write_csv(table, comparison.table)
    return f"{text}\nTable: {table} and {page.name}\nCurves: {picture}"


def markdown(comparison: Comparison) -> str:
    facts = comparison.table.iloc[0]
    rows = [["run", "system", "seeds", *_SHOWN.values()]]
    for row in comparison.table.to_dict("records"):
        rows.append([_escaped(row["label"]), row["system"], _seeds(row), *(_score(row, name) for name in _SHOWN)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        f"{facts.events} {'simulated ' * comparison.simulated}events, {facts.split}. {PROTOCOLS[facts.protocol]}",
        "",
        *("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows),
        "",
        "Mean ± standard deviation over seeds, without those that diverged. MAE is in VIL codes. Validation MAE is "
        "pooled, and of the system that each model is trained for.",
    ]
    if comparison.validation_differs:
        lines.append(f"It is not comparable here, as the runs differ in {', '.join(comparison.validation_differs)}.")
    return "\n".join(lines) + "\n"


def _companions(table: Path) -> tuple[Path, Path]:
    return table.with_suffix(".md"), table.with_name(f"{table.stem}_curves.png")


def _seeds(row: dict[str, Any]) -> str:
    if pd.isna(row["runs"]):
        return ""
    return f"{row['runs']} ({row['diverged']} diverged)" if row["diverged"] else str(row["runs"])


def _score(row: dict[str, Any], name: str) -> str:
    digits = 2 if name.endswith("mae") else 3
    return " ± ".join(f"{value:.{digits}f}" for value in (row[name], row[f"{name}_std"]) if pd.notna(value)) or "n/a"


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, and settings are full of them."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
