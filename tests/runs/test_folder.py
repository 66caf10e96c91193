import shutil

import filelock
import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.logs import StepLog
from sevir_tf.runs.model import open_model
from sevir_tf.runs.record import Record
from sevir_tf.settings.training import TrainSettings
from tests import commands
from tests.disks import room_for


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


def resume(folder, **flags):
    return commands.sevir_tf("train", config=folder / "config.yaml", logdir=folder, **flags)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_run_learns_and_holds_its_splits_logs_and_pictures(run):
    losses = pd.read_csv(run / "metrics.csv", index_col="step").loss
    assert losses[20] < losses[10]
    assert pd.read_csv(run / "splits.csv").split.value_counts().to_dict() == {"train": 5, "test": 2, "validation": 1}
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    assert "simulated/train/loss" in board.PluginTagToContent("scalars")
    assert list(board.PluginTagToContent("images")) == ["simulated/validation/satellite, prediction, truth"]


def test_ids_stay_text_in_the_splits_and_are_read_back_as_they_were(tmp_path):
    splits = pd.DataFrame({"id": ["=1+1", "'=1+1", "'S1"], "time_utc": pd.Timestamp("2019-01-01"), "split": "train"})
    folder = RunFolder(tmp_path)
    with folder.claim("train", TrainSettings.parse({"logdir": tmp_path}), Record(splits), simulated=True, last_step=3):
        assert pd.read_csv(tmp_path / "splits.csv").id.tolist() == ["'=1+1", "''=1+1", "'S1"]
        assert folder.splits().id.tolist() == splits.id.tolist()


@pytest.mark.parametrize(("flag", "value"), [("lr", 0.5), ("seed", 1), ("validate_every", 3), ("max_steps", 19)])
@pytest.mark.slow
def test_another_setting_is_refused_by_name(copy, capsys, flag, value):
    before = contents(copy)
    assert resume(copy, **{flag: value}) == 2
    assert f"--{flag} was" in capsys.readouterr().err
    assert contents(copy) == before


@pytest.mark.parametrize("name", ["notes.txt", "config.yaml"])
def test_a_folder_that_is_not_a_run_is_left_alone(storms, tmp_path, name):
    (tmp_path / name).write_text("lr: 0.1")
    assert commands.sevir_tf("train", sevir_data=storms, logdir=tmp_path) == 2
    assert contents(tmp_path) == {tmp_path / name: b"lr: 0.1"}


@pytest.mark.slow
def test_two_jobs_cannot_write_one_folder(copy, capsys):
    with filelock.FileLock(copy / ".lock"):
        before = contents(copy)
        assert resume(copy, max_steps=30) == 2
        assert contents(copy) == before
    assert "Another job" in capsys.readouterr().err


@pytest.mark.slow
def test_a_newer_format_is_refused_by_name(copy):
    config = copy / "config.yaml"
    config.write_text(config.read_text().replace("format_version: 2", "format_version: 3"))
    with pytest.raises(UserError, match="format_version 3"):
        open_model(copy)


@pytest.mark.slow
def test_a_run_never_restarts_from_nothing(copy, capsys):
    for path in (copy / "checkpoints").glob("step-*"):
        path.write_bytes(b"")
    assert resume(copy, max_steps=30) == 2
    assert "No checkpoint" in capsys.readouterr().err
    assert open_model(copy).state["step"] == 20  # The best one still serves.

    shutil.rmtree(copy / "checkpoints")
    (copy / "metrics.csv").write_text("step,loss\n500,0.1\n")
    assert resume(copy, max_steps=600) == 2
    assert "checkpoints are gone" in capsys.readouterr().err


@pytest.mark.slow
def test_loading_executes_nothing(copy, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for path in (copy / "checkpoints").iterdir():
        np.savez(path, step=np.array([Trap()]))
    with pytest.raises(UserError, match="No checkpoint"):
        open_model(copy)
    assert not (tmp_path / "ran").exists()


def test_a_full_disk_leaves_the_last_checkpoint_standing(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(1, {"weights": np.ones(100_000)})
    with pytest.raises(UserError, match="What was written earlier stands"), room_for(400_000):
        checkpoints.save(2, {"weights": np.zeros(100_000)})
    assert [path.name for path in checkpoints.folder.iterdir()] == ["step-0000000001.npz"]
    assert checkpoints.latest()["weights"].all()


@pytest.mark.slow
def test_a_run_that_diverges_ends_with_advice_and_a_finite_checkpoint(storms, tmp_path, capsys):
    settings = commands.TINY | {"optimization": "joint", "loss_fn": "mse", "lr": 1e25, "checkpoint_every": 1}
    assert commands.sevir_tf("train", sevir_data=storms, logdir=tmp_path, max_steps=20, **settings) == 2
    assert "lower --lr" in capsys.readouterr().err
    assert all(np.isfinite(array).all() for name, array in Checkpoints(tmp_path).latest().items() if "/" in name)


@pytest.mark.slow
def test_a_run_that_never_took_a_step_can_start_again_with_other_settings(copy):
    shutil.rmtree(copy / "checkpoints")
    (copy / "metrics.csv").unlink()
    assert resume(copy, optimization="reptile", first_order=False, precision="mixed_float16", max_steps=1) == 0
    assert open_model(copy).settings.optimization == "reptile"
    assert list(pd.read_csv(copy / "metrics.csv")) == ["step", "loss", "loss_scale", "skipped_steps"]


@pytest.mark.slow
def test_a_new_limit_below_the_run_s_step_is_refused(copy, capsys):
    before = contents(copy)
    assert resume(copy, nepochs=1) == 2
    assert "is at step 20" in capsys.readouterr().err
    assert contents(copy) == before


def test_a_log_keeps_its_columns(tmp_path):
    log = StepLog(tmp_path / "log.csv")
    log.append(1, {"loss": 0.5, "scale": 2})
    log.append(2, {"other": 7, "loss": 0.25})
    assert log.path.read_text() == "step,loss,scale\n1,0.5,2\n2,0.25,\n"
