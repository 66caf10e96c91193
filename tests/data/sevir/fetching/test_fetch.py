import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.fetching.remote import Remote, TransferError
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.errors import UserError
from tests.archives import write_archive, write_images, written_catalog
from tests.commands import sevir_tf, start
from tests.disks import room_for

EVENT_BYTES = 49 * (384**2 + 2 * 2 * 192**2)
ONLY_S2 = {"start_date": "2019-05-26", "end_date": "2019-05-26"}


def assert_copied(copy, source, ids):
    copied, originals = open_archive(copy), {event.id: event for event in open_archive(source).events}
    assert [event.id for event in copied.events] == ids
    assert not copied.excluded
    for event in copied.events:
        original = originals[event.id]
        assert (event.time, event.event_type, event.peak_vil) == (original.time, original.event_type, original.peak_vil)
        expected = EventReader(source / "data").read(original, range(49))
        for name, images in EventReader(copy / "data").read(event, range(49)).items():
            assert np.array_equal(images, expected[name])


def test_s3_is_read_anonymously_and_little_more_than_the_event_travels(bucket, original, tmp_path):
    assert sevir_tf("fetch", output=tmp_path, **bucket.flags, **ONLY_S2) == 0
    assert_copied(tmp_path, original, ["S2"])
    assert EVENT_BYTES < sum(request.bytes for request in bucket.requests) < 1.01 * EVENT_BYTES
    assert not any(request.signed for request in bucket.requests)


def test_a_dry_run_gives_the_size_and_writes_nothing(bucket, tmp_path, capsys):
    assert sevir_tf("fetch", output=tmp_path / "new", dry_run=True, **bucket.flags) == 0
    said = capsys.readouterr().out
    assert "3 events (1 train, 1 validation, 1 test)" in said
    assert "43.4 MB" in said
    assert not (tmp_path / "new").exists()
    assert sum(request.bytes for request in bucket.requests) < 10_000


def test_every_request_may_fail_once(bucket, original, tmp_path):
    seen = set()

    def first_time(request):
        key = (request.method, request.path, request.headers.get("Range"))
        return key not in seen and not seen.add(key)

    bucket.fails = first_time
    assert sevir_tf("fetch", output=tmp_path, **bucket.flags, **ONLY_S2) == 0
    assert_copied(tmp_path, original, ["S2"])


@pytest.mark.parametrize(("error", "retries"), [("InternalError", 0), ("SlowDown", 0), ("SlowDown", 1)])
def test_retries_are_all_the_requests_that_are_repeated(bucket, error, retries):
    asked = []
    bucket.fails, bucket.error = lambda request: not asked.append(request), error
    with pytest.raises(TransferError, match="the same command resumes"):
        Remote(bucket.flags["source"], bucket.flags["endpoint_url"], retries).read("CATALOG.csv", 0, 10)
    assert len(asked) == 1 + retries


def test_a_server_that_stays_down_is_not_taken_for_a_damaged_file(bucket, tmp_path, capsys):
    bucket.fails = lambda request: request.method == "GET" and request.path.endswith("ir107.h5")
    assert sevir_tf("fetch", output=tmp_path, retries=1, **bucket.flags, **ONLY_S2) == 2
    assert "the same command resumes" in capsys.readouterr().err
    assert not (tmp_path / "CATALOG.csv").exists()


@pytest.mark.slow
def test_a_killed_fetch_lists_only_whole_events_and_resumes(bucket, original, tmp_path, capsys):
    assert sevir_tf("fetch", output=tmp_path, **bucket.flags, num_events=1) == 0
    reached, killed = threading.Event(), threading.Event()

    def hang_on_radar(request):
        if request.method == "GET" and request.path.endswith("vil.h5") and request.range.ranges[0][0] > 10**6:
            reached.set()
            return killed.wait(60)
        return False

    bucket.fails = hang_on_radar
    process = start("fetch", output=tmp_path, **bucket.flags)
    try:
        assert reached.wait(60)
        assert sevir_tf("fetch", output=tmp_path, **bucket.flags) == 2
        assert "Another job" in capsys.readouterr().err
    finally:
        process.kill()
        process.communicate()
        killed.set()
    assert_copied(tmp_path, original, ["R1"])

    bucket.fails = lambda request: False
    kept = {path: path.stat().st_ino for path in tmp_path.glob("data/*/*/*.h5")}
    (tmp_path / "data/vil/2018/.SEVIR_VIL_R1.h5.x.partial").mkdir()
    assert sevir_tf("fetch", output=tmp_path, **bucket.flags) == 0
    assert_copied(tmp_path, original, ["R1", "S2", "S3"])
    assert {path: path.stat().st_ino for path in kept} == kept
    assert not list(tmp_path.rglob("*.partial"))


def test_a_simulated_archive_stays_marked_and_keeps_its_columns(storms, tmp_path, capsys):
    assert sevir_tf("fetch", output=tmp_path, source=storms, num_events=3) == 0
    assert "3 simulated events (1 train, 1 validation, 1 test)" in capsys.readouterr().out
    assert open_archive(tmp_path).simulated
    copy, source = (
        pd.read_csv(folder / "CATALOG.csv", dtype=str, index_col=["id", "img_type"]).drop(
            columns=["file_name", "file_index"]
        )
        for folder in (tmp_path, storms)
    )
    pd.testing.assert_frame_equal(copy, source.loc[copy.index])


