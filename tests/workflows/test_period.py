"""`predict` on NOAA's files and on xarray data, for a period."""

import gzip
from datetime import datetime

import numpy as np
import pytest
import rasterio
import xarray as xr
from PIL import Image

from sevir_tf import load, predict, vil_to_kg_per_m2
from sevir_tf.data.noaa.feed import Feed
from sevir_tf.data.noaa.mrms import PRODUCTS
from sevir_tf.data.noaa.regions import region_grid
from sevir_tf.data.scene import join
from sevir_tf.data.simulator.noaa import RADAR_AGE, grib_message
from sevir_tf.errors import UserError
from sevir_tf.settings.feeds import FeedSettings
from tests.commands import sevir_tf
from tests.workflows.feeds import REGION, copy_steps, files_of, flags_for, step, words_for

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(noaa_files, tmp_path):
    """Steps 0 to 5, of which 3 and 4 have no radar."""
    copy_steps(noaa_files, tmp_path, range(6), without=[("mrms", 3), ("mrms", 4)])
    return tmp_path


def test_an_outage_at_the_start_is_filled_from_the_radar_before_it(folder, monkeypatch):
    flags, steps_read, read = flags_for(folder, 3, 5), [], Feed.read
    with monkeypatch.context() as patch:
        patch.setattr(Feed, "read", lambda feed, found: steps_read.append(found.time) or read(feed, found))
        assert predict(**flags, output=folder / "map.nc") == [folder / "map.nc"]
    assert steps_read == [step(number) for number in (2, 1, 3, 4, 5)]

    feed = Feed(FeedSettings(goes=flags["goes"], mrms=flags["mrms"]), region_grid(*REGION))
    readings = [feed.read(feed.find(step(number))) for number in range(1, 6)]
    scene, data = join([each.scene for each in readings]), xr.load_dataset(folder / "map.nc")
    expected = load(flags["model"], xla="false").adapt(scene[:2]).predict(scene[2:4], batch_size=1)
    assert expected.any()
    np.testing.assert_array_equal(data.vil[:2], vil_to_kg_per_m2(expected[..., 0]))
    np.testing.assert_array_equal(data.vil[2], readings[-1].vil_kg_per_m2)
    assert data.source.mean(["y", "x"]).values.tolist() == [2, 2, 1]
    assert data.minutes_since_radar.values.tolist() == [5, 10, 0]
    assert data.time.values.astype("datetime64[s]").tolist() == [step(3), step(4), step(5)]
    assert set(data.inputs[2].item().split()) == {path.name for path in files_of(folder, 5)}
    assert data.inputs_lacking.values.tolist() == ["vil", "vil", ""]
    assert data.inputs_observed_until.values.tolist() == [5, 5, 5]
    assert data.title.startswith("Simulated map from GOES and MRMS")


def test_the_radar_around_a_hole_keeps_its_own_values(folder):
    cells, (path,) = np.full((200, 200), -1.0), files_of(folder, 2, "mrms")
    cells[99:102, 99:102], cells[80:95, 80:120] = 53.1, -3
    path.write_bytes(gzip.compress(grib_message(cells, 39, -99, step(2) - RADAR_AGE, PRODUCTS["VIL"])))
    data = predict(**flags_for(folder, 2, 2)).to_xarray().isel(time=0)
    core = data.isel(data.vil.where(data.source == 1).argmax(...))
    assert (core.vil, core.lat, core.lon) == pytest.approx((53.1, 38, -98), abs=0.02)
    hole = data.where(data.source == 2, drop=True)
    assert (hole.lat.min(), hole.lat.max()) == pytest.approx((38.05, 38.2), abs=0.015)
    assert data.vil.notnull().all()
    assert hole.radar_age.max() == 5


def test_without_radar_it_works_from_the_satellite_alone_as_on_xarray_data(folder):
    flags = flags_for(folder, 1, 1) | {"mrms": None}
    from_files = predict(**flags).to_xarray()
    assert (from_files.source == 2).all()
    assert from_files.minutes_since_radar.isnull().all()
    assert from_files.inputs_lacking == ""
    hidden = predict(**flags_for(folder, 1, 1), mode="zero_shot").to_xarray()
    xr.testing.assert_equal(hidden.vil, from_files.vil)
    assert hidden.vil_observed.notnull().all()

    goes = [xr.load_dataset(path, engine="h5netcdf") for path in files_of(folder, 1, "goes")]
    opened = predict(**flags | {"goes": goes}).to_xarray()
    xr.testing.assert_equal(opened.vil, from_files.vil)
    assert opened.inputs_arrived_after.isnull().all()
    places = {"latitude": np.linspace(37, 39, 201), "longitude": np.linspace(-99, -97, 201)}
    radar = xr.DataArray(np.full((201, 201), 2.5), places).assign_coords(time=np.datetime64(step(1)))
    assert (predict(**flags | {"goes": goes, "mrms": radar}).to_xarray().vil == 2.5).all()
    with pytest.raises(UserError, match="give both goes and mrms as such"):
        predict(**flags | {"mrms": radar})


def test_hiding_the_radar_from_the_start_on_is_like_an_outage(noaa_files, folder):
    hidden = predict(**flags_for(noaa_files, 3, 4), mode="after_support").to_xarray()
    xr.testing.assert_equal(hidden.vil, predict(**flags_for(folder, 3, 4)).to_xarray().vil)


def test_the_command_writes_a_geotiff_and_an_animation_and_missing_infrared_is_no_all_clear(folder):
    for path in files_of(folder, 4, "C13"):
        path.unlink()
    for name in ("map.tif", "map.gif"):
        assert sevir_tf("predict", *words_for(flags_for(folder, 3, 4)), output=folder / name) == 0
    with rasterio.open(folder / "map.tif") as raster, Image.open(folder / "map.gif") as animation:
        assert np.isnan(raster.read([1, 2])).mean(axis=(1, 2)).tolist() == [0, 1]
        assert raster.tags(2)["inputs_lacking"] == "ir107 vil"
        assert animation.n_frames == 2


def test_a_damaged_file_is_named_and_leaves_no_output(folder, capsys):
    (path,) = files_of(folder, 4, "C09")
    path.write_bytes(path.read_bytes()[:5000])
    assert sevir_tf("predict", *words_for(flags_for(folder, 3, 4)), output=folder / "out/map.nc") == 2
    assert f"Cannot read {path}" in capsys.readouterr().err
    assert not list(folder.glob("out/*"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"region": ()}, "--goes needs --region"),
        ({"end": None}, "--goes needs --start and --end"),
        ({"goes": None}, "Give either --sevir_data"),
        ({"event": "S1"}, "--event works only with --sevir_data"),
        ({"patience": 5}, "--patience works only with --follow"),
        ({"follow": True, "output": "map.gif"}, "a file for each step"),
        ({"mode": "after_support", "mrms": None}, "Give --mrms"),
        ({"output": "map.jpg"}, "of no format"),
        ({"start": datetime(2020, 1, 1), "end": datetime(2020, 1, 1)}, "no scan with both bands"),
        ({"radar_product": "LVL3_HighResVIL"}, "is another product"),
        ({"region": (20, -130, 55, -60), "end": datetime(2020, 1, 1)}, "Give output"),
    ],
)
def test_mistakes(noaa_files, change, message):
    with pytest.raises(UserError, match=message):
        predict(**flags_for(noaa_files, 1, 2) | change)
