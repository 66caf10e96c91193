"""Frames in every form give the answer of the plain ones."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from sevir_tf.data.channels import PIXEL_KM, SATELLITE_TYPES
from sevir_tf.errors import UserError
from sevir_tf.translator.frames import read_frames
from tests.frames import rows

TIMES = pd.date_range("2024-05-09 08:00", periods=49, freq="5min")
SUPPORT, QUERY = [0, 1, 2], [3, 4]


def labelled(frames, which):
    def label(name, images):
        y, x = ((np.arange(side) + 0.5) * PIXEL_KM[name] for side in images.shape[1:3])
        return xr.DataArray(images[which, ..., 0], {"time": TIMES[which], "y": y, "x": x})

    return {name: label(name, images) for name, images in frames.items()}


def with_latitudes_alone(array):
    latitude = 30 + array.y / 111 + array.x / 1e4
    return array.assign_coords(lat=latitude).drop_vars(["y", "x"]).isel(y=slice(None, None, -1))


FORMS = {
    "as it is": lambda array: array,
    "transposed": lambda array: array.transpose("time", "x", "y"),
    "time last": lambda array: array.transpose("y", "x", "time"),
    "north up": lambda array: array.sortby("y", ascending=False),
    "east first": lambda array: array.sortby("x", ascending=False),
    "other names": lambda array: array.rename(y="latitude", x="lon", time="valid_time").T,
    "a channel first": lambda array: array.expand_dims("band"),
    "north up, by its latitudes": with_latitudes_alone,
    "times along frames": lambda array: array.rename(time="frame").assign_coords(
        frame=range(len(array)), when=("frame", array.time.values)
    ),
}


@pytest.fixture(scope="module")
def expected(sighted, waves):
    return sighted.adapt(rows(waves, SUPPORT)).predict(rows(waves, QUERY))


@pytest.mark.parametrize("form", FORMS)
def test_labels_are_honoured(sighted, waves, expected, form):
    support, query = (
        {name: FORMS[form](array) for name, array in labelled(waves, which).items()} for which in (SUPPORT[::-1], QUERY)
    )
    result = sighted.adapt(support).predict(query)
    np.testing.assert_array_equal(result, expected)
    assert (result.dims, list(result.time)) == (("time", "y", "x", "channel"), list(TIMES[QUERY]))


def test_a_dataset_gives_a_result_on_its_radar_s_grid(sighted, waves, expected):
    arrays = labelled(waves, SUPPORT + QUERY)
    dataset = xr.Dataset({name: array.rename(y=f"y_{name}", x=f"x_{name}") for name, array in arrays.items()})
    result = sighted.adapt(dataset.isel(time=SUPPORT)).predict(dataset.isel(time=QUERY))
    xr.testing.assert_equal(result.squeeze("channel"), arrays["vil"][QUERY].copy(data=expected[..., 0]))


def test_each_image_type_may_have_its_own_order(sighted, waves, expected):
    support = labelled(waves, SUPPORT)
    support["vil"] = support["vil"][::-1]
    np.testing.assert_array_equal(sighted.adapt(support).predict(rows(waves, QUERY)), expected)


@pytest.mark.parametrize("times", [TIMES[[2, 0, 1]], [str(time) for time in TIMES[[2, 0, 1]]], [2, 0, 1]])
def test_a_time_entry_puts_plain_support_frames_in_order(sighted, waves, expected, times):
    support = rows(waves, [2, 0, 1]) | {"time": times}
    np.testing.assert_array_equal(sighted.adapt(support).predict(rows(waves, QUERY)), expected)


def test_plain_arrays_of_any_dtype_without_a_channel_work(sighted, waves):
    frames = rows(waves, QUERY)
    plain = {name: np.ma.array(images[..., 0].astype(">i2")) for name, images in frames.items()}
    np.testing.assert_array_equal(sighted.predict(plain), sighted.predict(frames))


@pytest.mark.parametrize("lightning_rows", [10, 11])
def test_sides_that_the_network_cannot_halve_are_padded_with_missing_values(sighted, waves, lightning_rows):
    small, padded = {}, rows(waves, SUPPORT)
    for name, side in {"ir069": 41, "ir107": 41, "lght": lightning_rows, "vil": 82}.items():
        small[name], padded[name][:, side:] = padded[name][:, :side].copy(), np.nan
    expected = sighted.adapt(padded).predict(padded)[:, :82]
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(sighted.adapt(small).predict(small), expected)


def test_times_with_a_zone_become_utc(waves):
    local = TIMES[QUERY].tz_localize("UTC").tz_convert("-05:00")
    assert list(read_frames(rows(waves, QUERY) | {"time": local}, SATELLITE_TYPES).times) == list(TIMES[QUERY])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frames: rows(frames, slice(0)), "support set is empty"),
        (lambda frames: frames | {"lght": frames["lght"].values[:1]}, "ir107 has 3, lght has 1"),
        (lambda frames: frames | {"lght": frames["ir107"]}, r"lght has the shape \(3, 48, 96, 1\)"),
        (lambda frames: frames | {"ir107": frames["ir107"][:, :0]}, "holds no pixel"),
        (lambda frames: {"ir069": frames["ir069"]}, "no 'ir107'"),
        (lambda frames: frames | {"vil": frames["vil"].assign_coords(time=TIMES[1:4])}, "vil has other times"),
        (lambda frames: frames | {"vil": frames["vil"].rename(y="a", x="b")}, "Name them time, y and x"),
        (lambda frames: frames | {"vil": None}, "Give an array of numbers"),
        (lambda frames: frames | {"time": TIMES[:2]}, "3 frames have 2 times"),
        (lambda frames: frames | {"time": ["soon"] * 3}, "time cannot be read"),
    ],
)
def test_wrong_arrays_are_refused(sighted, waves, change, message):
    with pytest.raises(UserError, match=message):
        sighted.adapt(change(labelled(waves, SUPPORT)))
