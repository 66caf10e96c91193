import hashlib
from datetime import timedelta
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from pyproj import Proj

from sevir_tf.data import sevir
from sevir_tf.data.channels import DTYPES, IMAGE_TYPES
from sevir_tf.data.simulator import writer
from sevir_tf.data.simulator.outages import Outages
from sevir_tf.data.simulator.writer import write_archive
from sevir_tf.errors import UserError
from sevir_tf.workflows.simulate import simulate
from tests.disks import room_for

HEADER = (
    "id,file_name,file_index,img_type,time_utc,minute_offsets,episode_id,event_id,event_type,llcrnrlat,llcrnrlon,"
    "urcrnrlat,urcrnrlon,proj,size_x,size_y,height_m,width_m,data_min,data_max,pct_missing"
)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_archive(folder, 3, seed=0)
    return folder


def catalog(folder):
    return pd.read_csv(folder / "CATALOG.csv", parse_dates=["time_utc"])


def digests(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def assert_rows_point_at_their_events(folder):
    for row in catalog(folder).query("img_type != 'lght'").itertuples():
        with h5py.File(folder / "data" / row.file_name) as file:
            assert file["id"][row.file_index].decode() == row.id
            image = file[row.img_type][row.file_index]
        unit = 1 if row.img_type == "vil" else 100
        missing = (image == 255) & (row.img_type == "vil")
        measured = image[~missing]
        expected = (measured.min() / unit, measured.max() / unit, missing.mean())
        assert (row.data_min, row.data_max, row.pct_missing) == pytest.approx(expected)


@pytest.mark.slow
def test_the_catalog_has_sevirs_form(archive):
    rows = catalog(archive)
    assert ",".join(rows.columns) == HEADER
    assert rows.groupby("id").img_type.apply(sorted).tolist() == 3 * [sorted(IMAGE_TYPES)]
    assert rows.id.str.fullmatch(r"S\d{6}|R\d{14}").all()
    assert rows.event_type.isna().equals(rows.id.str.startswith("R"))
    assert (rows.groupby("id").file_index.nunique() == 3).all()
    assert_rows_point_at_their_events(archive)


def test_corners_are_384_km_apart(archive):
    rows, project = catalog(archive), Proj(sevir.PROJECTION)
    span = np.subtract(project(rows.urcrnrlon, rows.urcrnrlat), project(rows.llcrnrlon, rows.llcrnrlat))
    np.testing.assert_allclose(span, 384_000)


def test_files_are_contiguous_and_marked(archive):
    for row in catalog(archive).drop_duplicates("file_name").itertuples():
        assert sevir.SIMULATED_MARK in row.file_name
        with h5py.File(archive / "data" / row.file_name) as file:
            assert file.attrs["simulated"]
            assert file["id"].dtype.kind == "S"
            if row.img_type != "lght":
                images, size = file[row.img_type], sevir.SIZES[row.img_type]
                assert images.shape == (3, size, size, 49)
                assert images.dtype == DTYPES[row.img_type]
                assert images.chunks is None


def test_flashes_are_unsorted_and_placed_on_the_map(archive):
    row, project = catalog(archive).query("img_type == 'lght'").nlargest(1, "data_max").iloc[0], Proj(sevir.PROJECTION)
    with h5py.File(archive / "data" / row.file_name) as file:
        seconds, latitude, longitude, x, y = file[row.id][:].T
    assert (np.diff(seconds) < 0).mean() > 0.4
    metres = np.transpose(project(longitude, latitude)) - project(row.llcrnrlon, row.llcrnrlat)
    np.testing.assert_array_equal(metres // 8000, np.column_stack([x, y]))


def test_a_calm_event_has_an_empty_flash_list(tmp_path):
    write_archive(tmp_path, 1, seed=0)
    row = catalog(tmp_path).query("img_type == 'lght'").iloc[0]
    with h5py.File(tmp_path / "data" / row.file_name) as file:
        assert file[row.id].shape == (0, 5)


def test_events_lie_apart_on_both_sides_of_the_official_date(archive):
    times = catalog(archive).time_utc.drop_duplicates().sort_values()
    assert (times > sevir.LAST_TRAINING_TIME).tolist() == [False, False, True]
    assert times.diff().min() > timedelta(hours=5)


@pytest.mark.slow
def test_each_year_has_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SLOT", timedelta(days=100))
    write_archive(tmp_path, 3, seed=0)
    assert set(catalog(tmp_path).file_name.str.split("/").str[1]) == {"2018", "2019"}
    assert_rows_point_at_their_events(tmp_path)


@pytest.mark.slow
def test_the_seed_decides_every_byte_even_over_an_earlier_simulation(archive, tmp_path):
    write_archive(tmp_path, 3, seed=1)
    assert set(catalog(tmp_path).id).isdisjoint(catalog(archive).id)
    assert set(digests(tmp_path).values()).isdisjoint(digests(archive).values())
    write_archive(tmp_path, 3, seed=0)
    assert digests(tmp_path) == digests(archive)


@pytest.mark.slow
def test_missing_radar_is_catalogued_and_changes_nothing_else(archive, tmp_path):
    simulate(tmp_path, num_events=3, missing_share=0.6)
    assert_rows_point_at_their_events(tmp_path)
    before, after = catalog(archive), catalog(tmp_path)
    assert after.img_type[after.pct_missing > 0].tolist() == ["vil", "vil"]
    pd.testing.assert_frame_equal(after[after.pct_missing == 0], before[after.pct_missing == 0])
    radar = Path("data", after.file_name[after.pct_missing.idxmax()])
    changed = {path for path, _ in digests(tmp_path).items() - digests(archive).items()}
    assert changed == {radar, Path("CATALOG.csv"), Path(writer.NOTE)}
    with h5py.File(archive / radar) as whole, h5py.File(tmp_path / radar) as file:
        np.testing.assert_array_equal(np.where(file["vil"][:] == 255, whole["vil"], file["vil"]), whole["vil"])


def test_radar_goes_missing_in_holes_or_whole_frames_and_never_altogether():
    outages, kinds = Outages(20, 1, seed=0), set()
    for number in range(20):
        vil = np.zeros((384, 384, 6), np.uint8)
        outages.apply(number, vil)
        shares = (vil == 255).mean(axis=(0, 1))
        assert 0 < shares.mean() < 0.7
        kinds.add(("frames" if shares.max() == 1 else "hole", "throughout" if shares.all() else "span"))
    assert kinds == {("frames", "span"), ("hole", "span"), ("hole", "throughout")}


@pytest.mark.parametrize("name", ["notes.txt", "data/vil/2019/mine.h5", "CATALOG.csv"])
@pytest.mark.slow
def test_a_simulation_that_was_added_to_or_edited_is_kept(tmp_path, name):
    write_archive(tmp_path, 1, seed=0)
    (tmp_path / name).write_text("mine")
    before = digests(tmp_path)
    with pytest.raises(UserError, match=name):
        write_archive(tmp_path, 1, seed=1)
    assert digests(tmp_path) == before


def test_a_real_archive_is_kept(tmp_path):
    (tmp_path / "CATALOG.csv").write_text("real")
    with pytest.raises(UserError, match="did not write"):
        write_archive(tmp_path, 1, seed=0)
    assert (tmp_path / "CATALOG.csv").read_text() == "real"


@pytest.mark.parametrize(
    ("num_events", "seed", "message"), [(0, 0, "--num_events is 0"), (1, -1, "--seed is -1"), (10**9, 0, "GB free")]
)
def test_impossible_requests_leave_nothing_behind(tmp_path, num_events, seed, message):
    with pytest.raises(UserError, match=message):
        simulate(tmp_path / "new" / "archive", num_events=num_events, seed=seed)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("size", [1000, 3_000_000])
def test_a_quota_that_runs_out_leaves_nothing_behind(tmp_path, size):
    with pytest.raises(UserError, match="Make room"), room_for(size):
        write_archive(tmp_path, 1, seed=0)
    assert not any(tmp_path.iterdir())
