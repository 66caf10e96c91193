"""The recommended model, trained briefly by the default recipe."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

import sevir_tf
from sevir_tf.data.channels import SATELLITE_TYPES
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.translator.extrapolation import extrapolate
from tests.commands import TINY

pytestmark = pytest.mark.slow

STEPS = 90
SETTINGS = TINY | {"n_support": 3, "meta_batch_size": 1, "lr": 5e-3, "max_steps": STEPS, "checkpoint_every": STEPS - 2}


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


def test_it_takes_any_rectangle_and_a_single_support_frame(model, storm):
    part = {name: images[:4, : images.shape[1] // 12, : images.shape[2] // 4] for name, images in storm.items()}
    prediction = model.adapt({name: images[:1] for name, images in part.items()}).predict(part)
    assert prediction.shape == (4, 32, 96, 1)
    assert np.isfinite(prediction).all()


def test_the_export_adapts_as_python_does(model, storm, tmp_path):
    served = tf.saved_model.load(sevir_tf.export(model, output=tmp_path)).signatures
    query = {name: tf.constant(storm[name][4:6], tf.float32) for name in SATELLITE_TYPES}
    np.testing.assert_allclose(served["serving_default"](**query)["vil"], model.predict(query), atol=0.05)
    for support in (dict(storm[:4]), dict(storm[3:4])):
        named = {f"support_{name}": tf.constant(images, tf.float32) for name, images in support.items()}
        expected = model.adapt(support).predict(query)
        np.testing.assert_allclose(served["adapt_and_predict"](**query, **named)["vil"], expected, atol=0.05)


def test_a_resumed_run_ends_with_the_same_weights(model, storms, tmp_path):
    folder = shutil.copytree(model.stored.path, tmp_path / "run")
    max((folder / "checkpoints").glob("step-*")).unlink()
    assert Checkpoints(folder).latest()["step"] == STEPS - 2
    sevir_tf.train(sevir_data=storms, logdir=folder, **SETTINGS)
    np.testing.assert_equal(Checkpoints(folder).latest(), Checkpoints(model.stored.path).latest())
