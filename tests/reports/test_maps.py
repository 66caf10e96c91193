"""The NetCDF file, the GeoTIFF and the pictures, from an event whose pixels the tests choose."""

import dataclasses
import weakref

import numpy as np
import pytest
import rasterio
import xarray as xr
from PIL import Image
from pyproj import CRS, Proj, Transformer

from sevir_tf.data.grid import Grid
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.catalog import Corners
from sevir_tf.data.sevir.source import grid_of
from sevir_tf.data.vil import vil_to_kg_per_m2
from sevir_tf.reports.animation import draw_sheet, write_animation, write_sheet
from sevir_tf.reports.borders import borders
from sevir_tf.reports.netcdf import as_dataset, write_netcdf
from sevir_tf.reports.prediction import save
from sevir_tf.system.outputs import WriteError
from sevir_tf.translator.filled import FilledFrame, Heading, Inputs
from tests.disks import room_for

CORNERS = Corners(29.86291091, -100.8555301, 33.35231856, -96.83814671)
"""Of SEVIR's event S834603."""
MAGENTA, DARK_RED = (231, 0, 255), (160, 0, 0)
HEADING = Heading(r"event $\broken$", "SEVIR", "run", False, 2, False, "S834603")


@pytest.fixture(scope="module")
def marked():
    """Two predicted frames, with one pixel marked at row 0, column 0, and a weaker one at the opposite corner."""
    vil = np.zeros((2, 384, 384, 1), np.float32)
    vil[:, 0, 0], vil[:, -1, -1] = 254, 200
    frames = {
        "ir107": np.zeros((2, 192, 192, 1), np.int16),
        "vil": np.full(vil.shape, 255, np.uint8),
        "lght": np.zeros((2, 48, 48, 1)),
    }
    times = np.array(["2019-05-12T16:30", "2019-05-12T16:35"], "datetime64[s]")
    scene = Scene("S834603", frames, times, grid_of("S834603", CORNERS))
    observed, age = np.zeros((384, 384), bool), np.full((384, 384), np.nan, np.float32)
    return [FilledFrame(scene[[frame]], observed, vil[frame, ..., 0], age, ()) for frame in range(2)]


def test_decoding():
    expected = [0, 0, 4 / 90.66, 16 / 90.66, 0.775, 3.53, np.nan]
    np.testing.assert_allclose(vil_to_kg_per_m2(np.array([0, 5, 6, 18, 74, 133, 255], np.uint8)), expected, rtol=1e-3)


@pytest.mark.parametrize("left_out", [None, "crs_wkt"])
def test_netcdf_corners_are_the_catalogs(marked, tmp_path, left_out):
    write_netcdf(tmp_path / "event.nc", HEADING, marked)
    data = xr.load_dataset(tmp_path / "event.nc", decode_coords="all")
    crs = CRS.from_cf({name: value for name, value in data.vil.crs.attrs.items() if name != left_out})
    to_degrees = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform
    x, y = data.x.values, data.y.values
    assert to_degrees(x[0] - 500, y[0] - 500) == pytest.approx((CORNERS.llcrnrlon, CORNERS.llcrnrlat), abs=1e-6)
    assert to_degrees(x[-1] + 500, y[-1] + 500) == pytest.approx((CORNERS.urcrnrlon, CORNERS.urcrnrlat), abs=1e-6)
    np.testing.assert_allclose(to_degrees(*np.meshgrid(x, y)), [data.lon, data.lat], atol=1e-6)
    peak = data.vil[0].isel(data.vil[0].argmax(...))
    assert (peak.lat.item(), peak.lon.item()) == pytest.approx(CORNERS[:2], abs=0.009)
    assert (data.vil.dims, data.vil.units) == (("time", "y", "x"), "kg m-2")
    assert list(data.time.values) == [np.datetime64("2019-05-12T16:30"), np.datetime64("2019-05-12T16:35")]


@pytest.mark.parametrize(("write", "name", "count"), [(write_sheet, "a.png", 1), (write_animation, "a.gif", 2)])
def test_row_0_column_0_is_drawn_in_the_south_west(marked, tmp_path, write, name, count):
    write(tmp_path / name, HEADING, marked)
    with Image.open(tmp_path / name) as picture:
        assert picture.n_frames == count
        dots = np.asarray(picture.convert("RGB"))
    first, last = (np.argwhere((dots == colour).all(-1)) for colour in (MAGENTA, DARK_RED))
    # The leftmost dot of each colour lies in the first map of VIL; the colour bar is on the right.
    down, right = first[first[:, 1].argmin()] - last[last[:, 1].argmin()]
    assert down >= 383
    assert -right == pytest.approx(down, abs=3)


def test_the_picture_outlines_a_filled_hole_and_marks_lightning(marked):
    observed, flashes = np.ones((384, 384), bool), np.zeros((1, 48, 48, 1))
    observed[100:200, 50:80], flashes[0, 3, 7] = False, 2
    scene = dataclasses.replace(marked[0].scene, images=marked[0].scene.images | {"lght": flashes})
    figure = draw_sheet(HEADING, [dataclasses.replace(frame, scene=scene, observed=observed) for frame in marked])
    clouds, _, result, _, bar = figure.axes
    assert clouds.lines[0].get_xydata().tolist() == [[59.5, 27.5]]
    outline = result.collections[-1].get_paths()[0].vertices
    np.testing.assert_allclose([outline.min(0), outline.max(0)], [[49.5, 99.5], [79.5, 199.5]], atol=0.5)
    assert "3.5 (133)" in [label.get_text() for label in bar.get_yticklabels()]


