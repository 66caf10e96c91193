"""`predict --follow`, on a folder that fills up and on a bucket that fails."""

import shutil
import signal
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import xarray as xr

from sevir_tf import predict
from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.files import UnreachableError
from sevir_tf.errors import UserError
from sevir_tf.workflows import waiting
from tests.buckets import DROP, put, serve
from tests.commands import sevir_tf, start, wait_until
from tests.released.inputs import STORED
from tests.workflows.feeds import copy_steps, files_of, flags_for, step, words_for

pytestmark = pytest.mark.slow

MAPS = ["vil", "source", "radar_age", "inputs", "support_times"]


@pytest.fixture
def clock(monkeypatch):
    """The follower's pauses take no time, but move its clock on and call the next of `events`, if any is left."""
    state, now = SimpleNamespace(ahead=timedelta(), events=[], pauses=0), waiting.now

    def sleep(seconds):
        state.ahead, state.pauses = state.ahead + timedelta(seconds=seconds), state.pauses + 1
        assert state.pauses < 200
        if state.events:
            state.events.pop(0)()

    monkeypatch.setattr(waiting, "sleep", sleep)
    monkeypatch.setattr(waiting, "now", lambda: now() + state.ahead)
    return state


def following(folder, first, last):
    return flags_for(folder, first, last) | {"follow": True, "output": folder / "out/map.nc"}


def output(folder, number):
    return folder / f"out/map_{step(number):%Y%m%dT%H%MZ}.nc"


def written(folder):
    return xr.concat([xr.load_dataset(path) for path in sorted(folder.glob("out/*.nc"))], "time", data_vars="minimal")


def terminate():
    signal.raise_signal(signal.SIGTERM)


def test_late_half_written_and_repeated_files_are_waited_for_and_missing_ones_are_not(noaa_files, tmp_path, clock):
    copy_steps(noaa_files, tmp_path, [0, 1, 2], without=[("mrms", 1)])
    shutil.copytree(tmp_path / "goes", tmp_path / "goes/again")
    (radar,) = files_of(tmp_path, 2, "mrms")
    whole = radar.read_bytes()
    radar.write_bytes(whole[:200])
    clock.events = [
        lambda: copy_steps(noaa_files, tmp_path, [1], "mrms"),
        lambda: radar.write_bytes(whole),
        lambda: copy_steps(noaa_files, tmp_path, [3], "ABI"),
        lambda: copy_steps(noaa_files, tmp_path, [3], "GLM"),
        lambda: copy_steps(noaa_files, tmp_path, [5]),
    ]
    assert predict(**following(tmp_path, 1, 5)) == [output(tmp_path, number) for number in range(1, 6)]
    data = written(tmp_path)
    assert data.inputs_lacking.values.tolist() == ["", "", "vil", "ir069 ir107 lght vil", ""]
    assert data.vil[3].isnull().all()
    assert timedelta(seconds=170) <= clock.ahead <= timedelta(seconds=220)
    xr.testing.assert_equal(data[MAPS], predict(**flags_for(tmp_path, 1, 5)).to_xarray()[MAPS])


def test_a_file_that_stays_damaged_counts_as_missing(noaa_files, tmp_path, clock, caplog):
    copy_steps(noaa_files, tmp_path, [0])
    files_of(tmp_path, 0, "mrms")[0].write_bytes(b"")
    predict(**following(tmp_path, 0, 0))
    assert written(tmp_path).inputs_lacking == "vil"
    assert caplog.text.count("Trying again") == 1


def test_a_live_feed_that_is_down_gets_its_missing_maps_on_time(noaa_files, tmp_path, clock):
    copy_steps(noaa_files, tmp_path, [0])
    clock.ahead = step(1) - waiting.now()
    predict(**following(tmp_path, 1, 3), patience=400)
    assert (written(tmp_path).source == 0).all()
    assert 400 <= (waiting.now() - step(4)).total_seconds() < 600


def test_it_begins_at_the_newest_step_waits_for_the_feed_and_stops_on_sigterm(noaa_files, tmp_path, clock):
    copy_steps(noaa_files, tmp_path, [0, 1])
    flags = following(tmp_path, 0, 0) | {"start": None, "end": None, "patience": 0}

    def start_a_second():
        with pytest.raises(UserError, match=r"Another job is writing .*map.nc"):
            predict(**flags)

    clock.events = [start_a_second, start_a_second, terminate]
    assert sevir_tf("predict", *words_for(flags)) == 128 + signal.SIGTERM
    assert list(tmp_path.glob("out/*.nc")) == [output(tmp_path, 1)]


