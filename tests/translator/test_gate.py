"""What a model accepts, refuses and marks as missing."""

import numpy as np
import pytest

from sevir_tf import load, vil_to_kg_per_m2
from sevir_tf.data.channels import Z_SCORES
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.errors import DivergedError, UserError
from sevir_tf.networks import ComputeOptions
from sevir_tf.runs.model import open_model
from sevir_tf.translator import gate
from sevir_tf.translator.translator import Translator
from tests.frames import rows
from tests.released.inputs import STORED

INFRARED = {
    "kelvin": lambda stored: stored / 100 + 273.15,
    "°C": lambda stored: stored / 100,
    "0.01 kelvin": lambda stored: stored + 27_315,
    "zeros": lambda stored: 0 * stored,
}


@pytest.mark.parametrize("unit", INFRARED)
@pytest.mark.parametrize("names", [["ir069"], ["ir107"], ["ir069", "ir107"]], ids="+".join)
def test_infrared_in_another_unit_is_refused_even_in_one_frame(sighted, waves, names, unit):
    frames = rows(waves, [0, 1])
    for name in names:
        frames[name][1] = INFRARED[unit](frames[name][1])
    for use in (sighted.predict, sighted.adapt):
        with pytest.raises(UserError, match=f"^{names[0]} .*{unit}.* Give it in 0.01 °C"):
            use(frames)


@pytest.mark.parametrize(
    ("name", "convert", "message"),
    [
        ("vil", vil_to_kg_per_m2, "kg/m², or scaled. Give VIL codes"),
        ("vil", lambda codes: codes / 255, "kg/m², or scaled"),
        ("vil", lambda codes: (codes - Z_SCORES["vil"][0]) / Z_SCORES["vil"][1], "or scaled"),
        ("vil", lambda codes: 1000 * vil_to_kg_per_m2(codes), "above 255"),
        ("lght", lambda flashes: (flashes - Z_SCORES["lght"][0]) / Z_SCORES["lght"][1], "number of flashes"),
    ],
)
def test_radar_and_lightning_in_another_unit_are_refused(sighted, waves, name, convert, message):
    frames = rows(waves, [0, 1])
    with pytest.raises(UserError, match=message):
        sighted.adapt(frames | {name: convert(frames[name])})


@pytest.mark.parametrize(
    ("vapour", "window", "vil"),
    [
        pytest.param((-3800, -3200), (180, 320), (0, 0), id="a cold sea, whose values look like kelvin"),
        pytest.param((-4200, -3600), (-60, 40), (0, 0), id="melting snow, whose values look like °C"),
        pytest.param((-3800, -3000), (-4500, -3500), (0, 0), id="arctic ground, colder than the vapour"),
        pytest.param((-1200, -300), (3500, 6000), (0, 5), id="a desert, with radar noise"),
        pytest.param((-9000, -8500), (-9100, -8500), (254, 254), id="one cold top"),
        pytest.param((32767, 32767), (-32768, -32768), (255, 255), id="fill values"),
    ],
)
def test_ordinary_weather_passes(vapour, window, vil):
    rng = np.random.default_rng(0)
    frames = {"ir069": rng.uniform(*vapour, (1, 16, 16, 1)), "ir107": rng.uniform(*window, (1, 16, 16, 1))}
    frames |= {"lght": np.zeros((1, 4, 4, 1)), "vil": rng.uniform(*vil, (1, 32, 32, 1)).round()}
    assert gate.wrong_unit({name: images.astype("float32") for name, images in frames.items()}) == ""


def test_swapped_channels_are_refused(sighted, waves):
    frames = rows(waves, [0, 1])
    with pytest.raises(UserError, match="swapped"):
        sighted.predict(frames | {"ir069": frames["ir107"] + 3000, "ir107": frames["ir069"]})


@pytest.mark.slow
def test_the_frames_of_simulated_storms_passes(storms):
    source = SevirSource(storms)
    for event in source.events:
        scene = source.read(event, range(0, source.frame_count, 6))
        assert gate.wrong_unit({name: images.astype("float32") for name, images in scene.items()}) == ""


def test_a_model_s_own_prediction_passes_as_radar(sighted, waves):
    frames = rows(waves, [0, 1])
    assert np.isfinite(sighted.adapt(frames | {"vil": sighted.predict(frames)}).predict(frames)).all()


@pytest.mark.parametrize("name", ["ir069", "ir107"])
def test_a_frame_without_infrared_is_missing_and_its_neighbour_is_not(sighted, waves, name):
    frames = rows(waves, [0, 1])
    expected = sighted.predict(frames)
    frames[name][0], expected[0] = -32768, np.nan
    np.testing.assert_array_equal(sighted.predict(frames), expected)


def test_each_pixel_s_latest_radar_is_used(sighted, waves):
    support, query = rows(waves, [0, 1, 2]), rows(waves, [3, 4])
    support["vil"][2, :, 6:] = 255
    mended = rows(waves, [0, 1])
    mended["vil"][1, :, :6] = support["vil"][2, :, :6]
    np.testing.assert_array_equal(sighted.adapt(support).predict(query), sighted.adapt(mended).predict(query))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recommended", "maml"])
def test_a_support_frame_without_infrared_does_no_harm(waves, name):
    model, support, query = load(STORED / name, xla="false"), rows(waves, [0, 1, 2]), rows(waves, [3, 4])
    support["ir107"][2] = np.nan
    expected = model.adapt(rows(waves, [0, 1])).predict(query)
    np.testing.assert_array_equal(model.adapt(support).predict(query), expected)


@pytest.mark.slow
def test_a_long_support_set_is_taken_in_parts_whose_gradients_are_averaged(waves):
    stored, support, query = open_model(STORED / "official"), rows(waves, slice(14)), rows(waves, [14])
    support["vil"][::2, 20:] = 255  # So that the two parts count unequally.
    in_parts, at_once = (
        Translator(stored.config.model_copy(update={"n_support": count}), stored.state, ComputeOptions())
        for count in (2, 14)
    )
    expected = at_once.adapt(support).predict(query)
    assert np.abs(expected - at_once.predict(query)).max() > 1
    np.testing.assert_allclose(in_parts.adapt(support).predict(query), expected, atol=1e-3)
    assert "(7, " in in_parts._inference._descend.pretty_printed_concrete_signatures()


@pytest.mark.parametrize("bias", [np.nan, np.inf, -1e6])
def test_a_diverged_model_is_an_error_and_not_a_clear_sky(sighted, waves, bias):
    state = sighted.stored.state | {"generator/head/bias": np.array([bias], "float32")}
    with pytest.raises(DivergedError, match="Lower --inner_lr"):
        sighted.with_state(state).predict(rows(waves, [0, 1]))
