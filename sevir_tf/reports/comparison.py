"""A comparison of runs: the whole table as CSV, its main columns as Markdown, and the validation curves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.reports import markdown
from sevir_tf.reports.published import PublishedTable
from sevir_tf.reports.wording import Estimate
from sevir_tf.system import outputs, signals
from sevir_tf.system.console import counted
from sevir_tf.system.tables import csv_text
from sevir_tf.verification.result import PROTOCOLS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIGNATURE = "<!-- Written by sevir-tf compare -->"
_SHOWN = {"best_validation_mae": "best validation MAE", "mae": "MAE", "mean_csi": "mean CSI"} | {
    f"{score}{threshold}": f"{score.upper()} {threshold}" for threshold in (74, 133) for score in ("csi", "pod", "sucr")
}
_PAIRED = ("mae", "mean_csi", "csi74", "csi133")


@dataclass(repr=False)
class Comparison:
    """The scores of several runs on the same events. Print it for the main columns."""

    table: pd.DataFrame
    """A row for each `label` and `system`, with each score's mean over the seeds and its `_std`."""
    differences: pd.DataFrame
    """For each other `label`, `system` and `score`, its `value` minus that of the row `against`, and the paired 95%
    interval from `low` to `high`."""
    curves: Mapping[str, pd.DataFrame]
    """For each label, the validation MAE in VIL codes, with a row for each step and a column for each seed."""
    notes: Sequence[str]
    """Sentences on the runs that are left out, and on what cannot be compared."""
    coverage: str
    """Sentences on what the intervals cover, or on why there are none."""
    published: PublishedTable | None = None
    """For a table of the thesis, its published figures beside ours."""
    path: Path | None = None
    """The CSV file that holds `table`, once it is saved."""

    def figure(self) -> Figure:
        """Draw the validation curves."""
        from sevir_tf.reports.curves import draw_curves  # Matplotlib is slow to import.

        return draw_curves(self.curves, simulated=self.table.data.iloc[0] == "simulated")

    def save(self, path: Path) -> None:
        """Write `path`, which is FILE.csv, and the files named after it. Only a comparison is ever replaced."""
        if path.suffix.lower() != ".csv":
            raise UserError(f"--output {path} is not a .csv file. Give a name such as comparison.csv.")
        files = comparison_files(path)
        for file in files:
            outputs.check_file(file)
            if file.exists() and file.stat().st_size and not files.is_ours(file):
                raise UserError(f"{file} would be replaced, and compare did not write it. Choose another --output.")
        tables = {files.table: self.table, files.differences: self.differences}
        if self.published:
            tables[files.published] = self.published.table
        with signals.deferred(), ExitStack() as stack:  # None goes into place until all are drafted.
            drafts = {file: stack.enter_context(outputs.staged(file)) for file in (*tables, files.curves, files.page)}
            for file, table in tables.items():
                drafts[file].write_text(csv_text(table), encoding="utf-8")
            self.figure().savefig(drafts[files.curves], dpi=120)
            drafts[files.page].write_text(f"{_SIGNATURE}\n{self._repr_markdown_()}", encoding="utf-8")
        self.path = path

    def __repr__(self) -> str:
        if self.path is None:
            return self._repr_markdown_()
        files = comparison_files(self.path)
        others = [files.differences, files.published] if self.published else [files.differences]
        tables = f"{files.table}, {', '.join(file.name for file in others)} and {files.page.name}"
        return f"{self._repr_markdown_()}\nTables: {tables}\nCurves: {files.curves}"

    def _repr_markdown_(self) -> str:
        parts = self._scores() + (self._differences() if len(self.differences) else [])
        if self.published:
            parts = [repr(self.published), "Our runs on the same frames, beside the baselines:", *parts]
        return "\n\n".join(parts) + "\n"

    def _scores(self) -> list[str]:
        facts = self.table.iloc[0]
        rows = [
            [markdown.escaped(row["label"]), row["system"], _seeds(row), *(_score(row, name) for name in _SHOWN)]
            for row in self.table.to_dict("records")
        ]
        events = counted(facts.events, "simulated event" if facts.data == "simulated" else "event")
        legend = (
            "Mean ± standard deviation over the seeds that finished. MAE is in VIL codes. Validation MAE is pooled, "
            "and of the system that each model is trained for."
        )
        return [
            f"{events}, {facts.split}. {PROTOCOLS[facts.protocol]}",
            markdown.table(["run", "system", "seeds", *_SHOWN.values()], rows),
            "\n".join([legend, *map(markdown.escaped, self.notes)]),
        ]

    def _differences(self) -> list[str]:
        rows = []
        for (label, system), scores in self.differences.groupby(["label", "system"], sort=False):
            shown = scores.set_index("score").loc[list(_PAIRED)].itertuples()
            estimates = (Estimate(row.Index, row.against, row.value, row.low, row.high) for row in shown)
            rows.append([markdown.escaped(label), system, *map(_difference, estimates)])
        reference = self.differences.iloc[0]
        return [
            f"Each row minus {markdown.escaped(reference.against)} ({reference.against_system}):",
            markdown.table(["run", "system", *(_SHOWN[name] for name in _PAIRED)], rows),
            markdown.escaped(self.coverage),
        ]


class ComparisonFiles(NamedTuple):
    table: Path
    differences: Path
    published: Path
    curves: Path
    page: Path

    def is_ours(self, file: Path) -> bool:
        """Say whether a comparison wrote one of these files. Its page vouches only for those that it always had."""
        openings = {self.differences: b"label,system,against,", self.published: b"label,source,"}
        if file in openings:
            return file.read_bytes().startswith(openings[file])
        return self.page.is_file() and self.page.read_bytes().startswith(_SIGNATURE.encode())


def comparison_files(table: Path) -> ComparisonFiles:
    """Return the paths of the files that are named after a comparison's table."""
    endings = ("_differences.csv", "_published.csv", "_curves.png", ".md")
    return ComparisonFiles(table, *(table.with_name(table.stem + ending) for ending in endings))


def _difference(estimate: Estimate) -> str:
    return f"{estimate.text} ({estimate.interval}) {estimate.verdict}".strip() if estimate.interval else estimate.text


def _seeds(row: Mapping[str, Any]) -> str:
    if pd.isna(row["runs"]):
        return ""
    left_out = ", ".join(f"{row[state]} {state}" for state in ("diverged", "unfinished") if row[state])
    return f"{row['runs']} ({left_out})" if left_out else str(row["runs"])


def _score(row: Mapping[str, Any], name: str) -> str:
    return markdown.with_spread(row, name, digits=2 if name.endswith("mae") else 3) or "n/a"
