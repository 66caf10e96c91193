import os
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from sevir_tf import load
from sevir_tf import predict as predict_event
from sevir_tf.data.sevir.archive import find_event, open_archive
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.vil import vil_to_kg_per_m2
from tests.commands import sevir_tf

OBSERVED, SUPPORT, PREDICTED, MISSING = range(4)


@pytest.fixture(scope="module")
def event(storms):
    return max(open_archive(storms).events, key=lambda event: event.time)


@pytest.fixture(scope="module")
def frames(storms, event):
    return EventReader(storms / "data").read(event, range(49))


@pytest.fixture(scope="module")
def model(run):
    return load(run, xla="false")


@pytest.fixture
def table(storms, event):
    return pd.read_csv(storms / "CATALOG.csv").query("id == @event.id")


@pytest.fixture
def predict(storms, run, event, tmp_path):
    def predict(table, **flags):
        table.to_csv(tmp_path / "catalog.csv", index=False)
        usual = {"model": run, "sevir_data": storms, "event": event.id, "output": tmp_path / "event.nc", "xla": False}
        return sevir_tf("predict", sevir_catalog=tmp_path / "catalog.csv", **usual | flags)

    return predict


def part(frames, start, stop):
    return {name: images[start:stop] for name, images in frames.items()}


def assert_holds(vil, codes):
    np.testing.assert_allclose(vil, vil_to_kg_per_m2(codes[..., 0]), rtol=1e-4)


@pytest.mark.slow
def test_on_request_a_complete_event_is_predicted_after_its_first_frames(
    predict, table, frames, model, event, tmp_path
):
    assert predict(table.assign(proj="#NAME?"), mode="after_support") == 0
    data = xr.load_dataset(tmp_path / "event.nc")
    assert data.frame_role.values.tolist() == [SUPPORT] * 2 + [PREDICTED] * 47
    assert data.frame_role.flag_meanings == "observed support predicted missing partly_observed"
    assert_holds(data.vil[:2], frames["vil"][:2])
    assert_holds(data.vil[2:12], model.adapt(part(frames, 0, 2)).predict(part(frames, 2, 12)))
    assert_holds(data.vil_observed, frames["vil"])
    assert data.time[24] == np.datetime64(event.time)
    assert "Simulated event" in data.title
    row = table.iloc[0]
    corners = [data.lat[0, 0], data.lon[0, 0], data.lat[-1, -1], data.lon[-1, -1]]
    np.testing.assert_allclose(corners, [row.llcrnrlat, row.llcrnrlon, row.urcrnrlat, row.urcrnrlon], atol=0.009)


def test_by_default_a_complete_event_keeps_all_its_radar(predict, table, frames, tmp_path, capsys):
    assert predict(table) == 0
    assert "No radar is missing" in capsys.readouterr().out
    data = xr.load_dataset(tmp_path / "event.nc")
    np.testing.assert_array_equal(data.vil, vil_to_kg_per_m2(frames["vil"][..., 0]))
    assert (data.source.flag_meanings, data.source.flag_values.tolist()) == ("nothing radar model", [0, 1, 2])
    assert (data.source == 1).all()
    assert (data.radar_age == 0).all()


def test_an_outage_is_filled_from_the_frames_before_it(predict, table, frames, model, storms, event, tmp_path):
    radar = frames["vil"].copy()
    radar[:1] = radar[20:25] = 255
    shutil.copytree(storms / "data", tmp_path / "data", copy_function=os.symlink)
    with h5py.File(tmp_path / "data/outage.h5", "w") as file:
        file["id"], file["vil"] = np.array([event.id], "S"), radar.transpose(3, 1, 2, 0)
    table.loc[table.img_type == "vil", ["file_name", "file_index", "pct_missing"]] = "outage.h5", 0, 6 / 49
    assert predict(table, sevir_data=tmp_path) == 0
    data = xr.load_dataset(tmp_path / "event.nc")
    roles = [PREDICTED] + [OBSERVED] * 17 + [SUPPORT] * 2 + [PREDICTED] * 5 + [OBSERVED] * 24
    assert data.frame_role.values.tolist() == roles
    np.testing.assert_array_equal(data.minutes_since_radar[[0, 19, 20, 24, 25]], [np.nan, 0, 5, 25, 0])
    assert_holds(data.vil[:1], model.predict(part(frames, 0, 1)))
    assert_holds(data.vil[20:25], model.adapt(part(frames, 18, 20)).predict(part(frames, 20, 25)))
    assert_holds(data.vil[25:], radar[25:])
    assert data.vil_observed[20:25].isnull().all()


