"""A comparison of runs: the whole table as CSV, its main columns as Markdown, and the validation curves."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.system import outputs, signals
from sevir_tf.system.tables import csv_text
from sevir_tf.verification.result import PROTOCOLS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNATURE = "<!-- Written by sevir-tf compare -->"
_SHOWN = {"best_validation_mae": "best validation MAE", "mae": "MAE", "mean_csi": "mean CSI"} | {
    f"{score}{threshold}": f"{score.upper()} {threshold}" for threshold in (74, 133) for score in ("csi", "pod", "sucr")
}


@dataclass(repr=False)
class Comparison:
    """The scores of several runs on the same events. Print it for the main columns."""

    table: pd.DataFrame
    """A row for each `label` and `system`, with each score's mean over the seeds and its `_std`."""
    curves: Mapping[str, pd.DataFrame]
    """For each label, the validation MAE in VIL codes, with a row for each step and a column for each seed."""
    notes: Sequence[str]
    """Sentences on the runs that are left out, and on what cannot be compared."""
    path: Path | None = None
    """The CSV file that holds `table`, once it is saved."""

    def figure(self) -> "Figure":
        """Draw the validation curves."""
        from sevir_tf.reports.curves import draw_curves  # Matplotlib is slow to import.

        return draw_curves(self.curves, simulated=self.table.data.iloc[0] == "simulated")

    def save(self, path: Path) -> None:
        """Write `path`, which is FILE.csv, with FILE.md and FILE_curves.png. Only a comparison is ever replaced."""
        if path.suffix.lower() != ".csv":
            raise UserError(f"--output {path} is not a .csv file. Give a name such as comparison.csv.")
        files = comparison_files(path)
        is_ours = files[-1].is_file() and files[-1].read_bytes().startswith(_SIGNATURE.encode())
        for file in files:
            outputs.check_file(file)
            if file.exists() and file.stat().st_size and not is_ours:
                raise UserError(f"{file} would be replaced, and compare did not write it. Choose another --output.")
        with signals.deferred(), ExitStack() as drafts:  # None goes into place until all three are drafted.
            table, picture, page = (drafts.enter_context(outputs.staged(file)) for file in files)
            table.write_text(csv_text(self.table), encoding="utf-8")
            self.figure().savefig(picture, dpi=120)
            page.write_text(f"{_SIGNATURE}\n{self._repr_markdown_()}", encoding="utf-8")
        self.path = path

    def __repr__(self) -> str:
        if self.path is None:
            return self._repr_markdown_()
        table, picture, page = comparison_files(self.path)
        return f"{self._repr_markdown_()}\nTable: {table} and {page.name}\nCurves: {picture}"

    def _repr_markdown_(self) -> str:
        facts = self.table.iloc[0]
        rows = [["run", "system", "seeds", *_SHOWN.values()]]
        for row in self.table.to_dict("records"):
            rows.append([_escaped(row["label"]), row["system"], _seeds(row), *(_score(row, name) for name in _SHOWN)])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        events = "simulated events" if facts.data == "simulated" else "events"
        lines = [
            f"{facts.events} {events}, {facts.split}. {PROTOCOLS[facts.protocol]}",
            "",
            *("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows),
            "",
            "Mean ± standard deviation over the seeds that finished. MAE is in VIL codes. Validation MAE is pooled, "
            "and of the system that each model is trained for.",
            *map(_escaped, self.notes),
        ]
        return "\n".join(lines) + "\n"


def comparison_files(table: Path) -> tuple[Path, Path, Path]:
    """Return the paths of a comparison's table, picture and page."""
    return table, table.with_name(f"{table.stem}_curves.png"), table.with_suffix(".md")


def _seeds(row: Mapping[str, Any]) -> str:
    if pd.isna(row["runs"]):
        return ""
    left_out = ", ".join(f"{row[state]} {state}" for state in ("diverged", "unfinished") if row[state])
    return f"{row['runs']} ({left_out})" if left_out else str(row["runs"])


def _score(row: Mapping[str, Any], name: str) -> str:
    digits = 2 if name.endswith("mae") else 3
    return " ± ".join(f"{value:.{digits}f}" for value in (row[name], row[f"{name}_std"]) if pd.notna(value)) or "n/a"


def _escaped(text: str) -> str:
    """Keep text from being read as markup. An underscore inside a word is none, and settings are full of them."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
