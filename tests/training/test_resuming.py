"""Real processes, killed and resumed.

KILLS=20 TF_NUM_INTRAOP_THREADS=0 in the environment makes the first test a thorough one, on all cores.
"""

import os
import random
import shutil
import signal
import time
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.logs import StepLog
from tests.archives import add_event, linked_copy
from tests.commands import TINY, sevir_tf, start, wait_until

KILLS = int(os.environ.get("KILLS", 2))
STEPS = 40 * (KILLS + 2)
SETTINGS = TINY | {"optimization": "joint", "batch_size": 3, "average_weights": True, "max_steps": STEPS}
SETTINGS |= {"log_every": 3, "checkpoint_every": 4, "validate_every": 25}


def logged(folder):
    return max(StepLog(folder / "metrics.csv").steps(), default=0)


def assert_same_run(actual, expected):
    for name in ("metrics.csv", "validation.csv"):
        assert (actual / name).read_text() == (expected / name).read_text()
    for which in (Checkpoints.latest, Checkpoints.best):
        np.testing.assert_equal(which(Checkpoints(actual)), which(Checkpoints(expected)))


@pytest.fixture(scope="module")
def unbroken(storms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert sevir_tf("train", sevir_data=storms, logdir=folder, **SETTINGS) == 0
    return folder


@pytest.mark.slow
def test_a_run_that_is_killed_and_stopped_ends_as_an_unbroken_one(storms, unbroken, tmp_path, tmp_path_factory):
    """The later processes run the programs that the first one kept, and the unbroken run keeps none."""
    flags, rng = {"sevir_data": storms, "logdir": tmp_path, **SETTINGS}, random.Random(0)
    cache, versions = tmp_path_factory.mktemp("cache"), []
    for number in [signal.SIGKILL] * KILLS + [signal.SIGTERM, signal.SIGINT]:
        target = logged(tmp_path) + rng.randint(1, 20)
        with start("train", env=os.environ | {"SEVIR_TF_CACHE": str(cache)}, **flags) as process:
            if number == signal.SIGKILL and rng.random() < 0.2:
                time.sleep(rng.uniform(0, 4))  # While it starts up.
            else:
                # Never at a step that validates, where a signal ends the process at once, as all is saved by then.
                step = target if number == signal.SIGKILL else (target // 25 + 1) * 25 + 2
                wait_until(process, lambda step=step: logged(tmp_path) >= step)
                time.sleep(rng.uniform(0, 0.05) * (number == signal.SIGKILL))
            process.send_signal(number)
            output = process.communicate(timeout=120)[0]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert f"saved at step {Checkpoints(tmp_path).latest()['step']}." in output
            versions += [archive.stat().st_ino for archive in cache.glob("*.programs")]
    assert versions == [versions[0]] * 2  # Whatever is traced is written anew.
    assert sevir_tf("train", **flags) == 0
    assert_same_run(tmp_path, unbroken)
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.slow
def test_a_damaged_checkpoint_costs_only_the_steps_since_the_last_good_one(storms, unbroken, tmp_path, capsys):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    newest = max((folder / "checkpoints").glob("step-*"))
    content = bytearray(newest.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 400] = bytes(400)
    newest.write_bytes(content)
    with (folder / "metrics.csv").open("a") as file:
        file.write("99")
    assert sevir_tf("train", sevir_data=storms, logdir=folder, **SETTINGS) == 0
    assert f"{newest.name} is damaged" in capsys.readouterr().err
    assert_same_run(folder, unbroken)


@pytest.mark.slow
def test_a_run_that_is_moved_and_extended_on_a_grown_archive_equals_an_unbroken_one(storms, run, tmp_path, capsys):
    first, moved = tmp_path / "first", tmp_path / "moved"
    assert sevir_tf("train", config=run / "config.yaml", logdir=first, max_steps=7, log_every=5) == 0
    assert pd.read_csv(first / "metrics.csv").step.tolist() == [5, 7]
    first.rename(moved)
    grown = linked_copy(storms, tmp_path / "grown")
    add_event(grown, "A1", datetime(2018, 1, 1))
    add_event(grown, "A2", datetime(2019, 5, 31, 23))

    flags = {"sevir_data": grown, "max_steps": 20, "log_every": 10, "checkpoint_every": 3, "verbosity": 0}
    assert sevir_tf("train", config=moved / "config.yaml", **flags) == 0
    assert "leaves out 2: A1, A2" in capsys.readouterr().err
    np.testing.assert_equal(Checkpoints(moved).latest(), Checkpoints(run).latest())
    for name in ("metrics.csv", "validation.csv"):
        assert (moved / name).read_text().splitlines()[-1] == (run / name).read_text().splitlines()[-1]
    losses, expected = (pd.read_csv(folder / "metrics.csv", index_col="step").loss for folder in (moved, run))
    assert losses.index.tolist() == [5, 10, 20]
    assert (losses[5] + losses[10]) / 2 == pytest.approx(expected[10])
