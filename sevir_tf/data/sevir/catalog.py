"""Reading CATALOG.csv, as published or as a spreadsheet saved it, into checked rows."""

import csv
import math
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sevir_tf.data.sevir.dates import parse_times
from sevir_tf.errors import UserError

MAX_BYTES = 2**30
MAX_LINES = 2_000_000
"""Both limits are over 25 times the whole SEVIR catalog."""
HEADER_BYTES = 2**16
"""The header is looked for this far into the file, since a title may stand above it."""

_REQUIRED = ("id", "file_name", "file_index", "img_type", "time_utc", "pct_missing")
_OPTIONAL = ("event_type", "data_max")
_SEPARATORS = ",;\t|"


class Row(NamedTuple):
    """One image type of one event."""

    id: str
    img_type: str
    time_utc: datetime
    file_name: str
    file_index: int
    pct_missing: float
    event_type: str
    data_max: float


class Corners(NamedTuple):
    """The south-west and north-east corners of an event's square, in degrees, under the catalog's names."""

    llcrnrlat: float
    llcrnrlon: float
    urcrnrlat: float
    urcrnrlon: float
    lat_0: float = math.nan
    lon_0: float = math.nan
    """The centre of the projection. Only `ingest` writes these two, and without them the projection is SEVIR's."""


def read_catalog(path: Path) -> list[Row]:
    """Return the catalog's rows, or name the first cell that cannot be trusted. Blank numbers become NaN."""
    return _read(path, every_column=False)[0]


def read_table(path: Path) -> tuple[list[Row], pd.DataFrame]:
    """Return the rows and, in the same order, the text of all named columns. It is slower than `read_catalog`."""
    rows, cells = _read(path, every_column=True)
    return rows, cells.fillna("")


def catalog_text(rows: Mapping[int, Row], cells: pd.DataFrame) -> str:
    """Return CSV of some `rows`, which are given by their position in the `cells` of `read_table`.

    The required columns are written anew, since a few of a spreadsheet's dates may not show whether the day comes
    first. The other columns keep their text.
    """
    parsed = {name: [getattr(row, name) for row in rows.values()] for name in _REQUIRED}
    table = cells.iloc[list(rows)].assign(**parsed)
    return table.to_csv(index=False, lineterminator="\n", date_format="%Y-%m-%d %H:%M:%S")


def parse_corners(cells: pd.Series) -> Corners:
    """Read the corners from one row of `read_table`'s text. A number that is absent or not understood becomes NaN."""
    return Corners(*_numbers(cells.reindex(Corners._fields, fill_value="").astype(str).str.strip()))


def _read(path: Path, every_column: bool) -> tuple[list[Row], pd.DataFrame]:
    try:
        cells = _read_cells(path, every_column)
        known = cells.reindex(columns=Row._fields)
        columns = [_parse_column(known[name], _PARSERS[name]) for name in Row._fields]
    except OSError as error:
        raise UserError(f"Cannot read the catalog {path}: {error.strerror}. Check the path and its rights.") from error
    except pd.errors.ParserError as error:
        raise UserError(f"Catalog {path} is not a table: {str(error).strip()}. Repair that line.") from error
    except UserError as error:
        raise UserError(f"Catalog {path}: {error}") from None
    return list(map(Row, *columns, strict=True)), cells


