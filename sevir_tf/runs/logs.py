"""A run's CSV logs, one flushed row at a time."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from sevir_tf.system import outputs

METRICS, VALIDATION = "metrics.csv", "validation.csv"


class StepLog:
    """A table of numbers whose first column is `step`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, step: int, values: Mapping[str, float]) -> None:
        """Add a row. The first row decides the columns, even if the run resumes at a precision that logs others."""
        with outputs.writing(self.path), self.path.open("a+", encoding="utf-8") as file:
            file.seek(0)
            header = file.readline()
            if not header:
                header = ",".join(["step", *values]) + "\n"
                file.write(header)
            cells = (f"{values[name]:.9g}" if name in values else "" for name in header.strip().split(",")[1:])
            file.write(",".join([str(step), *cells]) + "\n")

    def steps(self) -> list[int]:
        """Return the steps of the rows that are whole."""
        return [_step(row) for row in self._lines()[1:]]

    def keep(self, wanted: Callable[[int], bool]) -> None:
        """Keep the rows of the `wanted` steps. Drop the others, and any that a crash has mangled."""
        lines = self._lines()
        if self.path.exists():
            outputs.write_text(self.path, "".join(lines[:1] + [row for row in lines[1:] if wanted(_step(row))]))

    def _lines(self) -> list[str]:
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        header, *rows = text.splitlines(keepends=True) or [""]
        if not header.endswith("\n"):
            return []
        return [header] + [row for row in rows if re.match(r"\d+,.*\n", row)]


def _step(row: str) -> int:
    return int(row.partition(",")[0])
