"""The workflows as Python users call them."""

import os
import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest

import sevir_tf
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.workflows import public
from tests import commands
from tests.released import inputs


def test_every_public_name_is_offered_and_described():
    offered = [name for name in vars(public) if not name.startswith("_")]
    assert set(sevir_tf.__all__) == {*offered, "errors", "metrics", "networks", "sweep", "compare"}
    assert all(getattr(sevir_tf, name).__doc__ for name in sevir_tf.__all__)


def test_a_misspelt_keyword_is_refused_as_a_misspelt_flag_is(tmp_path):
    with pytest.raises(UserError, match="Did you mean --max_steps"):
        sevir_tf.train(config="recommended", logdir=tmp_path, maxsteps=1)


def test_an_event_is_read_by_id_with_its_times_and_places(storms):
    event = open_archive(storms).events[0]
    scene = sevir_tf.read_event(storms, event.id)
    assert (scene["vil"].shape, scene.times[24], scene.simulated) == (
        (49, 384, 384, 1),
        np.datetime64(event.time),
        True,
    )
    assert (np.diff(scene.times) == np.timedelta64(5, "m")).all()
    assert (np.diff(scene.grid.degrees()[1], axis=0) > 0).all()
    later = scene[10:12].without("vil")
    assert (list(later), later.frame_count, later.times[0]) == (["ir069", "ir107", "lght"], 2, scene.times[10])
    np.testing.assert_array_equal(later["ir107"], scene["ir107"][10:12])


@pytest.mark.slow
def test_train_returns_its_model_and_the_command_says_what_it_did(run, tmp_path, capsys):
    copy = shutil.copytree(run, tmp_path / "run")
    model = sevir_tf.train(config=copy / "config.yaml")  # Moved, and finished already.
    assert (model.stored.path, model.stored.step, list(model.stored.losses().index)) == (copy, 20, [10, 20])
    assert commands.sevir_tf("train", config=copy / "config.yaml") == 0
    said = capsys.readouterr()
    assert f"Training on the CPU, in float32, on 5 simulated events, validating on 1.\nThe run is {copy}." in said.err
    assert f"step 20, mean CSI {model.stored.validations().mean_csi[20]:.3f}" in said.out
    assert f"Next: sevir-tf evaluate --model {copy} --sevir_data " in said.out


def test_a_model_whose_run_has_moved_on_is_not_taken_for_the_new_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    checkpoints = Checkpoints(shutil.copytree(inputs.STORED / "recommended", tmp_path / "run"))
    model, best = sevir_tf.load("~/run"), checkpoints.best()
    checkpoints.save_best(61, best | {"generator/head/bias": best["generator/head/bias"] + 1}, 0.0)
    with pytest.raises(UserError, match="other weights since"):
        sevir_tf.export(model, output=tmp_path / "export")


@pytest.mark.slow
def test_a_trained_model_gives_a_network_that_keras_saves(tmp_path):
    model, (_, query) = sevir_tf.load(inputs.STORED / "maml", xla="false"), inputs.episode()
    model.network.save(tmp_path / "network.keras")
    z_scores = {name: (query[name] - shift) / scale for name, (shift, scale) in model.config.z_scores.items()}
    images = np.concatenate(
        [z_scores["ir069"], z_scores["ir107"], keras.ops.image.resize(z_scores["lght"], (192, 192))], -1
    )
    shift, scale = model.config.z_scores["vil"]
    codes = keras.saving.load_model(tmp_path / "network.keras")(images) * scale + shift
    np.testing.assert_allclose(np.clip(codes, 0, 254), model.predict(query), atol=0.01)


@pytest.mark.slow
def test_loading_starts_tensorflow_as_the_commands_do():
    script = f"""
import sevir_tf
sevir_tf.load({str(inputs.STORED / "maml")!r})
import tensorflow as tf
assert not tf.config.experimental.tensor_float_32_execution_enabled()
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"KERAS_BACKEND": "torch"}, check=True)
