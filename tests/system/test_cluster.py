"""Two logical devices in one process, and two processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest

from sevir_tf.runs.checkpoints import Checkpoints
from tests.commands import arguments, sevir_tf, start, wait_until
from tests.methods.golden import relative_error

pytestmark = pytest.mark.slow

ON_TWO_DEVICES = """
import json, sys
import tensorflow as tf
from sevir_tf.cli.main import main
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_visible_devices([cpu])
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
print([main(command) for command in json.loads(sys.argv[1])])
"""


def from_tf_config():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": n}})} for n in (0, 1)]


def from_slurm():
    step = {"SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_TASKS_PER_NODE": "2"}
    return [step | {"SLURM_JOB_ID": str(os.getpid()), "SLURM_PROCID": str(n)} for n in (0, 1)]


@contextmanager
def two_workers(command, environments=from_tf_config, **flags):
    with ExitStack() as stack:
        workers = []
        for environment in environments():
            workers.append(stack.enter_context(start(command, env=os.environ | environment, **flags)))
            stack.callback(workers[-1].kill)
        yield workers


def finish(workers):
    for worker in workers:
        output = worker.communicate(timeout=240)[0]
        assert worker.returncode == 0, output


@pytest.fixture(scope="module")
def training(run):
    # From an inner rate of 1e-2, this narrow network magnifies a rounding error of 1e-6 to 1 within six steps.
    return {"config": run / "config.yaml", "first_order": False, "lr": 2e-4, "inner_lr": 1e-3, "log_every": 1}


@pytest.fixture(scope="module")
def scoring(run, storms):
    return {"model": run, "sevir_data": storms, "report": False, "xla": False}


@pytest.fixture(scope="module")
def alone(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    assert sevir_tf("train", logdir=folder, max_steps=6, **training) == 0
    return folder


def assert_follows(folder, alone):
    expected = pd.read_csv(alone / "metrics.csv")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "metrics.csv")[: len(expected)], expected, rtol=1e-4)


def test_two_devices_train_and_score_as_one(training, scoring, alone, tmp_path):
    commands = [
        arguments("train", logdir=tmp_path / "odd", meta_batch_size=3, **training),
        arguments("train", logdir=tmp_path / "run", max_steps=6, **training),
        arguments("evaluate", output=tmp_path / "two.csv", **scoring),
    ]
    done = subprocess.run([sys.executable, "-c", ON_TWO_DEVICES, json.dumps(commands)], capture_output=True, text=True)
    assert done.stdout.endswith("[2, 0, 0]\n"), done.stderr
    assert "cannot be divided among 2 devices" in done.stderr
    assert not (tmp_path / "odd").exists()
    assert_follows(tmp_path / "run", alone)
    states = [Checkpoints(folder).latest() for folder in (tmp_path / "run", alone)]
    for name in (name for name in states[0] if "stema" in name):  # Adam's steps would hide a wrong scale.
        assert relative_error(states[0][name], states[1][name]) < 1e-2, name
    assert sevir_tf("evaluate", output=tmp_path / "one.csv", **scoring) == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{name}_events.csv") for name in ("one", "two")))


def test_two_workers_follow_one_and_resume_after_one_is_lost(training, alone, tmp_path):
    flags = training | {"logdir": tmp_path, "checkpoint_every": 6, "max_steps": 200}
    with two_workers("train", **flags) as (chief, other):
        wait_until(chief, lambda: any(tmp_path.glob("checkpoints/step-*")))
        other.kill()
        output = chief.communicate(timeout=240)[0]
        assert chief.returncode == 1, output
        assert "worker was lost" in output
        assert "Traceback" not in output
    reached = Checkpoints(tmp_path).latest_step()
    with two_workers("train", **flags) as workers:
        wait_until(workers[0], lambda: Checkpoints(tmp_path).latest_step() > reached)
        workers[1].terminate()
        assert workers[1].wait(240) == 143
        saved = Checkpoints(tmp_path).latest_step()  # Before the other worker has been waited for.
        assert f"saved at step {saved}." in workers[0].communicate(timeout=240)[0]
    assert_follows(tmp_path, alone)
    assert pd.read_csv(tmp_path / "metrics.csv").step.tolist() == list(range(1, saved + 1))


def test_two_workers_score_each_event_once_when_the_count_does_not_divide(scoring, tmp_path):
    with two_workers("evaluate", from_slurm, num_test=1, output=tmp_path / "two.csv", **scoring) as workers:
        finish(workers)
    assert sevir_tf("evaluate", num_test=1, output=tmp_path / "one.csv", **scoring) == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{name}_events.csv") for name in ("one", "two")))


def test_two_workers_pretrain_with_each_other_s_negatives(storms, tmp_path):
    # At this temperature all logits are 0, so the loss is the logarithm of the number of candidates.
    flags = {"batch_size": 4, "temperature": 1e6, "width": 2, "crop": 16, "precision": "float32", "xla": False}
    with two_workers("pretrain", sevir_data=storms, logdir=tmp_path, max_steps=2, **flags) as workers:
        finish(workers)
    assert np.exp(pd.read_csv(tmp_path / "metrics.csv").loss.tolist()) == pytest.approx([2 * 4 - 1], rel=1e-4)
