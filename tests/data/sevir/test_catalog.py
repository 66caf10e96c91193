import math
from datetime import datetime

import pandas as pd
import pytest

from sevir_tf.data.sevir import catalog
from sevir_tf.data.sevir.catalog import Row, read_catalog
from sevir_tf.errors import UserError
from tests.archives import catalog_table


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "catalog.csv").write_bytes(text.encode(encoding))
        return read_catalog(tmp_path / "catalog.csv")

    return read


def saved(table=None, **options):
    return (catalog_table() if table is None else table).to_csv(**{"index": False} | options)


def with_cell(column, text):
    table = catalog_table().astype(str)
    table.loc[2, column] = text
    return saved(table)


def test_a_clean_catalog(read):
    rows = read(saved())
    assert len(rows) == 12
    assert rows[-1] == Row("S3", "vil", datetime(2019, 6, 2, 18, 30), "vil/vil.h5", 2, 0.0, "Heavy Rain", 102.5)
    assert type(rows[-1].time_utc) is datetime
    assert rows[0].event_type == ""


FORMS = {
    "index column": lambda table: saved(table, index=True),
    "reordered columns": lambda table: saved(table.iloc[:, ::-1]),
    "extra column": lambda table: saved(table.assign(note='größer, "sic"\nand more')),
    "byte-order mark": lambda table: "\ufeff" + saved(table),
    "CRLF": lambda table: saved(table, lineterminator="\r\n"),
    "decimal commas": lambda table: saved(table, sep=";", decimal=","),
    "tabs": lambda table: saved(table, sep="\t"),
    "all quoted": lambda table: saved(table, quoting=1),
    "title": lambda table: "SEVIR, by id; my copy\n\n" + saved(table),
    "empty rows": lambda table: saved(table).replace("\n", "\n\n,,,,,,,,\n  \n"),
    "two catalogs joined": lambda table: saved(table[:5]) + saved(table[5:]),
    "letter case": lambda table: saved(table.assign(img_type=table.img_type.str.upper()).rename(columns=str.title)),
    "stray spaces": lambda table: saved(table).replace(",", " , "),
    "float index": lambda table: saved(table.astype({"file_index": float})),
    "formula error": lambda table: saved(table.assign(proj="#NAME?")),
    "backslashes": lambda table: saved(table).replace("/", "\\"),
    "offset": lambda table: saved(table.assign(time_utc=table.time_utc.dt.tz_localize("UTC").dt.tz_convert("-05:00"))),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_like_the_clean_one(read, form):
    assert read(FORMS[form](catalog_table())) == read(saved())


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f UTC",
        "%Y/%m/%d %H:%M",
        "%-m/%-d/%Y %-H:%M",
        "%m/%d/%y %I:%M:%S %p",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%d %b %Y %H:%M",
    ],
)
def test_date_forms_read_like_the_clean_one(read, form):
    assert read(saved(date_format=form)) == read(saved())


def test_an_offset_applies_to_its_own_row_only(read):
    times = ["2019-06-01T01:00+02:00", "2019-06-01 01:00", "13/6/2019 0:30 +02:00"]
    rows = read(saved(catalog_table()[:3].assign(time_utc=times)))
    expected = [datetime(2019, 5, 31, 23), datetime(2019, 6, 1, 1), datetime(2019, 6, 12, 22, 30)]
    assert [row.time_utc for row in rows] == expected


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["5/5/2019 1:00", "5/6/2019 1:00"], "'5/6/2019 1:00' in line 3 could be month first or day first"),
        (["5/26/2019 1:00", "26/5/2019 1:00"], "line 3 has the day first, but '5/26/2019 1:00' in line 2"),
        (["43597.77", "43598.5"], "'43597.77' in line 2 is a bare number"),
        (["20190512", "20190513"], "bare number"),
        (["19/05/12 1:00", "19/05/13 1:00"], "does not end in a year from 2017"),
        (["5/26/2019 1:00", "2/30/2019 1:00"], "line 3 is not a date"),
        (["5/26/2019 1:00", "5/27/2019 25:00"], "line 3 is not a date"),
        (["5/26/2019 1:00", "5/27/2019 1:00 EST"], "line 3 is not a date"),
        (["2019-05-26 01:00", "2019-26-05 01:00"], "line 3 is not a date"),
        (["2019-05-26 01:00", ""], "line 3 is not a date"),
        (["30:00.0", "########"], "line 2 is not a date"),
    ],
)
def test_doubtful_dates_are_refused(read, times, message):
    with pytest.raises(UserError, match=message):
        read(saved(catalog_table()[:2].assign(time_utc=times)))


@pytest.mark.parametrize(
    ("column", "text", "problem"),
    [
        ("file_index", "1.5", "is not a whole number"),
        ("file_index", "-1", "is not a whole number"),
        ("file_index", "", "is not a whole number"),
        ("pct_missing", "0%", "is not a plain number"),
        ("id", "a/b", "is not a name"),
        ("file_name", "", "is empty"),
        ("file_name", "vil/../../other.h5", "leads out of the data folder"),
        ("file_name", "/elsewhere/vil.h5", "leads out of the data folder"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(read, column, text, problem):
    with pytest.raises(UserError, match=f"catalog.csv: {column} '{text}' in line 6 {problem}"):
        read("A title\n\n" + with_cell(column, text))


def test_a_row_with_too_many_cells_is_refused_rather_than_shifted(read):
    with pytest.raises(UserError, match="line 3"):
        read(saved().replace("Heavy Rain", "Rain, heavy"))


def test_what_is_only_descriptive_may_be_absent_or_garbled(read):
    row = read(saved(catalog_table().drop(columns=["event_type", "data_max"])))[-1]
    assert row.event_type == ""
    assert math.isnan(row.data_max)
    assert math.isnan(read(with_cell("data_max", "65,306.0"))[2].data_max)
    assert read(saved(catalog_table().assign(note="größer")), "cp1252") == read(saved())


def test_a_bad_header_is_refused(read):
    with pytest.raises(UserError, match=r"lacks pct_missing\."):
        read(saved(catalog_table().drop(columns="pct_missing")))
    with pytest.raises(UserError, match="more than one column named id"):
        read(saved(pd.concat([catalog_table(), catalog_table().id], axis=1)))
    for text, encoding in [("", "utf-8"), ("<html>Not found</html>", "utf-8"), (saved(), "utf-16")]:
        with pytest.raises(UserError, match="saved as CSV in UTF-8"):
            read(text, encoding)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_LINES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(catalog, limit, 10)
    with pytest.raises(UserError, match="than the limit"):
        read(saved())
