"""Reading dates as spreadsheets rewrite them. A column whose order of day and month is unclear is refused."""

import pandas as pd

from sevir_tf.errors import UserError

_BARE_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_YEAR_FIRST = r"[12]\d{3}(?:[/.-]\d\d?[/.-]\d|\d{4}T)"
_YEAR_LAST = r"^(?P<first>\d\d?)[/.-](?P<second>\d\d?)[/.-](?P<year>\d{4}|\d\d)(?:[ ,T]+(?P<clock>\d.*))?$"
_NAMED_MONTH = r"(?i)(?=.{,60}$)(?=.*\b20\d\d\b).*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d:\d\d"
_FIRST_YEAR = 2017
"""SEVIR begins in this year. Without that limit, 19/05/12 with the year first would pass as a day in 2012."""
_REMEDY = "Write the dates as 2019-05-12 18:30:00, or use the original CATALOG.csv."


def parse_times(text: pd.Series) -> pd.Series:
    """Turn strings, indexed by line number, into UTC times without a time zone."""
    is_iso = text.str.match(_YEAR_FIRST)
    others = text[~is_iso]
    _refuse(text, others.str.fullmatch(_BARE_NUMBER), "is a bare number, not a date")
    parts = others.str.extract(_YEAR_LAST).dropna(subset="year")
    times = pd.concat(
        [
            _to_utc(text[is_iso].str.removesuffix(" UTC"), "ISO8601"),
            _to_utc(others[others.str.match(_NAMED_MONTH)].drop(parts.index, errors="ignore"), "mixed"),
            _days(parts, text) + _times_of_day(parts["clock"]),
        ]
    ).reindex(text.index)
    _refuse(text, times.isna(), "is not a date and time")
    return times


def _days(parts: pd.DataFrame, text: pd.Series) -> pd.Series:
    """Read every date month first or every date day first, whichever alone fits them all."""
    year = parts["year"].astype(int)
    year = year.where(year >= 100, year + 2000)
    _refuse(text, year < _FIRST_YEAR, f"does not end in a year from {_FIRST_YEAR} on, when SEVIR begins")
    days = parts["first"] + "/" + parts["second"] + "/" + year.astype(str)
    month_first, day_first = _to_utc(days, "%m/%d/%Y"), _to_utc(days, "%d/%m/%Y")
    _refuse(text, month_first.isna() & day_first.isna(), "is not a date")
    if day_first.hasnans and month_first.hasnans:
        line = day_first.isna().idxmax()
        _refuse(text, month_first.isna(), f"has the day first, but {text[line]!r} in line {line} has the month first")
    if month_first.hasnans:
        return day_first
    if not day_first.hasnans:
        _refuse(text, month_first != day_first, "could be month first or day first, and so could every other date")
    return month_first


def _times_of_day(clocks: pd.Series) -> pd.Series:
    """Return the time since midnight UTC, from forms such as 18:30, 6:30:00 PM or 20:30+02:00."""
    any_day = "2000-01-01"
    clocks = clocks.fillna("0:00")
    clocks = clocks.where(clocks.str.match(r"\d\d?:\d\d"))
    return _to_utc(f"{any_day} " + clocks, "mixed") - pd.Timestamp(any_day)


def _to_utc(text: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")


def _refuse(text: pd.Series, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        line = wrong.idxmax()
        raise UserError(f"time_utc {text[line][:80]!r} in line {line} {problem}. {_REMEDY}")