def test_the_netcdf_file_is_the_dataset_with_each_frames_inputs(marked, tmp_path):
    inputs = [Inputs((), ("ir069", "vil"), np.nan, np.nan), Inputs(("a.nc", "b.grib2.gz"), (), 5.0, 5.5)]
    frames = [dataclasses.replace(frame, inputs=each) for frame, each in zip(marked, inputs, strict=True)]
    write_netcdf(tmp_path / "map.nc", HEADING, iter(frames))
    data = xr.load_dataset(tmp_path / "map.nc")
    xr.testing.assert_identical(data, as_dataset(HEADING, frames))
    assert data.inputs.values.tolist() == ["", "a.nc b.grib2.gz"]
    assert data.inputs_lacking.values.tolist() == ["ir069 vil", ""]
    np.testing.assert_array_equal(data.inputs_arrived_after, [np.nan, 5.5])


def test_the_geotiff_has_the_catalogs_corners_and_a_band_for_each_frame(marked, tmp_path):
    later = dataclasses.replace(marked[1], vil=np.where(marked[1].vil > 200, np.nan, marked[1].vil))
    save(tmp_path / "map.tif", HEADING, [marked[0], later])
    with rasterio.open(tmp_path / "map.tif") as raster:
        crs, (west, south, east, north) = CRS(raster.crs), raster.bounds
        to_degrees = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform
        assert to_degrees(west, south) == pytest.approx((CORNERS.llcrnrlon, CORNERS.llcrnrlat), abs=1e-6)
        assert to_degrees(east, north) == pytest.approx((CORNERS.urcrnrlon, CORNERS.urcrnrlat), abs=1e-6)
        south_west, north_east = raster.sample([(west + 500, south + 500), (east - 500, north - 500)])
        np.testing.assert_array_equal(south_west, [vil_to_kg_per_m2(254), np.nan, 2, 0])
        assert north_east[0] == vil_to_kg_per_m2(200)
        assert raster.descriptions[1:3] == ("vil 2019-05-12 16:35 UTC", "source 2019-05-12 16:30 UTC")
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]


@pytest.mark.parametrize("name", ["map.nc", "map.tif", "map.png", "map.gif"])
def test_a_writer_holds_no_earlier_frames(marked, tmp_path, name):
    alive, most = weakref.WeakSet(), []

    def frames():
        for _ in range(5):
            alive.add(frame := dataclasses.replace(marked[0]))
            most.append(len(alive))
            yield frame

    save(tmp_path / name, dataclasses.replace(HEADING, frame_count=5), frames())
    assert max(most) == 2


@pytest.mark.parametrize("name", ["map.nc", "map.tif"])
def test_a_disk_that_fills_at_any_point_is_reported_and_leaves_nothing(marked, tmp_path, name):
    save(tmp_path / name, HEADING, marked)
    size = (tmp_path / name).stat().st_size
    (tmp_path / name).unlink()
    for room in (0, 300, size // 2, size - 5_000, size - 1):
        with room_for(room), pytest.raises(WriteError, match="File too large"):
            save(tmp_path / name, HEADING, marked)
        assert not list(tmp_path.iterdir())


def test_a_large_map_keeps_a_core_of_one_pixel_in_its_picture(marked, tmp_path):
    vil, metres = np.zeros((1200, 2800), np.float32), 1000.0 * np.arange(2800)
    vil[601, 1402] = 200
    sides = {"ir107": (600, 1400), "lght": (150, 350), "vil": vil.shape}
    grid = Grid(metres - 1.4e6, metres[:1200] - 6e5, marked[0].grid.projection)
    scene = Scene("", {name: np.zeros((1, *side, 1)) for name, side in sides.items()}, marked[0].scene.times, grid)
    frame = FilledFrame(scene, np.zeros(vil.shape, bool), vil, vil, ())
    _, result, _ = draw_sheet(dataclasses.replace(HEADING, frame_count=1), [frame]).axes
    image = result.images[0].get_array()
    assert np.argwhere(image).tolist() == [[601 // 4, 1402 // 4]]
    result.figure.draw_without_rendering()
    assert result.images[0].get_window_extent().width >= image.shape[1]


@pytest.mark.parametrize(
    ("place", "near"),
    [((-109.045, 36.999), True), ((-94.79, 29.29), True), ((-106.49, 31.75), True), ((-98.5, 38.5), False)],
    ids=["Four Corners", "Galveston", "El Paso", "the middle of Kansas"],
)
def test_borders_and_coasts_lie_where_they_should(marked, place, near):
    projection = marked[0].grid.projection
    x, y = (centre + 1000.0 * np.arange(-200, 201) for centre in Proj(projection)(*place))
    points = np.concatenate(borders(Grid(x, y, projection)))
    assert (np.hypot(*(points - 200).T).min() < 8) == near
