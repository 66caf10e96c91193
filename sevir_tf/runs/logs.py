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
        """The first row decides the columns, also if the run is resumed at a precision that logs others."""
        with outputs.writing(self.path), self.path.open("a+", encoding="utf-8") as file:
            file.seek(0)
            if not (header := file.readline()):
                file.write(header := ",".join(["step", *values]) + "\n")
            cells = (f"{values[name]:.9g}" if name in values else "" for name in header.strip().split(",")[1:])
            file.write(",".join([str(step), *cells]) + "\n")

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
