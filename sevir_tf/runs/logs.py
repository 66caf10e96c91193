"""A run's CSV logs, one flushed row at a time."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from sevir_tf import outputs

METRICS, VALIDATION = "metrics.csv", "validation.csv"


class StepLog:
    """A table of numbers whose first column is `step`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, step: int, values: Mapping[str, float]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            header = "" if file.tell() else ",".join(["step", *values]) + "\n"
            file.write(header + ",".join([str(step), *(f"{value:.9g}" for value in values.values())]) + "\n")

    def steps(self) -> list[int]:
        return [_step(row) for row in self._lines()[1:]]

    def keep(self, wanted: Callable[[int], bool]) -> None:
        """Drop the rows of other steps, and any that a crash has mangled."""
        lines = self._lines()
        if self.path.exists():
            outputs.write_text(self.path, "".join(lines[:1] + [row for row in lines[1:] if wanted(_step(row))]))

    def _lines(self) -> list[str]:
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        header, *rows = text.splitlines(keepends=True) or [""]
        return [header] * header.endswith("\n") + [row for row in rows if re.match(r"\d+,.*\n", row)]


def _step(row: str) -> int:
    return int(row.partition(",")[0])