def test_a_restart_goes_on_as_an_unbroken_run_would_and_refuses_other_settings(noaa_files, tmp_path, monkeypatch):
    copy_steps(noaa_files, tmp_path, range(5), without=[("mrms", 2), ("mrms", 3), ("mrms", 4)])
    expected, flags = predict(**flags_for(tmp_path, 1, 4)).to_xarray(), following(tmp_path, 1, 4) | {"patience": 0}
    replace = Path.replace

    def die_before_delivering(path, target):
        if target == output(tmp_path, 2):
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_before_delivering)
        assert sevir_tf("predict", *words_for(flags)) == 128 + signal.SIGINT
    for change, message in [
        ({"region": (37.7, -98.4, 38.3, -97.5)}, "begun with --region 37.7 -98.4 38.3 -97.6, and now has"),
        ({"model": STORED / "maml"}, "begun with the --model weights"),
        ({"start": step(0)}, "For earlier steps"),
    ]:
        with pytest.raises(UserError, match=message):
            predict(**flags | change)

    # The radar that it adapted on is gone, some has come too late, and a reader has taken a map away.
    for path in [*files_of(tmp_path, 0), *files_of(tmp_path, 1), output(tmp_path, 1)]:
        path.unlink()
    copy_steps(noaa_files, tmp_path, [2], "mrms")
    assert predict(**flags) == [output(tmp_path, 3), output(tmp_path, 4)]
    xr.testing.assert_equal(written(tmp_path)[MAPS], expected[MAPS].isel(time=slice(1, None)))
    assert predict(**flags) == []
    assert len(list(tmp_path.glob("out/.map.nc.follow/*.*"))) == 3  # The progress, and two support frames.


@pytest.fixture(scope="module")
def server(noaa_files):
    """Steps 0 to 2 in two buckets. A page of other bands' keys comes before theirs."""
    with serve("follow-goes", "follow-mrms") as server:
        for number in range(3):
            upload(noaa_files, number)
        scan = files_of(noaa_files, 1, "C09")[0].relative_to(noaa_files / "goes").as_posix()
        for number in range(1001):
            put("follow-goes", f"{scan.replace('C09', 'C01')[:-7]}{number:04}.nc", b"")
        server.flags = {"goes": "s3://follow-goes", "mrms": "s3://follow-mrms", "endpoint_url": server.url}
        yield server


def upload(folder, number):
    for path in files_of(folder, number):
        source, *key = path.relative_to(folder).parts
        put(f"follow-{source}", "/".join(key), path.read_bytes())


def test_a_bucket_gives_every_step_once_through_a_dropped_connection_a_503_and_a_kill(
    noaa_files, server, tmp_path, clock
):
    flags, faults = following(tmp_path, 1, 4) | server.flags, {"M6C13": DROP, "MRMS_VIL": 503}
    server.fails = lambda request: next((faults.pop(part) for part in list(faults) if part in request.path), None)
    process = start("predict", *words_for(flags))
    try:
        wait_until(process, output(tmp_path, 2).exists)
    finally:
        process.kill()
        process.communicate()
    assert not faults
    before = [output(tmp_path, number).stat().st_mtime_ns for number in (1, 2)]

    # This time the fault outlasts the retries of the S3 library.
    upload(noaa_files, 3)
    server.fails = lambda request: None if clock.pauses or "M6C13" not in request.path else 503
    clock.events = [lambda: None, lambda: upload(noaa_files, 4)]
    assert predict(**flags) == [output(tmp_path, 3), output(tmp_path, 4)]
    assert [output(tmp_path, number).stat().st_mtime_ns for number in (1, 2)] == before
    xr.testing.assert_equal(written(tmp_path)[MAPS], predict(**flags_for(noaa_files, 1, 4)).to_xarray()[MAPS])
    assert any("continuation-token" in request.url for request in server.requests)
    assert not any(request.signed for request in server.requests if "follow-goes/" in request.url)


def test_the_map_goes_on_while_the_radars_source_is_out_of_reach(noaa_files, tmp_path, clock, monkeypatch):
    def unreachable(*_):
        raise UnreachableError("No answer.")

    monkeypatch.setattr(Feed, "_radar_files", unreachable)
    predict(**following(noaa_files, 1, 2) | {"output": tmp_path / "out/map.nc"})
    assert written(tmp_path).inputs_lacking.values.tolist() == ["vil", "vil"]
    assert timedelta(seconds=170) <= clock.ahead <= timedelta(seconds=200)
