import dataclasses
import shutil
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.encoder import open_encoder
from sevir_tf.runs.warm_start import find_warm_start
from sevir_tf.settings.training import TrainSettings
from sevir_tf.training.datasets import ArchiveDataset
from tests.archives import add_event, linked_copy
from tests.commands import TINY, sevir_tf

SMALL = {
    "width": 2,
    "crop": 32,
    "batch_size": 16,
    "lr": 0.03,
    "moco_momentum": 0.9,
    "precision": "float32",
    "xla": False,
}


def pretrain(storms, folder, method="moco", max_steps=40, **settings):
    return sevir_tf(
        "pretrain", sevir_data=storms, logdir=folder, method=method, max_steps=max_steps, **SMALL | settings
    )


@pytest.fixture(scope="module")
def moco(storms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moco")
    assert pretrain(storms, folder, checkpoint_every=35) == 0
    return folder


@pytest.fixture(scope="module")
def chosen(storms):
    return ArchiveDataset(TrainSettings.parse({"sevir_data": storms})).chosen


def assert_learns(folder):
    first, *_, last = pd.read_csv(folder / "metrics.csv").itertuples()
    assert last.loss < first.loss - 0.2
    assert last.spread > 0.5
    assert last.pair_accuracy > 2 / SMALL["batch_size"]


@pytest.mark.parametrize("method", ["simclr", "simsiam"])
@pytest.mark.slow
def test_the_loss_falls_without_a_collapse(storms, tmp_path, method):
    assert pretrain(storms, tmp_path, method) == 0
    assert_learns(tmp_path)


@pytest.mark.slow
def test_mocos_loss_falls_without_a_collapse(moco):
    assert_learns(moco)


@pytest.mark.slow
def test_a_run_that_is_resumed_on_a_grown_archive_equals_an_unbroken_one(storms, moco, tmp_path):
    shutil.copytree(moco, tmp_path, dirs_exist_ok=True)
    (tmp_path / "checkpoints/step-0000000040.npz").unlink()
    assert Checkpoints(tmp_path).latest()["step"] == 35
    grown = linked_copy(storms, tmp_path / "grown")
    add_event(grown, "A1", datetime(2018, 1, 1))
    assert pretrain(grown, tmp_path, checkpoint_every=2) == 0
    np.testing.assert_equal(Checkpoints(tmp_path).latest(), Checkpoints(moco).latest())
    assert (tmp_path / "metrics.csv").read_text() == (moco / "metrics.csv").read_text()


@pytest.mark.slow
def test_training_starts_from_exactly_the_encoders_weights(storms, moco, tmp_path):
    # So low a rate moves no float32 weight.
    settings = TINY | {"optimization": "joint", "batch_size": 2, "lr": 1e-30, "max_steps": 1}
    assert sevir_tf("train", sevir_data=storms, logdir=tmp_path, encoder=moco, **settings) == 0
    pretrained, trained = Checkpoints(moco).latest(), Checkpoints(tmp_path).latest()
    moved = shutil.copytree(moco, tmp_path / "moved")
    for path in (moved, tmp_path / "gone"):
        resumed = TrainSettings.of(tmp_path / "config.yaml", encoder=path)
        assert find_warm_start(resumed, None).record.ids("pretrain")
    Checkpoints(moved).save(41, pretrained | {"embedder/stema/beta": pretrained["embedder/stema/beta"] + 1})
    with pytest.raises(UserError, match="whose weights differ"):
        find_warm_start(TrainSettings.of(tmp_path / "config.yaml", encoder=moved), None)

    encoder = [name for name in trained if name.startswith(("generator/stem", "generator/down"))]
    weights = [name for name in encoder if not name.endswith(("mean", "variance"))]
    assert len(weights) == 30
    for name in weights:
        np.testing.assert_array_equal(trained[name], pretrained[name.replace("generator", "embedder")])


def test_an_encoder_comes_with_its_statistics_and_events(moco, chosen):
    encoder = open_encoder(moco, 2)
    stored = Checkpoints(moco).latest()
    names = [name.removeprefix("embedder/") for name in stored if name.startswith(("embedder/stem", "embedder/down"))]
    np.testing.assert_equal(encoder.state, {f"generator/{name}": stored[f"embedder/{name}"] for name in names})
    assert encoder.record.ids("pretrain") == encoder.record.splits.id.tolist() == chosen.record.ids("train")
    assert encoder.simulated


def test_an_encoder_that_has_seen_held_out_weather_is_refused(moco, chosen, tmp_path):
    def start(split, event, method):
        settings = TrainSettings.parse({"encoder": moco, "width": 2, "split": method, "logdir": tmp_path})
        return find_warm_start(settings, dataclasses.replace(chosen, held_out={split: [event]}))

    seen = chosen.train[0]
    with pytest.raises(UserError, match=f"has seen this run's validation event {seen.id}"):
        start("validation", seen, "random")
    neighbour = dataclasses.replace(seen, id="next_door", time=seen.time + timedelta(hours=3))
    with pytest.raises(UserError, match="the hours of this run's test event next_door"):
        start("test", neighbour, "date")
    assert start("test", neighbour, "random").weights


def test_an_encoder_that_does_not_fit_is_refused(moco, tmp_path):
    with pytest.raises(UserError, match="has width 2, and this run has --width 4"):
        open_encoder(moco, 4)
    shutil.copytree(moco, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("checkpoints"))
    with pytest.raises(UserError, match="has no checkpoint yet"):
        open_encoder(tmp_path, 2)
    state = Checkpoints(moco).latest()
    del state["embedder/down3b/variance"]
    Checkpoints(tmp_path).save(1, state)
    with pytest.raises(UserError, match="lacks down3b/variance"):
        open_encoder(tmp_path, 2)
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text().replace("command: pretrain", "command: train"))
    with pytest.raises(UserError, match="is a run of `train`"):
        open_encoder(tmp_path, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nepochs": 3, "warmup_epochs": 3}, "leaves nothing of --decay_epochs 3"),
        (dict.fromkeys(["resized_crop", "flip", "noise", "blur"], False) | {"max_offset": 0}, "are the same"),
        ({"max_offset": 7}, "--max_offset is '7'"),
    ],
)
def test_settings_that_cannot_work_are_refused(storms, tmp_path, capsys, settings, message):
    assert pretrain(storms, tmp_path / "run", **settings) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
