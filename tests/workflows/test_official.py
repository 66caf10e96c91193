import base64
import json
import marshal
import shlex
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.runs.model import open_model
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.parallel import Share
from sevir_tf.training.datasets import open_dataset
from tests import commands

pytestmark = pytest.mark.slow

SMALL = {"width": 2, "crop": 32, "max_steps": 1, "precision": "float32", "xla": False}


def edited(keras2, tmp_path, edit):
    """A copy of the model in which `edit` has changed the list of layers."""
    path = shutil.copy(keras2 / "official.h5", tmp_path / "edited.h5")
    with h5py.File(path, "r+") as file:
        model = json.loads(file.attrs["model_config"])
        edit(model["config"]["layers"])
        file.attrs["model_config"] = json.dumps(model)
    return path


def first(layers, kind):
    return next(layer for layer in layers if layer["class_name"] == kind)


def test_an_imported_model_predicts_what_keras_2_did(keras2, flat_file):
    with h5py.File(flat_file) as file:
        frames = {name: file[name][:2] for name in file}
    expected = np.load(keras2 / "expected.npy").clip(0, 254)
    assert expected.std() > 15
    np.testing.assert_allclose(sevir_tf.load(keras2 / "official.h5", xla="false").predict(frames), expected, atol=0.01)


def test_the_stored_bytecode_is_never_run(keras2, tmp_path):
    def plant(layers):
        source = f"scale = open({str(tmp_path / 'ran')!r}, 'w')"
        function = first(layers, "Lambda")["config"]["function"]
        function = function["items"] if isinstance(function, dict) else function
        function[0] = base64.b64encode(marshal.dumps(compile(source, "", "exec"))).decode()

    assert open_model(edited(keras2, tmp_path, plant)).settings.width == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda layers: first(layers, "Activation")["config"].update(activation="tanh"), "activation tanh"),
        (lambda layers: first(layers, "MaxPooling2D").update(class_name="AveragePooling2D"), "is a AveragePooling2D"),
        (lambda layers: first(layers, "BatchNormalization")["config"].update(epsilon=0.1), "epsilon 0.1"),
        (lambda layers: first(layers, "Concatenate")["inbound_nodes"][0].reverse(), "has a Conv2DTranspose"),
        (lambda layers: layers.clear(), "not laid out as a Keras 2"),
    ],
)
def test_another_architecture_is_refused_with_the_reason(keras2, tmp_path, edit, reason):
    with pytest.raises(UserError, match=reason):
        open_model(edited(keras2, tmp_path, edit))


def test_a_file_that_is_no_model_is_refused(flat_file, tmp_path):
    (tmp_path / "page.h5").write_text("<html>Not found</html>")
    for path, reason in [(flat_file, "no model_config"), (tmp_path / "page.h5", "not an HDF5 file")]:
        with pytest.raises(UserError, match=reason):
            open_model(path)


def test_an_imported_model_can_be_meta_trained_and_keeps_its_constants(keras2, storms, tmp_path):
    settings = {name: value for name, value in commands.TINY.items() if name != "width"}
    flags = {"sevir_data": storms, "logdir": tmp_path, "model": keras2 / "official.h5", "max_steps": 1, **settings}
    assert commands.sevir_tf("train", width=4, **flags) == 2
    assert commands.sevir_tf("train", lr=1e-3, **flags) == 0
    before, after = open_model(keras2 / "official.h5"), open_model(tmp_path)
    assert (after.settings.architecture, after.settings.optimization) == ("official", "maml")
    assert after.config.z_scores["lght"] == (0.05, 3.0)
    change = np.abs(after.state["generator/up1/kernel"] - before.state["generator/up1/kernel"]).max()
    assert change == pytest.approx(1e-3, rel=0.01)  # Adam's first step.


@pytest.mark.parametrize("loss", ["mse", "gan+mae"])
def test_the_official_training_commands_work(flat_file, tmp_path, loss, capsys):
    official = f"--num_train 10000  --nepochs 100  --loss_fn  {loss}  --loss_weights 1.0  --logdir {tmp_path}/logs/a"
    assert commands.sevir_tf("train", *shlex.split(official), train_data=flat_file, **SMALL) == 0
    assert np.isfinite(pd.read_csv(tmp_path / "logs/a/validation.csv").mae).all()
    assert commands.sevir_tf("evaluate", model=tmp_path / "logs/a", test_data=flat_file) == 2
    assert "was trained on" in capsys.readouterr().err


def test_the_official_testing_command_works(keras2, flat_file, tmp_path, capsys):
    official = f"--num_test 2 --model {keras2}/official.h5   --test_data {flat_file}  -output {tmp_path}/out.csv"
    assert commands.sevir_tf("evaluate", *shlex.split(official), xla=False) == 0
    (row,) = pd.read_csv(tmp_path / "out.csv").itertuples()
    with h5py.File(flat_file) as file:
        error = np.load(keras2 / "expected.npy").clip(0, 254) - file["vil"][:2]
    assert (row.system, row.mae) == ("zero_shot", pytest.approx(np.abs(error).mean(), abs=0.01))
    assert "lpips" in capsys.readouterr().err
    (tmp_path / "synrad_training.h5").symlink_to(flat_file)
    assert commands.sevir_tf("evaluate", model=keras2 / "official.h5", test_data=tmp_path / "synrad_training.h5") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--optimization maml", "needs events"),
        ("--last_radar true", "needs events"),
        ("--num_train 1", "need two"),
    ],
)
def test_what_a_flat_file_cannot_do_is_explained(flat_file, tmp_path, capsys, flags, message):
    assert commands.sevir_tf("train", *flags.split(), train_data=flat_file, logdir=tmp_path / "run") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_flat_file_trains_on_its_first_four_fifths_and_validates_on_the_rest(flat_file):
    dataset = open_dataset(TrainSettings.parse({"train_data": flat_file, "batch_size": 8}))
    with h5py.File(flat_file) as file:
        vil = file["vil"][:]
    epoch = next(dataset.batches(0, Share(), 1))["vil"]
    assert sorted(map(bytes, epoch)) == sorted(map(bytes, vil[:8]))
    np.testing.assert_array_equal(dataset.validation[0]().query["vil"], vil[8:])