@pytest.mark.slow
def test_a_frame_without_infrared_is_marked_as_missing(table, frames, model, storms, event, tmp_path):
    clouds = frames["ir107"].copy()
    clouds[30], clouds[31, :96] = -32768, -32768
    shutil.copytree(storms / "data", tmp_path / "data", copy_function=os.symlink)
    with h5py.File(tmp_path / "data/dropout.h5", "w") as file:
        file["id"], file["ir107"] = np.array([event.id], "S"), clouds.transpose(3, 1, 2, 0)
    table.loc[table.img_type == "ir107", ["file_name", "file_index"]] = "dropout.h5", 0
    table.to_csv(tmp_path / "CATALOG.csv", index=False)
    prediction = predict_event(model, sevir_data=tmp_path, event=event.id, mode="after_support", xla=False)
    data = prediction.to_xarray()
    assert data.frame_role[29:32].values.tolist() == [PREDICTED, MISSING, PREDICTED]
    assert data.vil[29:32].isnull().mean(["y", "x"]).values.tolist() == [0, 1, 0.5]
    assert "frames 30 to 31" in prediction._repr_html_()


def test_an_event_without_radar_is_predicted_zero_shot(predict, table, frames, model, tmp_path):
    assert predict(table.query("img_type != 'vil'")) == 0
    data = xr.load_dataset(tmp_path / "event.nc")
    assert (data.frame_role == PREDICTED).all()
    assert "vil_observed" not in data
    assert_holds(data.vil[:10], model.predict(part(frames, 0, 10)))


def test_a_whole_set_is_predicted_with_the_events_that_lack_radar(storms, run, event, tmp_path, caplog):
    catalog = pd.read_csv(storms / "CATALOG.csv")
    catalog.loc[(catalog.id == event.id) & (catalog.img_type == "vil"), "pct_missing"] = 0.2
    twice = catalog[(catalog.id == event.id)].assign(id="S1")
    pd.concat([catalog, twice, twice[twice.img_type == "vil"]]).to_csv(tmp_path / "catalog.csv", index=False)
    flags = {"sevir_data": storms, "sevir_catalog": tmp_path / "catalog.csv", "output": tmp_path / "maps/storm.nc"}
    ids = sorted(set(catalog.id[catalog.time_utc > "2019-06-01"]))
    assert predict_event(run, subset="test", **flags) == [tmp_path / f"maps/storm_{each}.nc" for each in ids]
    assert "listed twice: 1\n    S1 (vil)" in caplog.text
    assert [xr.open_dataset(path).event_id for path in sorted(tmp_path.glob("maps/*"))] == ids
    assert sevir_tf("predict", "--event", ids[0], "S0", model=run, **flags | {"output": tmp_path / "no/storm.nc"}) == 2
    assert not (tmp_path / "no").exists()


def test_an_absent_radar_file_and_a_spreadsheets_corners(storms, table, event, tmp_path):
    table.loc[table.img_type == "vil", "file_name"] = "absent.h5"
    table.to_csv(tmp_path / "catalog.csv", sep=";", decimal=",")
    found = find_event(storms, tmp_path / "catalog.csv", event.id)
    assert list(found.event.entries) == ["ir069", "ir107", "lght"]
    expected = table.iloc[0].reindex(found.corners._fields).tolist()  # Only `ingest` writes the projection's centre.
    assert found.corners == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda table: table, {"event": "S0"}, "There is no event 'S0'"),
        (lambda table: table, {"output": "event.jpg"}, "End it in .nc, .tif, .png or .gif"),
        (lambda table: table, {"follow": True}, "--follow works only with --goes"),
        (lambda table: table, {"n_support": 49}, "--n_support is 49"),
        (lambda table: table.query("img_type != 'lght'"), {}, "needs its lght"),
        (lambda table: pd.concat([table, table[:1]]), {}, "in lines 2 and 6"),
        (lambda table: table.drop(columns="llcrnrlat"), {}, "llcrnrlat nan"),
        (lambda table: table.assign(urcrnrlat=table.urcrnrlat + 0.02), {}, "not those of a 384 km square"),
    ],
)
def test_mistakes(predict, table, tmp_path, capsys, change, flags, message):
    assert predict(change(table), **flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "event.nc").exists()