def test_chunked_files_and_a_spreadsheets_dates(tmp_path):
    source = write_archive(tmp_path / "source")
    write_images(source / "data/ir069/ir069.h5", "ir069", chunks=(1, 96, 96, 49), dtype=">i2")
    written_catalog().to_csv(source / "CATALOG.csv", sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
    for day, ids in (("2018-03-04", ["R1"]), ("2019-05-26", ["R1", "S2"])):
        assert sevir_tf("fetch", output=tmp_path / "copy", source=source.as_uri(), start_date=day, end_date=day) == 0
        assert_copied(tmp_path / "copy", source, ids)


def with_catalog(original, folder, table):
    folder.mkdir()
    (folder / "data").symlink_to(original / "data")
    table.to_csv(folder / "CATALOG.csv", index=False)
    return folder


def test_an_event_under_the_wrong_index_is_left_out_and_named(original, tmp_path, capsys):
    table = written_catalog().query("id != 'R1'")
    table.loc[(table.id == "S3") & (table.img_type == "vil"), "file_index"] = 1
    assert sevir_tf("fetch", output=tmp_path / "copy", source=with_catalog(original, tmp_path / "source", table)) == 2
    assert "S3 in vil/vil.h5: file_index 1 holds another event, 'S2'" in capsys.readouterr().err
    assert_copied(tmp_path / "copy", original, ["S2"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file_name": "../../escaped.h5"}, "leads out of the data folder"),
        ({"id": "../../escaped"}, "is not a name"),
        ({"file_name": "absent.h5"}, "data/absent.h5"),
        ({"pct_missing": 0.5}, "no complete event"),
    ],
)
def test_a_bad_catalog_writes_nothing(original, tmp_path, capsys, change, message):
    source = with_catalog(original, tmp_path / "source", written_catalog().assign(**change))
    assert sevir_tf("fetch", output=tmp_path / "copy", source=source) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"event_type": "Snow"}, "Choose from heavy rain, random"),
        ({"start_date": "2021-01-01"}, "from 2018-03-04 to 2019-06-02"),
        ({"end_date": "June"}, "--end_date is 'June'"),
        ({"source": "no/such/folder"}, "Found no CATALOG.csv"),
        ({"source": "nonsense://x"}, "Cannot open --source"),
        ({"endpoint_url": "http://127.0.0.1"}, "is for S3"),
    ],
)
def test_mistakes(original, tmp_path, capsys, flags, message):
    assert sevir_tf("fetch", output=tmp_path / "copy", **{"source": original} | flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "copy").exists()


def test_a_full_disk_is_noticed_first(original, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2 * EVENT_BYTES))
    assert sevir_tf("fetch", output=tmp_path / "copy", source=original) == 2
    assert "0.03 GB free" in capsys.readouterr().err
    assert not (tmp_path / "copy").exists()


def test_other_folders_are_left_alone(original, tmp_path, capsys):
    other = with_catalog(original, tmp_path / "other", written_catalog().query("id == 'S2'"))
    assert sevir_tf("fetch", output=other, source=original) == 2
    assert "did not write" in capsys.readouterr().err
    assert sevir_tf("fetch", output=tmp_path / "copy", source=other) == 0
    assert sevir_tf("fetch", output=tmp_path / "copy", source=original) == 2
    assert "another catalog" in capsys.readouterr().err


def test_edits_to_the_catalog_are_never_lost(original, tmp_path, capsys):
    catalog, flags = tmp_path / "CATALOG.csv", {"output": tmp_path, "source": original}
    assert sevir_tf("fetch", num_events=1, **flags) == 0
    note = tmp_path / "FETCHED.txt"
    note.write_text(note.read_text().splitlines(keepends=True)[0])  # As the first release wrote it.
    assert sevir_tf("fetch", num_events=2, **flags) == 0
    assert "edited" not in capsys.readouterr().err

    edited = "".join(catalog.read_text().splitlines(keepends=True)[:-1])
    catalog.write_text(edited)
    assert sevir_tf("fetch", num_events=2, **flags) == 0
    assert catalog.read_text() == edited
    assert sevir_tf("fetch", num_events=3, **flags) == 0
    assert "CATALOG_edited_1.csv" in capsys.readouterr().err
    assert (tmp_path / "CATALOG_edited_1.csv").read_text() == edited
    assert len(open_archive(tmp_path).events) == 3


def test_zeros_that_the_source_never_received_are_not_kept(original, tmp_path, capsys):
    source = with_catalog(original, tmp_path / "source", written_catalog().assign(data_max=100).query("id == 'R1'"))
    assert sevir_tf("fetch", output=tmp_path / "copy", source=source) == 2
    assert "never finished" in capsys.readouterr().err
    assert [path.parts[-3] for path in (tmp_path / "copy").rglob("*.h5")] == ["lght"]


def test_a_disk_that_fills_up_meanwhile_leaves_only_whole_files(original, tmp_path, capsys):
    with room_for(5_000_000):
        assert sevir_tf("fetch", output=tmp_path, source=original, **ONLY_S2) == 2
    assert "Make room" in capsys.readouterr().err
    assert not [*tmp_path.rglob("*VIL*"), *tmp_path.glob("CATALOG.csv")]


@pytest.fixture
def website(original):
    """A web server on loopback that hangs up on the next `drops` requests for the radar's file."""
    state = SimpleNamespace(drops=0)

    class Handler(SimpleHTTPRequestHandler):
        def handle_one_request(self):
            if b"vil.h5" in self.rfile.peek() and state.drops:
                state.drops -= 1
            else:
                super().handle_one_request()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=original)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()


def test_a_dropped_connection_is_never_taken_for_an_absent_file(website, original):
    remote, name = Remote(website.url, None, retries=2), "data/vil/vil.h5"
    assert remote.size("data/absent.h5") is None
    website.drops = 4  # fsspec asks by HEAD and then by GET, and aiohttp may repeat either.
    assert remote.size(name) == (original / name).stat().st_size
    website.drops = 100
    with pytest.raises(UserError, match="Check the connection"):
        remote.size(name)
