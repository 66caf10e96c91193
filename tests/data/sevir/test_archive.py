import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from sevir_tf.data import sevir
from sevir_tf.data.channels import SATELLITE_TYPES
from sevir_tf.data.events import FileEntry
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.inventory import inventory, summary
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from tests.archives import TIMES, catalog_table


def lay_out(folder, table, absent=()):
    """Indexing opens no data file, so empty ones will do."""
    for name in set(table.file_name) - set(absent):
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).touch()
    table.to_csv(folder / "CATALOG.csv", index=False)
    return folder


@pytest.fixture
def untidy(tmp_path):
    ids = ["clean", "relisted", "twice", "no_vil", "no_lght", "holes", "ir_holes", "unfetched", "visible"]
    times = dict.fromkeys(ids, datetime(2019, 7, 1)) | {"early": TIMES["R1"]}
    times |= {"eve": datetime(2019, 5, 31, 23), "dawn": datetime(2019, 6, 1, 1)}
    table = catalog_table(times).set_index(["id", "img_type"]).sort_index()
    table.loc[[("holes", "vil"), ("ir_holes", "ir069")], "pct_missing"] = 1e-6
    table.loc[("unfetched", "vil"), "file_name"] = "vil/absent.h5"
    again = table.loc[[("twice", "ir107"), ("relisted", "vil")]].assign(pct_missing=[0, 0.5], file_index=99)
    visible = table.loc[[("visible", "vil"), ("clean", "vil")]].rename({"vil": "vis"})
    table = table.drop([("no_vil", "vil"), ("no_lght", "lght")]).drop("visible")
    table = pd.concat([again, table, visible]).reset_index().sample(frac=1, random_state=0)
    return lay_out(tmp_path, table, absent=["vil/absent.h5"])


def test_the_official_selection(untidy):
    archive = open_archive(untidy)
    assert [event.id for event in archive.events] == ["clean", "dawn", "early", "eve", "relisted"]
    relisted = archive.events[-1]
    assert (relisted.entries["vil"], relisted.peak_vil) == (FileEntry("vil/vil.h5", 1), 101.5)
    assert {exclusion.id: exclusion.reason for exclusion in archive.excluded} == {
        "holes": "missing pixels: vil",
        "ir_holes": "missing pixels: ir069",
        "no_lght": "no catalog row: lght",
        "no_vil": "no catalog row: vil",
        "twice": "listed twice: ir107",
        "unfetched": "file not found: vil/absent.h5",
        "visible": "no catalog row: ir069, ir107, lght, vil",
    }


def test_events_without_radar_remain_for_pretraining(untidy):
    events = open_archive(untidy).satellite_only
    assert [event.id for event in events] == ["holes", "no_vil", "unfetched"]
    assert {tuple(event.entries) for event in events} == {SATELLITE_TYPES}


def test_a_catalog_alone_is_not_checked_against_files(untidy):
    archive = open_archive(None, untidy / "CATALOG.csv")
    assert archive.data_folder is None
    assert "unfetched" in [event.id for event in archive.events]


def test_inventory_accounts_for_every_id_once(untidy):
    archive = open_archive(untidy)
    table = inventory(archive, split_events(archive.events))
    assert list(table.columns) == ["id", "time_utc", "split", "reason"]
    assert list(table.id) == sorted(set(pd.read_csv(untidy / "CATALOG.csv").id))
    assert table.split.value_counts().to_dict() == {"excluded": 8, "test": 3, "train": 1}
    assert list(table.reason != "") == list(table.split == "excluded")
    assert list(table.set_index("id").loc["eve"]) == [
        datetime(2019, 5, 31, 23),
        "excluded",
        "shares time with a held-out event",
    ]


def test_summary_counts_and_names(untidy):
    archive = open_archive(untidy)
    text = " ".join(summary(archive, split_events(archive.events)).split())
    assert "test 3 2019-06-01 01:00 to 2019-07-01 00:00 UTC" in text
    assert "Left out: 8 no catalog row: 3 no_lght (lght)" in text
    assert "file not found: 1 unfetched (vil/absent.h5)" in text
    assert "simulated" not in text


def test_the_simulated_mark_travels_with_file_names(tmp_path):
    table = catalog_table()
    table.loc[0, "file_name"] = f"SEVIR_{sevir.SIMULATED_MARK}.h5"
    archive = open_archive(lay_out(tmp_path, table))
    assert archive.simulated
    assert "is simulated" in summary(archive, split_events(archive.events))


def test_the_data_folder_may_be_given_and_may_be_a_link(tmp_path, monkeypatch):
    folder = lay_out(tmp_path / "sevir", catalog_table())
    expected = open_archive(folder).events
    assert len(expected) == 3
    monkeypatch.chdir(folder / "data")
    assert open_archive(Path()).events == expected
    (folder / "data").rename(tmp_path / "other_disk")
    (folder / "data").symlink_to(tmp_path / "other_disk")
    assert open_archive(folder).events == open_archive(folder / "data").events == expected


def test_wrong_paths_name_the_remedy(tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, message in [
        ((None,), "Give --sevir_data"),
        ((tmp_path / "typo",), "typo is not a folder"),
        ((tmp_path / "empty",), "Name one with --sevir_catalog"),
        ((None, tmp_path / "typo.csv"), "typo.csv: there is no such file"),
    ]:
        with pytest.raises(UserError, match=message):
            open_archive(*arguments)


def test_an_archive_without_events_can_be_inspected_but_not_used(tmp_path):
    archive = open_archive(lay_out(tmp_path, catalog_table(), absent=["vil/vil.h5"]))
    assert "file not found: 3" in summary(archive, split_events(archive.events))
    with pytest.raises(UserError, match=r"file not found for 3, such as R1 \(vil/vil.h5\). Download"):
        archive.require_events()
    archive = open_archive(lay_out(tmp_path, catalog_table()[:0]))
    assert inventory(archive, split_events(archive.events)).empty
    with pytest.raises(UserError, match="has no rows"):
        archive.require_events()


def test_inspecting_loads_neither_tensorflow_nor_hdf5():
    code = "import sys, sevir_tf.data.sevir.inventory; print({'tensorflow', 'h5py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
