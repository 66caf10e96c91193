"""The devices of a job: this machine's GPUs, and other workers from TF_CONFIG or Slurm."""

import functools
import json
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from sevir_tf.errors import StoppedError, UserError
from sevir_tf.system.parallel import Share

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

_FIRST_PORT, _TASKS_PER_NODE = 12_000, 16


class Cluster:
    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self.strategy = strategy or tf.distribute.get_strategy()
        self.devices: Sequence[str] = strategy.extended.worker_devices if strategy else [""]
        self.replicas: int = self.strategy.num_replicas_in_sync
        first_replica = min(self.local(self.spread_by(lambda context: context.replica_id_in_sync_group)))
        self.share = Share(int(first_replica) // len(self.devices), self.replicas // len(self.devices))

    @property
    def is_chief(self) -> bool:
        """Whether this is the first worker, which alone writes files."""
        return self.share.worker == 0

    def describe(self) -> str:
        """Name the job's devices, such as "the CPU" or "8 GPUs (Tesla V100) in 4 workers"."""
        gpus = tf.config.get_visible_devices("GPU")
        kind = "GPU" if gpus else "CPU"
        devices = f"the {kind}" if self.replicas == 1 else f"{self.replicas} {kind}s"
        if gpus:
            devices += f" ({tf.config.experimental.get_device_details(gpus[0]).get('device_name', 'unnamed')})"
        return devices if self.share.workers == 1 else f"{devices} in {self.share.workers} workers"

    def per_replica(self, flag: str, total: int) -> int:
        """Return each device's part of the `total` that the setting `flag` asks for."""
        if total % self.replicas:
            raise UserError(f"--{flag} {total} cannot be divided among {self.replicas} devices. Give a multiple.")
        return total // self.replicas

    def spread_by(self, make: Callable[[Any], Any]) -> Any:
        """Give each device the value that `make` returns for its replica context."""
        return self.strategy.experimental_distribute_values_from_function(make)

    def spread(self, values: Sequence[Any]) -> Any:
        """Give each of this worker's devices one of `values`."""
        return self.spread_by(lambda context: values[context.replica_id_in_sync_group % len(values)])

    def local(self, spread: Any) -> tuple[Any, ...]:
        """Return the parts of a distributed value that lie on this worker's devices."""
        return self.strategy.experimental_local_results(spread)

    def gather(self, value: Any) -> list[Any]:
        """Return every worker's JSON value, in their order. All must call it, so it is also a barrier."""
        if self.share.workers == 1:
            return [value]
        line = np.frombuffer(f"{json.dumps(value)}\n".encode(), np.uint8)
        lines = [line, *[np.array([ord("\n")])] * (len(self.devices) - 1)]
        joined = self.strategy.gather(self.spread([tf.constant(each, tf.float32) for each in lines]), axis=0)
        return [json.loads(each) for each in joined.numpy().astype(np.uint8).tobytes().split(b"\n") if each]

    def divide(self, work: Callable[[Iterable[Item]], Result], items: Sequence[Item]) -> list[Result]:
        """Have each device of each worker do `work` on its part of `items`, and gather the JSON results."""

        abandoned = threading.Event()

        def on_device(number: int) -> Result:
            own = items[self.share.worker * len(self.devices) + number :: self.replicas]
            with tf.device(self.devices[number]):
                return work(item for item in own if not abandoned.is_set())

        if len(self.devices) == 1:
            results = [on_device(0)]
        else:
            with ThreadPoolExecutor(len(self.devices)) as pool:
                try:
                    results = list(pool.map(on_device, range(len(self.devices))))
                finally:
                    abandoned.set()  # After an error or Ctrl-C, the other devices need not finish.
        return [result for of_worker in self.gather(results) for result in of_worker]


@contextmanager
def joined() -> Iterator[Cluster]:
    """Yield the job's cluster, with a lost worker or a lack of room reported in plain words.

    Enter it before any other TensorFlow operation. It waits for the other workers.
    """
    cluster = _join()
    try:
        yield cluster
    except tf.errors.ResourceExhaustedError as error:
        raise UserError(
            "The device is out of memory, or the disk is full. Earlier checkpoints stand. Make room, or lower --crop, "
            "--width, or the frames per step (--batch_size, or --n_support and --n_query). "
            f"TensorFlow says: {error.message[-300:]}"
        ) from error
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        if cluster.share.workers == 1:
            raise
        raise StoppedError("Another worker was lost. Repeat the command on every worker to resume.", 1) from error


@functools.cache  # The collectives of two strategies in one process would be taken for each other.
def _join() -> Cluster:
    if resolver := _find_workers():
        logger.info("Waiting for all workers to join: %s", resolver.cluster_spec().as_dict())
        return Cluster(tf.distribute.MultiWorkerMirroredStrategy(resolver))
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Cluster(tf.distribute.MirroredStrategy([device.name for device in devices]) if len(devices) > 1 else None)


def _find_workers() -> tf.distribute.cluster_resolver.ClusterResolver | None:
    resolvers = tf.distribute.cluster_resolver
    try:
        if os.environ.get("TF_CONFIG"):
            resolver = resolvers.TFConfigClusterResolver()
        elif int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
            resolver = _slurm_workers()
        else:
            return None
        return resolver if sum(map(len, resolver.cluster_spec().as_dict().values())) > 1 else None
    except (ValueError, TypeError, KeyError, RuntimeError) as error:
        raise UserError(f"Cannot find the workers in TF_CONFIG or Slurm's variables: {error}.") from error


def _slurm_workers() -> tf.distribute.cluster_resolver.ClusterResolver:
    """Each task of the job step is a worker, with all the GPUs that Slurm shows it."""
    resolvers = tf.distribute.cluster_resolver
    port = _FIRST_PORT + int(os.environ["SLURM_JOB_ID"]) % 1000 * _TASKS_PER_NODE  # Jobs may share a node.
    # Only its addresses are used: it shares out GPUs by itself, and fails where there are none.
    slurm = resolvers.SlurmClusterResolver(
        port_base=port, gpus_per_node=_TASKS_PER_NODE, gpus_per_task=1, auto_set_gpu=False
    )
    addresses, gpus = slurm.cluster_spec(), {"GPU": len(tf.config.get_visible_devices("GPU"))}
    return resolvers.SimpleClusterResolver(
        addresses, task_type="worker", task_id=slurm.task_id, num_accelerators=gpus, rpc_layer="grpc"
    )
