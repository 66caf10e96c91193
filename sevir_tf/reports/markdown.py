"""Tables and text in Markdown that also reads well in a terminal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table whose columns line up. Its cells must be escaped already."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)


def with_spread(row: Mapping[str, Any], name: str, digits: int) -> str:
    """Return a row's mean of a score ± its `_std`, without whichever is missing."""
    return " ± ".join(f"{value:.{digits}f}" for value in (row[name], row[f"{name}_std"]) if pd.notna(value))


def escaped(text: str) -> str:
    """Keep text from being read as markup. An underscore inside a word is none, and settings are full of them."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
