"""Runs that were stored by the first release keep opening, predicting the same and resuming.

The expected predictions are the release's on one thread, as tests run. Batch norm rounds differently on several.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from tests import commands
from tests.released import inputs
from tests.released.inputs import STORED

ROOT = Path(__file__).parents[2]

SMALL = "--crop 32 --precision float32 --xla false --log_every 2"
TRAIN = f"train {SMALL} --n_support 2 --n_query 2 --lr 5e-3 --max_steps 62"
COMMANDS = {
    "recommended": f"{TRAIN} --config {ROOT}/train/recommended.yaml --width 2 --batch_size 4",
    "adversarial_maml": f"{TRAIN} --config {ROOT}/train/thesis_maml_gan.yaml --width 2 --inner_lr 1e-4",
    "official": f"{TRAIN} --config {ROOT}/train/official_mse.yaml --width 1 --batch_size 4 --inner_lr 1e-2",
    "pretraining": f"pretrain {SMALL} --width 2 --batch_size 8 --max_steps 12",
}
"""The commands that made the runs, with two more steps."""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return inputs.write_archive(tmp_path_factory.mktemp("released"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recommended", "adversarial_maml", "official"])
def test_a_model_predicts_what_it_did(name):
    actual = inputs.predictions(sevir_tf.load(STORED / name, xla="false"))
    np.testing.assert_allclose(actual, np.load(STORED / name / "expected.npy"), atol=0.01)


@pytest.mark.slow
def test_the_first_stored_model_predicts_what_it_did():
    rng = np.random.default_rng(0)
    ranges = {"ir069": (192, -7000, 0), "ir107": (192, -7000, 2000), "lght": (48, 0, 2), "vil": (384, 0, 255)}
    frames = {name: rng.integers(low, high, (1, size, size, 1)) for name, (size, low, high) in ranges.items()}
    model = sevir_tf.load(STORED / "maml", xla="false")
    actual = np.stack([each.predict(frames)[0, ::32, ::32, 0] for each in (model, model.adapt(frames))])
    np.testing.assert_allclose(actual, np.load(STORED / "maml/expected.npy"), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_its_command_takes_the_steps_that_the_release_would_have(name, archive, tmp_path):
    run = shutil.copytree(STORED / name, tmp_path / name)
    assert commands.sevir_tf(*COMMANDS[name].split(), sevir_data=archive, logdir=run) == 0
    actual, expected = (pd.read_csv(run / file) for file in ("metrics.csv", "expected_metrics.csv"))
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-3)

    # Resuming has rewritten config.yaml, and the command must still mean what it meant.
    assert commands.sevir_tf(*COMMANDS[name].split(), sevir_data=archive, logdir=run) == 0


def test_a_run_s_config_serves_as_the_recipe_that_it_was(tmp_path):
    settings = TrainSettings.of(STORED / "recommended/config.yaml", logdir=tmp_path)
    assert (settings.optimization, settings.last_radar, settings.training_frames) == ("joint", True, "first")
    assert PretrainSettings.of(STORED / "pretraining/config.yaml").logdir == STORED / "pretraining"


def test_the_official_gan_recipe_means_what_it_did_in_a_run_of_the_release():
    then, now = TrainSettings.of("official_gan", logdir=STORED / "official"), TrainSettings.of("official_gan")
    assert (then.discriminator, then.conventions, then.shuffle_buffer, then.best_by) == ("thesis", "thesis", 32, "mae")
    assert (then.loss_fn, then.lambda_l1, then.lr) == (now.loss_fn, now.lambda_l1, now.lr)


def test_a_run_in_its_default_folder_is_found_without_naming_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = shutil.copytree(STORED / "maml", tmp_path / "models/maml_mae")
    RunFolder(run).check("train", TrainSettings.of(optimization="maml"))
    assert TrainSettings.of().logdir == tmp_path / "models/ridge_mae"


def test_the_demo_leaves_an_earlier_demo_s_storms_alone(tmp_path, capsys):
    (tmp_path / "DEMO.txt").write_text("Written by `sevir-tf demo`. Everything here comes from simulated storms.\n")
    shutil.copytree(STORED / "recommended", tmp_path / "run")
    assert commands.sevir_tf("demo", logdir=tmp_path) == 2
    assert "holds another demo" in capsys.readouterr().err
    assert not (tmp_path / "storms").exists()
