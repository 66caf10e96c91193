from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from sevir_tf.data.channels import SATELLITE_TYPES, Z_SCORES
from sevir_tf.data.simulator.flow import Flow, Texture, pixel_centres
from sevir_tf.data.simulator.sensors import observe
from sevir_tf.data.simulator.storms import Storms, _system
from sevir_tf.data.vil import MAX_VIL, THRESHOLDS, kg_per_m2_to_vil
from sevir_tf.errors import UserError
from sevir_tf.settings.climate import Climate
from tests.data.simulator.block_matching import motion

SEVERE = 4
SEEDS = range(8)


@cache
def simulate(seed=SEVERE, **settings):
    rng, climate = np.random.default_rng(seed), Climate(**settings)
    storms = Storms(rng, climate)
    observed = observe(rng, storms, climate)
    seconds, x, y = observed.flashes.T
    counts = np.zeros((48, 48, 49))
    np.add.at(counts, (y, x, (seconds + 7200) // 300), 1)
    return storms, observed.images | {"lght": counts}


def frames(seed=SEVERE, **settings):
    return simulate(seed, **settings)[1]


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.slow
def test_values_are_near_the_official_statistics():
    for kind in ("ir069", "ir107", "vil"):
        values = np.array([frames(seed)[kind][..., ::8] for seed in SEEDS])
        shift, scale = Z_SCORES[kind]
        assert values.mean() == pytest.approx(shift, abs=scale / 2)
        assert values.std() == pytest.approx(scale, rel=0.25)


def test_a_severe_event_fills_every_band_from_first_frame_to_last():
    vil = frames()["vil"]
    assert vil.max() == MAX_VIL
    for frame in (0, 48):
        assert np.histogram(vil[..., frame], [*THRESHOLDS, 255])[0].min() > 100


def test_strong_echoes_lie_under_cold_tops_and_lightning():
    event = frames()
    vil = event["vil"][::2, ::2]
    assert np.median(event["ir107"][vil >= 181]) < -5500
    assert np.median(event["ir107"][vil == 0]) > -1000
    assert correlation(event["ir069"], event["ir107"]) > 0.85
    strongest = event["vil"].reshape(48, 8, 48, 8, 49).max(axis=(1, 3))
    assert event["lght"][strongest >= 160].sum() > 0.8 * event["lght"].sum()
    assert (event["lght"] == 0).mean() > 0.9


@pytest.mark.slow
def test_the_same_cloud_top_rains_differently_in_different_events():
    def rain_under_anvil(event):
        return np.median(event["vil"][::2, ::2][np.abs(event["ir107"] + 5000) < 200])

    assert np.std([rain_under_anvil(frames(seed)) for seed in SEEDS]) > 10


@pytest.mark.slow
def test_every_event_holds_rain_in_every_frame():
    for seed in SEEDS:
        assert (frames(seed)["vil"] >= 74).sum(axis=(0, 1)).min() > 500


@pytest.mark.slow
def test_clouds_outrun_echoes_whose_motion_varies_as_in_a_real_storm():
    figures = [motion(frames(seed)["vil"], frames(seed)["ir107"], frames=(8, 24, 40)) for seed in SEEDS]
    cloud_speed, echo_spread = np.nanmedian(figures, axis=0)
    assert 1.15 < cloud_speed < 1.35
    assert 0.4 < echo_spread < 0.65


def test_the_estimator_finds_neither_figure_in_a_frame_that_is_only_shifted():
    event = frames()
    vil, ir107 = (
        np.stack([np.roll(event[kind][..., 24], step * frame, axis=1) for frame in range(3)], axis=-1)
        for kind, step in (("vil", 4), ("ir107", 2))
    )
    assert motion(vil, ir107, frames=[0]) == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize("speed", [0, 1, 2])
@pytest.mark.slow
def test_the_air_moves_with_the_wind_on_average(speed):
    flow = Storms(np.random.default_rng(SEVERE), Climate(speed=speed)).flow
    wind = simulate()[0].flow.wind
    start = 2 * pixel_centres(32)  # The whole world, which wraps round.
    km = (flow.position(flow.label(start, 50), 60) - start + 384) % 768 - 384
    assert 8 <= np.hypot(*wind) * 1000 / 60 <= 25
    assert km.mean(axis=(0, 1)) == pytest.approx(10 * speed * wind, abs=0.1)


def test_textures_move_with_the_parcels_that_carry_cells():
    rng = np.random.default_rng(0)
    flow, texture = Flow(rng, np.array([0.3, 1])), Texture(rng, 384, scale_km=4, minutes=np.inf)
    start = pixel_centres(384)[100:200, 100:200]
    before, after = (texture.at(flow.label(pixel_centres(384), minute), minute) for minute in (0, 30))

    def likeness(end):
        return correlation(before[100:200, 100:200], after[end[..., 0].astype(int), end[..., 1].astype(int)])

    assert likeness(flow.position(flow.label(start, 0), 30)) > 0.9  # Rounding to pixels costs the rest.
    assert likeness(start + 30 * flow.wind) < 0.7


def test_systems_propagate_through_still_air():
    def speed(seed):
        origin, birth, _ = _system(np.random.default_rng(seed), np.zeros(2), severity=1)
        return np.hypot(*np.polyfit(birth, origin, 1)[0]) * 1000 / 60

    assert np.median([speed(seed) for seed in range(30)]) == pytest.approx(6, abs=1.5)


def test_smaller_cells_make_smaller_cores():
    def core_area(event):
        labels, _ = ndimage.label(event["vil"][..., 10] >= 181)
        return np.median(np.bincount(labels.ravel())[1:])

    assert core_area(frames(cell_size=0.5)) < core_area(frames()) / 2


@pytest.mark.slow
def test_cores_last_as_long_as_the_lifetime_says():
    def surviving_half_an_hour(event):
        core = event["vil"] >= 181
        return (core[..., :-6] & core[..., 6:]).sum() / core[..., :-6].sum()

    assert surviving_half_an_hour(frames(speed=0, lifetime=0.3)) < surviving_half_an_hour(frames(speed=0)) / 2


@pytest.mark.slow
def test_the_hidden_share_changes_only_the_radar():
    plain, hidden = frames(hidden_share=0), frames(hidden_share=1)
    for kind in SATELLITE_TYPES:
        np.testing.assert_array_equal(plain[kind], hidden[kind])
    cloudy = plain["ir107"] < -4000
    explained = [correlation(event["ir107"][cloudy], event["vil"][::2, ::2][cloudy]) ** 2 for event in (plain, hidden)]
    assert explained[0] > explained[1] + 0.05


def test_vil_codes_invert_the_published_decoding():
    codes = np.arange(6, 255)
    kg_per_m2 = np.where(codes <= 18, (codes - 2) / 90.66, np.exp((codes - 83.9) / 38.9))
    np.testing.assert_array_equal(kg_per_m2_to_vil(kg_per_m2), codes)
    np.testing.assert_array_equal(kg_per_m2_to_vil(np.array([0, 0.03, 1000])), [0, 0, 254])


@pytest.mark.parametrize(
    ("name", "value"), [("speed", -1), ("speed", np.nan), ("cell_size", 0), ("lifetime", np.inf), ("hidden_share", 1.1)]
)
def test_an_impossible_climate_is_refused(name, value):
    with pytest.raises(UserError, match=f"{name} is {value}"):
        Climate.parse({name: value})
