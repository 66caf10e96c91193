"""Who the workers of a job are, from TF_CONFIG or Slurm's variables."""

import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sevir_tf.errors import UserError
from sevir_tf.system.console import name_some
from sevir_tf.system.parallel import Share

_FIRST_PORT, _TASKS_PER_NODE = 12_000, 16


class Workers(NamedTuple):
    addresses: Mapping[str, Sequence[str]]
    """The "host:port" of each task, by its role: "worker", and perhaps "chief"."""
    role: str
    number: int
    """This process's place among those of its role."""
    share_of_gpus: Share = Share()
    """This process's place among the tasks that see the same GPUs."""

    @property
    def own(self) -> str:
        return self.addresses[self.role][self.number]

    @property
    def others(self) -> dict[str, str]:
        """The address of every other worker, by TensorFlow's name for its task."""
        return {
            f"/job:{role}/replica:0/task:{number}": address
            for role, addresses in self.addresses.items()
            for number, address in enumerate(addresses)
            if (role, number) != (self.role, self.number)
        }

    def own_gpus(self, visible: Sequence[Any]) -> Sequence[Any]:
        """Return this task's part of the `visible` GPUs. If they do not divide evenly, Slurm has chosen them."""
        place, tasks = self.share_of_gpus
        each, rest = divmod(len(visible), tasks)
        return visible if rest else visible[place * each : (place + 1) * each]

    def bypass_proxies(self) -> None:
        """Keep gRPC from sending the workers' traffic to the proxy that `https_proxy` names for the internet."""
        earlier = os.environ.get("no_grpc_proxy", os.environ.get("no_proxy"))  # noqa: SIM112
        hosts = sorted({address.rpartition(":")[0].strip("[]") for address in self.others.values()})
        os.environ["no_grpc_proxy"] = ",".join([*hosts, earlier] if earlier else hosts)  # noqa: SIM112


def find_workers() -> Workers | None:
    """Return the workers of this job, or None if this process works alone."""
    try:
        if os.environ.get("TF_CONFIG"):
            return _from_tf_config(json.loads(os.environ["TF_CONFIG"]))
        if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1 and not _is_typed_in_a_slurm_shell():
            return _from_slurm(os.environ)
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"Cannot find the workers in TF_CONFIG or Slurm's variables: {problem}.") from error
    return None


def expand_nodes(node_list: str) -> list[str]:
    """Return the hosts of a Slurm node list such as "gpu[9-10],r[1-2]n01", in its order."""
    hosts: list[str] = []
    for pattern in re.findall(r"(?:\[.*?]|[^,])+", node_list):
        parts = re.split(r"\[(.*?)]", pattern)  # Text and ranges in turn.
        choices = [_numbers(part) if place % 2 else [part] for place, part in enumerate(parts)]
        hosts += map("".join, itertools.product(*choices))
    return hosts


def _numbers(ranges: str) -> list[str]:
    ends = [each.split("-") for each in ranges.split(",")]
    return [str(number).zfill(len(end[0])) for end in ends for number in range(int(end[0]), int(end[-1]) + 1)]


def _from_tf_config(config: Mapping[str, Any]) -> Workers | None:
    addresses = config.get("cluster", {})
    everyone = [address for of_role in addresses.values() for address in of_role]
    if len(everyone) < 2:
        return None
    if unknown := set(addresses) - {"chief", "worker"}:
        raise ValueError(f"every task must be a chief or a worker, not {name_some(sorted(unknown))}")
    if malformed := [address for address in everyone if not re.fullmatch(r".+:\d+", address)]:
        raise ValueError(f"{malformed[0]!r} is not of the form host:port")
    role, number = config["task"]["type"], int(config["task"]["index"])
    if number not in range(len(addresses.get(role, ()))):
        raise ValueError(f"the cluster has no {role} {number}")
    return Workers(addresses, role, number)


def _from_slurm(variables: Mapping[str, str]) -> Workers:
    """Each task of the job step is a worker. TensorFlow's resolver would sort "gpu10" before "gpu9"."""
    hosts = expand_nodes(variables["SLURM_STEP_NODELIST"])
    repeats = re.findall(r"(\d+)(?:\(x(\d+)\))?", variables["SLURM_STEP_TASKS_PER_NODE"])  # Such as "2(x3),1".
    counts = [int(count) for count, nodes in repeats for _ in range(int(nodes or 1))]
    if len(counts) != len(hosts):
        raise ValueError(f"there are {len(hosts)} nodes, and numbers of tasks for {len(counts)}")
    tasks = [(node, place) for node, count in enumerate(counts) for place in range(count)]
    if "SLURM_NODEID" in variables:  # Ranks do not follow the nodes under `--distribution cyclic`.
        node, place = int(variables["SLURM_NODEID"]), int(variables["SLURM_LOCALID"])
    else:
        node, place = tasks[int(variables["SLURM_PROCID"])]
    # Jobs, and steps of one job, may share a node.
    slot = int(variables["SLURM_JOB_ID"]) + 101 * int(variables.get("SLURM_STEP_ID", 0))
    first_port = _FIRST_PORT + slot % 1000 * _TASKS_PER_NODE
    addresses = [f"{hosts[each]}:{first_port + offset}" for each, offset in tasks]
    share = Share() if "SLURM_GPUS_PER_TASK" in variables else Share(place, counts[node])
    return Workers({"worker": addresses}, "worker", tasks.index((node, place)), share)


def _is_typed_in_a_slurm_shell() -> bool:
    """Under `srun -n 4 --pty bash` the shell is the task, and the other three will never run this command."""
    return "SLURM_PTY_PORT" in os.environ and os.isatty(0) and os.environ.get("SLURM_TASK_PID") != str(os.getpid())
