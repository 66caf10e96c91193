"""Writing tables that are safe to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from sevir_tf.system import outputs

# Text that has such an apostrophe already gets another, so that `unescaped` can tell the two apart.
_FORMULA = r"'*[-+=@\t\r]"


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write `table` as `csv_text` gives it, so that the file is whole or unchanged."""
    outputs.write_text(path, csv_text(table))


def csv_text(table: pd.DataFrame) -> str:
    """Return the table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return table.map(_as_text).to_csv(index=False, lineterminator="\n")


def unescaped(column: pd.Series) -> pd.Series:
    """Return a column of text as it was given to `write_csv`."""
    return column.str.replace(f"^'({_FORMULA})", r"\1", regex=True)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell
