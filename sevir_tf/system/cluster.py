"""The devices of a job: this machine's GPUs, and other workers from TF_CONFIG or Slurm."""

import functools
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import tensorflow as tf

from sevir_tf.errors import UserError
from sevir_tf.system import signals
from sevir_tf.system.parallel import Share
from sevir_tf.system.peers import Peers, leave_the_waiting_to_us
from sevir_tf.system.workers import Workers, find_workers


class Cluster:
    def __init__(self, strategy: tf.distribute.Strategy | None = None, peers: Peers | None = None) -> None:
        self.strategy, self.peers = strategy or tf.distribute.get_strategy(), peers
        self.devices: Sequence[str] = strategy.extended.worker_devices if strategy else [""]
        self.replicas: int = self.strategy.num_replicas_in_sync
        first_replica = min(self.local(self.spread_by(lambda context: context.replica_id_in_sync_group)))
        self.share = Share(int(first_replica) // len(self.devices), self.replicas // len(self.devices))
        # Outside a function, TensorFlow would trace a new one for every gathering.
        self._join_lines = tf.function(self._join_all_lines, [tf.TensorSpec([None])], autograph=False)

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
        lines = self._join_lines(tf.constant(line, tf.float32)).numpy().astype(np.uint8).tobytes()
        return [json.loads(each) for each in lines.split(b"\n") if each]

    def _join_all_lines(self, line: tf.Tensor) -> tf.Tensor:
        """The worker's first device sends its `line` of bytes, and the others only its last, which is a line break."""
        return self.strategy.gather(self.spread([line, *[line[-1:]] * (len(self.devices) - 1)]), axis=0)

    @contextmanager
    def noting_stops(self, received: list[int]) -> Iterator[None]:
        """Append SIGTERM and Ctrl-C to `received`, and leave the workers time to finish their step and save it."""
        with signals.noted(received), self.peers.unhurried() if self.peers else nullcontext():
            yield

    def divide[Item, Result](self, work: Callable[[Iterable[Item]], Result], items: Sequence[Item]) -> list[Result]:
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
    cluster = _start()
    try:
        with cluster.peers.watched() if cluster.peers else nullcontext():
            yield cluster
    except tf.errors.ResourceExhaustedError as error:
        raise UserError(
            "The device is out of memory, or the disk is full. Earlier checkpoints stand. Make room, or lower --crop, "
            "--width, or the frames per step (--batch_size, or --n_support and --n_query). "
            f"TensorFlow says: {error.message[-300:]}"
        ) from error


@functools.cache  # The collectives of two strategies in one process would be taken for each other.
def _start() -> Cluster:
    if workers := find_workers():
        return Cluster(_start_worker(workers), Peers(workers.others))
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Cluster(tf.distribute.MirroredStrategy([device.name for device in devices]) if len(devices) > 1 else None)


def _start_worker(workers: Workers) -> tf.distribute.Strategy:
    """Start listening for the other workers, without waiting for them."""
    workers.bypass_proxies()
    gpus = workers.own_gpus(tf.config.get_visible_devices("GPU"))
    tf.config.set_visible_devices(gpus, "GPU")
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec(workers.addresses),
        task_type=workers.role,
        task_id=workers.number,
        num_accelerators={"GPU": len(gpus)},
        rpc_layer="grpc",
    )
    collectives = tf.distribute.experimental.CommunicationImplementation
    options = tf.distribute.experimental.CommunicationOptions(
        implementation=collectives.NCCL if gpus else collectives.RING  # AUTO does not choose NCCL.
    )
    leave_the_waiting_to_us()
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(resolver, options)
    except tf.errors.UnknownError as error:
        raise UserError(
            f"Cannot listen at {workers.own}: {error.message}. End the job that has this port, or choose another."
        ) from error
