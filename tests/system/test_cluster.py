"""Two logical devices in one process, and two processes, on loopback or on separate hosts."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest

from sevir_tf.runs.checkpoints import Checkpoints
from tests.commands import arguments, sevir_tf, start, wait_until
from tests.hosts import NODE_LIST, two_hosts
from tests.methods.golden import relative_error
from tests.smooth import smooth_networks

pytestmark = pytest.mark.slow

ON_TWO_DEVICES = """
import json, sys
import tensorflow as tf
from tests.smooth import main, smooth_networks
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_visible_devices([cpu])
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
with smooth_networks():
    print([main(command) for command in json.loads(sys.argv[1])])
"""


def from_tf_config():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": n}})} for n in (0, 1)]


def second_address(environments):
    return json.loads(environments[0]["TF_CONFIG"])["cluster"]["worker"][1]


def from_slurm(nodes="127.0.0.1", tasks="2"):
    step = {"SLURM_STEP_NODELIST": nodes, "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_TASKS_PER_NODE": tasks}
    return [step | {"SLURM_JOB_ID": str(os.getpid()), "SLURM_PROCID": str(n)} for n in (0, 1)]


@contextmanager
def two_workers(command, environments=None, **flags):
    with ExitStack() as stack:
        workers = []
        for environment in environments or from_tf_config():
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
    rates = {"lr": 2e-4, "inner_lr": 1e-3}
    return {"config": run / "config.yaml", "first_order": False, "loss_fn": "mse", "log_every": 1, **rates}


@pytest.fixture(scope="module")
def scoring(run, storms):
    return {"model": run, "sevir_data": storms, "report": False, "xla": False}


@pytest.fixture(scope="module")
def alone(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    with smooth_networks():
        assert sevir_tf("train", logdir=folder, max_steps=6, **training) == 0
    return folder


def assert_follows(folder, alone):
    expected = pd.read_csv(alone / "metrics.csv")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "metrics.csv")[: len(expected)], expected, rtol=1e-4)


@smooth_networks()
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
    flags = training | {"logdir": tmp_path, "checkpoint_every": 6, "max_steps": 200, "program": "tests.smooth"}
    environments = from_tf_config()
    with two_workers("train", environments, **flags) as (chief, other):
        wait_until(chief, lambda: any(tmp_path.glob("checkpoints/step-*")))
        other.kill()
        output = chief.communicate(timeout=240)[0]
        assert chief.returncode == 1, output
        assert f"worker was lost ({second_address(environments)})" in output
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
    with two_workers("evaluate", from_slurm(), num_test=1, output=tmp_path / "two.csv", **scoring) as workers:
        finish(workers)
    assert sevir_tf("evaluate", num_test=1, output=tmp_path / "one.csv", **scoring) == 0
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / f"{name}_events.csv") for name in ("one", "two")))


def test_two_workers_pretrain_with_each_other_s_negatives(storms, tmp_path):
    # At this temperature all logits are 0, so the loss is the logarithm of the number of candidates.
    flags = {"batch_size": 4, "temperature": 1e6, "width": 2, "crop": 16, "precision": "float32", "xla": False}
    with two_workers("pretrain", sevir_data=storms, logdir=tmp_path, max_steps=2, **flags) as workers:
        finish(workers)
    assert np.exp(pd.read_csv(tmp_path / "metrics.csv").loss.tolist()) == pytest.approx([2 * 4 - 1], rel=1e-4)


def test_slurm_tasks_on_two_hosts_ignore_a_proxy_trace_nothing_and_stop_while_waiting():
    # Each step's mean loss, what was gathered, and whether anything was traced.
    expected = [[2, ["0", "1"], True], [0, ["00", "11"], False], [-2, ["000", "111"], False]]
    nobody = {"https_proxy": "http://127.0.0.1:3128", "no_proxy": ""}  # On these hosts, nothing listens there.
    with two_hosts() as hosts, ExitStack() as stack:
        workers = []
        for host, environment in zip(hosts, from_slurm(NODE_LIST, "1(x2)"), strict=True):
            command = [*host, sys.executable, "-m", "tests.system.waiting_worker"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            workers.append(
                stack.enter_context(subprocess.Popen(command, env=os.environ | environment | nobody, **pipes))
            )
            stack.callback(workers[-1].kill)
        for worker in workers:
            report = worker.stdout.readline()
            assert report, worker.stderr.read()
            assert json.loads(report) == expected
        time.sleep(0.5)  # For the first to enter TensorFlow's wait, in which Python cannot run a signal's handler.
        workers[0].terminate()
        assert workers[0].wait(120) == 143


def test_a_worker_gives_up_on_a_peer_that_never_joins_and_can_be_stopped_before():
    environments = from_tf_config()
    address = second_address(environments)
    # Something does listen there, but it is no worker.
    with socket.create_server(("127.0.0.1", int(address.partition(":")[2]))):
        command = [sys.executable, "-m", "tests.system.waiting_worker"]
        options = {"stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | environments[0], **options) as worker:
            assert address in worker.stderr.readline()
            worker.terminate()
            assert worker.wait(120) == 143
        impatient = os.environ | environments[0] | {"SEVIR_TF_JOIN_SECONDS": "0"}
        done = subprocess.run(command, env=impatient, timeout=240, **options)
    assert done.returncode == 1
    assert f"Gave up after 0 s without an answer from {address}." in done.stderr
