"""The NetCDF file and the pictures, from an event whose pixels the tests choose."""

import dataclasses

import numpy as np
import pytest
import xarray as xr
from PIL import Image
from pyproj import CRS, Transformer

from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.catalog import Corners
from sevir_tf.data.sevir.source import grid_of
from sevir_tf.data.vil import vil_to_kg_per_m2
from sevir_tf.reports.animation import draw_sheet, write_animation, write_sheet
from sevir_tf.reports.netcdf import write_netcdf
from sevir_tf.translator.filling import FilledEvent
from sevir_tf.translator.gaps import Gap

CORNERS = Corners(29.86291091, -100.8555301, 33.35231856, -96.83814671)
"""Of SEVIR's event S834603."""
MAGENTA, DARK_RED = (231, 0, 255), (160, 0, 0)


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
    scene = Scene("S834603", frames, times, grid_of("S834603", CORNERS), r"$\broken$")
    return FilledEvent(scene, np.zeros(vil.shape, bool), [Gap([], range(2))], vil, "run", False)


def test_decoding():
    expected = [0, 0, 4 / 90.66, 16 / 90.66, 0.775, 3.53, np.nan]
    np.testing.assert_allclose(vil_to_kg_per_m2(np.array([0, 5, 6, 18, 74, 133, 255], np.uint8)), expected, rtol=1e-3)


@pytest.mark.parametrize("left_out", [None, "crs_wkt"])
def test_netcdf_corners_are_the_catalogs(marked, tmp_path, left_out):
    write_netcdf(tmp_path / "event.nc", marked)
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
    write(tmp_path / name, marked)
    with Image.open(tmp_path / name) as picture:
        assert picture.n_frames == count
        dots = np.asarray(picture.convert("RGB"))
    first, last = (np.argwhere((dots == colour).all(-1)) for colour in (MAGENTA, DARK_RED))
    # The leftmost dot of each colour lies in the first map of VIL; the colour bar is on the right.
    down, right = first[first[:, 1].argmin()] - last[last[:, 1].argmin()]
    assert down >= 383
    assert -right == pytest.approx(down, abs=3)


def test_the_picture_outlines_a_filled_hole_and_marks_lightning(marked):
    observed, flashes = np.ones(marked.vil.shape, bool), np.zeros((2, 48, 48, 1))
    observed[:, 100:200, 50:80], flashes[0, 3, 7] = False, 2
    scene = dataclasses.replace(marked.scene, images=marked.scene.images | {"lght": flashes})
    figure = draw_sheet(dataclasses.replace(marked, scene=scene, observed=observed))
    clouds, _, result, _, bar = figure.axes
    assert clouds.lines[0].get_xydata().tolist() == [[59.5, 27.5]]
    outline = result.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose([outline.min(0), outline.max(0)], [[49.5, 99.5], [79.5, 199.5]], atol=0.5)
    assert "3.5 (133)" in [label.get_text() for label in bar.get_yticklabels()]
