import json
import os

import pytest

from sevir_tf.errors import UserError
from sevir_tf.system.workers import expand_nodes, find_workers

STEP = {"SLURM_JOB_ID": "1", "SLURM_STEP_NUM_TASKS": "5", "SLURM_PROCID": "3"}
STEP |= {"SLURM_STEP_NODELIST": "gpu[9-11]", "SLURM_STEP_TASKS_PER_NODE": "2(x2),1"}


@pytest.fixture
def found(monkeypatch):
    def find(variables):
        monkeypatch.setattr(os, "environ", dict(variables))
        return find_workers()

    return find


def tf_config(cluster, role="worker", index=0):
    return {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})}


@pytest.mark.parametrize(
    ("node_list", "hosts"),
    [
        ("gpu[9-10]", "gpu9 gpu10"),
        ("r[1-2]n1", "r1n1 r2n1"),
        ("z,n[099-100,7],a-1.site", "z n099 n100 n7 a-1.site"),
        ("r[1-2]n[08-09]-ib", "r1n08-ib r1n09-ib r2n08-ib r2n09-ib"),
    ],
)
def test_a_node_list_keeps_its_order_and_its_padding(node_list, hosts):
    assert expand_nodes(node_list) == hosts.split()


def test_a_slurm_task_gets_an_address_on_its_own_node(found):
    workers = found(STEP)
    assert workers.addresses == {"worker": ["gpu9:12016", "gpu9:12017", "gpu10:12016", "gpu10:12017", "gpu11:12016"]}
    assert workers.own == "gpu10:12017"
    assert found(STEP | {"SLURM_NODEID": "0", "SLURM_LOCALID": "1"}).own == "gpu9:12017"  # Cyclic ranks.
    assert found(STEP | {"SLURM_STEP_ID": "1"}).own not in workers.addresses["worker"]


def test_the_tasks_of_a_node_divide_its_gpus_unless_slurm_has(found):
    assert [found(STEP | {"SLURM_PROCID": rank}).own_gpus("abcd") for rank in "234"] == ["ab", "cd", "abcd"]
    assert [found(STEP).own_gpus(visible) for visible in ("a", "")] == ["a", ""]
    assert found(STEP | {"SLURM_GPUS_PER_TASK": "2"}).own_gpus("ab") == "ab"


def test_a_command_typed_in_an_interactive_step_works_alone(found, monkeypatch):
    interactive = STEP | {"SLURM_PTY_PORT": "1", "SLURM_TASK_PID": str(os.getppid())}
    monkeypatch.setattr(os, "isatty", lambda _: True)
    assert found(interactive) is None
    assert found(interactive | {"SLURM_TASK_PID": str(os.getpid())})  # srun --pty sevir-tf train
    monkeypatch.setattr(os, "isatty", lambda _: False)
    assert found(interactive)  # A further srun, from that shell.


def test_only_the_workers_are_added_to_the_hosts_that_bypass_a_proxy(found):
    found(tf_config({"chief": ["a:1"], "worker": ["b:1", "[::1]:2"]}) | {"no_proxy": ".site"}).bypass_proxies()
    assert os.environ["no_grpc_proxy"] == "::1,a,.site"  # noqa: SIM112


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"TF_CONFIG": "{"}, "Expecting"),
        (tf_config({"worker": ["a:1", "b"]}), "'b' is not of the form host:port"),
        (tf_config({"worker": ["a:1", "b:1"]}, index=2), "no worker 2"),
        (tf_config({"worker": ["a:1"], "ps": ["b:1"]}), "not ps"),
        ({"SLURM_STEP_NUM_TASKS": "2"}, "'SLURM_STEP_NODELIST' is missing"),
        (STEP | {"SLURM_STEP_TASKS_PER_NODE": "5"}, "3 nodes, and numbers of tasks for 1"),
    ],
)
def test_mistakes(found, variables, message):
    with pytest.raises(UserError, match=message):
        found(variables)
