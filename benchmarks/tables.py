"""What the parts report, and printing it as Markdown."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

Row = dict[str, object]


class Goal(NamedTuple):
    """A figure that the project has set itself."""

    name: str
    value: float
    bound: Literal["at least", "at most"]
    limit: float

    def row(self) -> Row:
        is_met = self.value >= self.limit if self.bound == "at least" else self.value <= self.limit
        target = f"{self.bound} {self.limit:,g}"
        return {"Goal": self.name, "Measured": self.value, "Target": target, "Met": "yes" if is_met else "NO"}


Results = Iterator[Row | Goal]


class Table:
    """Prints rows as they come, with a new heading whenever their columns change."""

    def __init__(self) -> None:
        self._columns: list[str] = []

    def print(self, row: Row) -> None:
        if list(row) != self._columns:
            self._columns = list(row)
            print(f"\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:,.0f}"
    return str(value)
