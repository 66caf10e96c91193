"""The recommended model, trained briefly by the default recipe."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

import sevir_tf
from sevir_tf.data.channels import IMAGE_TYPES, PIXEL_KM, SATELLITE_TYPES, Z_SCORES
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.errors import UserError
from sevir_tf.methods import tiles
from sevir_tf.networks.compute import ComputeOptions
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.warm_start import with_model_settings
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.parallel import Share
from sevir_tf.training.datasets import open_dataset
from sevir_tf.translator import families, regime
from sevir_tf.translator.blending import prepare_outage
from sevir_tf.translator.extrapolation import extrapolate
from tests.commands import TINY
from tests.frames import rows
from tests.released import inputs

pytestmark = pytest.mark.slow

STEPS = 90
SETTINGS = TINY | {
    "width": 4,
    "n_support": 3,
    "meta_batch_size": 1,
    "lr": 5e-3,
    "max_steps": STEPS,
    "checkpoint_every": STEPS - 2,
}


@pytest.fixture(scope="module")
def model(storms, tmp_path_factory):
    return sevir_tf.train(sevir_data=storms, logdir=tmp_path_factory.mktemp("blending"), **SETTINGS)


@pytest.fixture(scope="module")
def storm(storms):
    source = SevirSource(storms)
    return source.read(max(source.events[-2:], key=lambda event: event.peak_vil), range(20, 40))


def changed(scene):
    """A copy in float32 that may be written to, with its times."""
    return {name: images.astype(np.float32) for name, images in scene.items()} | {"time": scene.times}


def csi(forecast, observed):
    return np.mean(
        [
            ((forecast >= code) & (observed >= code)).sum() / ((forecast >= code) | (observed >= code)).sum()
            for code in (16, 74)
        ]
    )


def test_it_is_the_default_and_starts_from_the_moved_radar(model, storm):
    assert (model.config.optimization, model.config.motion) == ("ridge", "lucas_kanade")
    adapted = model.adapt(storm[:4])
    assert csi(adapted.predict(storm[3:4]), storm["vil"][3:4]) > 0.9
    baseline = csi(extrapolate(storm["vil"][:4], [-15, -10, -5, 0], [5]), storm["vil"][4:5])
    assert csi(adapted.predict(storm[4:5]), storm["vil"][4:5]) > baseline - 0.02


def test_adapting_still_helps_when_the_radar_is_old(model, storm):
    late = storm[18:]
    assert csi(model.adapt(storm[:4]).predict(late), late["vil"]) > csi(model.predict(late), late["vil"])


def test_clear_air_is_zero(model, storm):
    clear = storm["vil"][4:6] == 0
    for each in (model, model.adapt(storm[:4])):
        assert np.mean(each.predict(storm[4:6])[clear] == 0) > 0.5


def test_without_times_a_frame_gets_its_own_lead_wherever_it_stands(model, storm):
    order = [6, 4, 5]
    untimed = model.adapt(dict(storm[:4])).predict(dict(storm[order]), batch_size=2)
    np.testing.assert_allclose(untimed, model.adapt(storm[:4]).predict(storm[4:7])[[2, 0, 1]], atol=0.01)


@pytest.mark.parametrize(
    ("name", "rows", "frame"), [("vil", slice(12, None), 4), ("ir107", slice(None), 4), ("ir107", slice(None), 1)]
)
def test_a_damaged_support_frame_is_no_worse_than_none(model, storm, name, rows, frame):
    support, query = changed(storm[:5]), storm[5:7]
    support[name][frame, rows] = np.nan
    without = model.adapt(storm[[each for each in range(5) if each != frame]])
    assert csi(model.adapt(support).predict(query), query["vil"]) > csi(without.predict(query), query["vil"]) - 0.005


def test_missing_lightning_is_not_taken_for_none(model, storm):
    frames = changed(storm[4:5])
    none, unknown, marked = (model.predict(frames | {"lght": 0 * frames["lght"] + each}) for each in (0, np.nan, -1))
    np.testing.assert_array_equal(unknown, marked)
    assert np.abs(unknown - none).max() > 1


def test_it_takes_any_rectangle_and_a_single_support_frame(model, storm):
    part = {name: images[:4, : images.shape[1] // 12, : images.shape[2] // 4] for name, images in storm.items()}
    prediction = model.adapt({name: images[:1] for name, images in part.items()}).predict(part)
    assert prediction.shape == (4, 32, 96, 1)
    assert np.isfinite(prediction).all()


def side_by_side(*scenes):
    return {name: np.concatenate([each[name] for each in scenes], 2) for name in IMAGE_TYPES} | {
        "time": scenes[0]["time"]
    }


def test_a_prediction_does_not_depend_on_where_tiles_fall(model, storm, monkeypatch):
    wide = side_by_side(changed(storm[:7]), changed(storm[10:17]))
    wide = {
        name: np.concatenate([each, each[:, : each.shape[1] // 4]], 1) if name in IMAGE_TYPES else each
        for name, each in wide.items()
    }
    wide["vil"][1:4, 200:300, 200:600] = np.nan
    support, query = rows(wide, slice(4)), rows(wide, [3, 6])
    whole = model.adapt(support).predict(query)
    monkeypatch.setattr(tiles, "TILE_KM", 256)
    monkeypatch.setattr(families, "_build", families._build.__wrapped__)  # So that it is traced again.
    tiled = sevir_tf.load(model.stored.path).adapt(support).predict(query)
    assert whole.std() > 20
    assert 0 < np.abs(tiled - whole).max() < 1  # Exactly 0 would mean that the same tiles were used.


def test_each_storm_of_a_wide_map_gets_its_own_motion_and_fit(model, storm):
    other = {name: images[:, ::-1, ::-1] if name in IMAGE_TYPES else images for name, images in changed(storm).items()}
    other["vil"] = np.round(0.6 * np.roll(other["vil"], 8, axis=1))
    both, frames = side_by_side(changed(storm), other, other), [5, 19]
    together = model.adapt(rows(both, slice(4))).predict(rows(both, frames))
    for scene, columns in ((changed(storm), slice(160)), (other, slice(-160, None))):
        alone = model.adapt(rows(scene, slice(4))).predict(rows(scene, frames))[:, :, columns]
        gain = np.abs(alone - model.predict(rows(scene, frames))[:, :, columns]).mean()
        assert np.abs(together[:, :, columns] - alone).mean() < gain / 4


def test_query_frames_of_another_size_are_refused(model, storm):
    with pytest.raises(UserError, match="same ground"):
        model.adapt(storm[:4]).predict(side_by_side(changed(storm[4:5]), changed(storm[4:5])))


def test_the_export_adapts_as_python_does(model, storm, tmp_path):
    served = tf.saved_model.load(sevir_tf.export(model, output=tmp_path)).signatures
    query = {name: tf.constant(storm[name][4:6], tf.float32) for name in SATELLITE_TYPES}
    np.testing.assert_allclose(served["serving_default"](**query)["vil"], model.predict(query), atol=0.05)
    for support in (dict(storm[:4]), dict(storm[3:4])):
        named = {f"support_{name}": tf.constant(images, tf.float32) for name, images in support.items()}
        expected = model.adapt(support).predict(query)
        np.testing.assert_allclose(served["adapt_and_predict"](**query, **named)["vil"], expected, atol=0.05)

    wide = side_by_side(*[changed(storm[:2])] * 3)
    strip = {name: wide[name][:, : 70 // km, : 1100 // km] for name, km in PIXEL_KM.items()}
    inputs = {f"support_{name}": each for name, each in strip.items()} | {name: strip[name] for name in SATELLITE_TYPES}
    np.testing.assert_allclose(
        served["adapt_and_predict"](**inputs)["vil"], model.adapt(strip).predict(strip), atol=0.05
    )


def test_a_run_that_starts_from_it_takes_its_recipe(model):
    settings = with_model_settings(TrainSettings.of(model=model.stored.path))
    assert settings.model_dump(exclude={"model", "width"}) == TrainSettings.of().model_dump(exclude={"model", "width"})


def test_a_resumed_run_ends_with_the_same_weights(model, storms, tmp_path):
    folder = shutil.copytree(model.stored.path, tmp_path / "run")
    max((folder / "checkpoints").glob("step-*")).unlink()
    assert Checkpoints(folder).latest()["step"] == STEPS - 2
    sevir_tf.train(sevir_data=storms, logdir=folder, **SETTINGS)
    np.testing.assert_equal(Checkpoints(folder).latest(), Checkpoints(model.stored.path).latest())


def test_stored_weights_keep_their_meaning(model):
    """A change to the motion, the fit or the clues would change every stored run. It needs a new name in the config."""
    rng = np.random.default_rng(0)
    names = sorted(name for name in model.stored.state if name.startswith("generator/"))
    fixed = model.with_state({name: rng.normal(0, 0.1, model.stored.state[name].shape) for name in names})
    frames = inputs.event(0)
    prediction = fixed.adapt(rows(frames, [0, 1, 2])).predict(rows(frames, [3, 9]))
    expected = [0, 23.41, 150.82, 114.34, 91.34, 0, 5.25, 0, 24.81, 142.18, 45.09, 117.5]
    np.testing.assert_allclose(prediction[:, 60::130, 95::150].ravel(), expected, atol=0.1)


def test_xla_takes_the_whole_gradient_as_it_must_on_a_gpu(storms):
    settings = TrainSettings.of(sevir_data=storms, **SETTINGS)
    config = ModelConfig.for_training(settings, Z_SCORES)
    compute = ComputeOptions("mixed_bfloat16", "step")
    objective, rule = regime.build_blending(config, compute), regime.build_rule(config, None)
    drawn = tf.nest.map_structure(tf.constant, next(open_dataset(settings).batches(0, Share(), 1)))
    gradient = compute.compile(lambda weights, batch: rule(objective, weights, batch).gradients)
    # Lowering finds any operation that XLA lacks, in a fraction of the time that compiling takes.
    program = gradient.experimental_get_compiler_ir(objective.weights(), prepare_outage(config, settings.crop, drawn))
    assert "convolution" in program(stage="hlo")
