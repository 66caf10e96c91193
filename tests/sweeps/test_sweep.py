import signal

import pandas as pd
import pytest
import yaml

from sevir_tf.sweeps.scored import DIVERGED
from tests.commands import TINY, sevir_tf, start, wait_until

TRAIN = TINY | {"optimization": "joint", "batch_size": 2, "max_steps": 2, "log_every": 1}


@pytest.fixture
def sweep(tmp_path, storms):
    """Writes a grid, and gives the words of its command."""

    def write(**sections):
        (tmp_path / "grid.yaml").write_text(yaml.safe_dump({"train": TRAIN, "evaluate": {"num_test": 1}} | sections))
        return "sweep", tmp_path / "grid.yaml", "--sevir_data", storms, "--logdir", tmp_path / "sweep"

    return write


def statuses(command, capsys, **flags):
    capsys.readouterr()
    assert sevir_tf(*command, list=True, **flags) == 0
    return [line.split()[1] for line in capsys.readouterr().out.splitlines()]


def test_array_tasks_share_a_pretraining_and_the_last_compares(sweep, tmp_path, capsys):
    pretrain = {"batch_size": 2, "crop": 32, "max_steps": 2, "log_every": 1}
    command = sweep(pretrain=pretrain, variants={"calm": {}, "wild": {"lr": 1e38}})
    tasks = [start(*command, index=index) for index in (0, 1)]
    printed = "".join(task.communicate()[0] for task in tasks)
    assert [task.returncode for task in tasks] == [0, 0], printed
    (encoder,) = (tmp_path / "sweep/pretraining").glob("simclr*")
    assert len(list(encoder.glob("tensorboard/*"))) == 1
    assert statuses(command, capsys) == ["finished", "diverged"]
    table = pd.read_csv(tmp_path / "sweep/test_few_shot.csv").set_index("label")
    run = tmp_path / "sweep/runs/calm/seed_0"
    assert table.mae["calm"] == pytest.approx(pd.read_csv(run / "test_few_shot.csv", index_col=0).mae["zero_shot"])
    assert (table.runs["wild"], table.diverged["wild"]) == (0, 1)

    assert sevir_tf(*command) == 0
    assert "running" not in capsys.readouterr().out
    for change in ("max_steps=3", "evaluate.num_test=2"):
        assert statuses(command, capsys, set=change) == ["started", "diverged"]
    assert sevir_tf(*command, set="batch_size=4") == 2
    assert "--batch_size was 2 and is now 4" in capsys.readouterr().err


def test_a_signal_stops_the_sweep_and_the_same_command_resumes(sweep, tmp_path, capsys):
    command = sweep(train=TRAIN | {"max_steps": 50}, seeds=[0, 1, 2])
    runs = tmp_path / "sweep/runs/base"
    (runs / "seed_0").mkdir(parents=True)
    (runs / "seed_0" / DIVERGED).touch()
    (tmp_path / "sweep/SWEEP.txt").touch()
    process = start(*command)
    wait_until(process, (runs / "seed_1/metrics.csv").exists)
    process.send_signal(signal.SIGTERM)
    printed = process.communicate()[0]
    assert process.returncode == 128 + signal.SIGTERM, printed
    assert "Stopped and saved" in printed
    assert statuses(command, capsys) == ["diverged", "started", "waiting"]

    assert sevir_tf(*command, index=1) == 0
    assert list(pd.read_csv(runs / "seed_1/metrics.csv").step) == list(range(1, 51))
    assert statuses(command, capsys) == ["diverged", "finished", "waiting"]


def test_a_cell_that_fails_does_not_hold_up_the_next(sweep, tmp_path, capfd):
    command = sweep(seeds=[0, 1])
    for seed in (0, 1):
        (tmp_path / f"sweep/runs/base/seed_{seed}/mine").mkdir(parents=True)
    (tmp_path / "sweep/SWEEP.txt").touch()
    assert sevir_tf(*command) == 2
    errors = capfd.readouterr().err
    assert errors.count("holds files that are not a run") == 2
    assert "cells failed, for the reasons above: 0, 1" in errors


@pytest.mark.parametrize(
    ("flags", "message"),
    [({"set": "lr=1,-1"}, "cell 1"), ({"index": 2}, "Give 0 to 1"), ({"sevir_data": "absent"}, "absent")],
)
def test_nothing_starts_unless_everything_is_valid(sweep, tmp_path, capsys, flags, message):
    assert sevir_tf(*sweep(axes={"lr": [1, 2]}), **flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "sweep").exists()
