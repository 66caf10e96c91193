"""Writing tables that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from sevir_tf import outputs

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which keeps it text."""
    outputs.write_text(path, table.map(_as_text).to_csv(index=False, lineterminator="\n"))


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