def _read_cells(path: Path, every_column: bool) -> pd.DataFrame:
    """Return the text of the columns that we use, indexed by line number."""
    if not path.is_file():
        raise UserError("there is no such file. Give the path of SEVIR's CATALOG.csv.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB. Check that it is a SEVIR catalog.")
    lines_above, separator, names = _find_header(path)
    used = {names.index(name): name for name in names if name in Row._fields or (every_column and name)}
    # Other columns are cut to a byte rather than skipped: `usecols` would let a row with too many cells through.
    cells = pd.read_csv(
        path,
        sep=separator,
        header=None,
        skiprows=lines_above,
        nrows=MAX_LINES + 1,
        compression=None,
        dtype={position: object if position in used else "S1" for position in range(len(names))},
        skip_blank_lines=False,
        skipinitialspace=True,
        encoding="utf-8-sig",
        encoding_errors="replace",
    )
    if len(cells) > MAX_LINES:
        raise UserError(f"it is longer than the limit of {MAX_LINES:,} lines. Check that it is a SEVIR catalog.")
    cells = cells[list(used)].rename(columns=used).set_axis(cells.index + lines_above + 1)
    is_header = cells["time_utc"] == cells["time_utc"].iloc[0]  # Catalogs that were joined repeat it.
    return cells[~is_header].dropna(how="all", subset=cells.columns.intersection(Row._fields))


def _find_header(path: Path) -> tuple[int, str, list[str]]:
    """Return the number of lines above the header, its separator, and its column names in lower case."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = file.read(HEADER_BYTES).split("\n")
    candidates = (
        (number, separator, _column_names(line, separator))
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    )
    number, separator, names = max(candidates, key=lambda candidate: len(set(_REQUIRED) & set(candidate[2])))
    absent = [name for name in _REQUIRED if name not in names]
    if absent:
        raise UserError(f"its header lacks {', '.join(absent)}. Give SEVIR's CATALOG.csv, saved as CSV in UTF-8.")
    repeated = [name for name in (*_REQUIRED, *_OPTIONAL) if names.count(name) > 1]
    if repeated:
        raise UserError(f"it has more than one column named {repeated[0]}. Keep one.")
    return number, separator, names


def _column_names(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return ["_".join(cell.lower().split()) for cell in cells]


def _parse_column(cells: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> list[Any]:
    """Parse each distinct text once, at its first line. Most of a catalog is repetition."""
    cells = cells.astype(object).fillna("")
    distinct = cells.drop_duplicates()
    values = dict(zip(distinct.tolist(), parse(distinct.astype(str).str.strip()).tolist(), strict=True))
    return [values[cell] for cell in cells.tolist()]


def _names(text: pd.Series) -> pd.Series:
    _refuse(text, ~text.str.fullmatch(r"[\w.+-]{1,64}"), "is not a name of letters and digits")
    return text


def _times(text: pd.Series) -> pd.Series:
    return parse_times(text).dt.to_pydatetime()


def _file_names(text: pd.Series) -> pd.Series:
    names = text.str.replace("\\", "/")
    _refuse(text, names == "", "is empty")
    _refuse(text, names.str.contains(r"^/|^\w+:|(?:^|/)\.\.(?:/|$)"), "leads out of the data folder")
    return names


def _indices(text: pd.Series) -> pd.Series:
    numbers = _numbers(text).astype(float)
    _refuse(text, ~(numbers.between(0, 2**31) & (numbers % 1 == 0)), "is not a whole number from 0 up")
    return numbers.astype(int)


def _fractions(text: pd.Series) -> pd.Series:
    numbers = _numbers(text)
    _refuse(text, numbers.isna() & (text != ""), "is not a plain number")
    return numbers


def _numbers(text: pd.Series) -> pd.Series:
    """Read numbers with a decimal point or a decimal comma. Any other text becomes NaN."""
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    # NaN equals itself only by identity, and two readings of one catalog should be equal.
    return numbers.astype(object).where(numbers.notna(), math.nan)


def _refuse(text: pd.Series, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        line = wrong.idxmax()
        raise UserError(f"{text.name} {text[line][:200]!r} in line {line} {problem}. Correct or remove that line.")


_PARSERS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "id": _names,
    "img_type": lambda text: _names(text).str.lower(),
    "time_utc": _times,
    "file_name": _file_names,
    "file_index": _indices,
    "pct_missing": _fractions,
    "event_type": lambda text: text,
    "data_max": _numbers,  # It is only a hint, so a cell that is not understood stops nothing.
}
