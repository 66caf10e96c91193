"""Waiting for the other workers, and noticing when one is lost. Every wait has an end, and heeds signals."""

import logging
import math
import os
import select
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import tensorflow as tf
from tensorflow.python.distribute.collective_all_reduce_strategy import CollectiveAllReduceExtended
from tensorflow.python.eager import context

from sevir_tf.errors import StoppedError, UserError
from sevir_tf.system import signals
from sevir_tf.system.console import name_some

logger = logging.getLogger(__name__)

_JOIN_SECONDS = 300
_ANSWER_SECONDS, _PAUSE_SECONDS = 1, 2
_SILENT_SECONDS, _SILENT_SECONDS_WHEN_STOPPING = 60, 5
"""A worker that has not answered for this long is lost."""
_FINISHING_SECONDS = 100
"""The time for a step and its checkpoint after a signal. train/slurm.sh asks for 120 seconds' notice."""
_BROKEN_OFF = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError)


def leave_the_waiting_to_us() -> None:
    """Turn off TensorFlow's two ways of waiting for workers, for which it has no public setting.

    Its coordination service waits without end while it holds Python's lock, and takes over SIGTERM for good.
    """
    context.context().configure_coordination_service(service_type="")
    CollectiveAllReduceExtended._enable_check_health = False


class Peers:
    """The other workers of a job. `addresses` has the "host:port" of each, by TensorFlow's name for its task."""

    def __init__(self, addresses: Mapping[str, str]) -> None:
        self._addresses = addresses
        self._finishing_seconds = 0
        self._stop: int | None = None

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Wait for all to join. Within the block, a lost worker or a signal ends any wait for them."""
        self._wait_for_all()
        listener, channel = socket.socketpair()
        watcher = threading.Thread(target=self._watch, args=[listener], daemon=True)
        with listener:
            watcher.start()
            try:
                with channel, signals.reported_to(channel):
                    yield
            except tf.errors.OpError as error:
                if (silent := self._silent()) or isinstance(error, _BROKEN_OFF):
                    raise self._explanation(silent) from error
                raise
            finally:
                watcher.join()

    @contextmanager
    def unhurried(self) -> Iterator[None]:
        """Let the workers go on for a while after a signal."""
        self._finishing_seconds = _FINISHING_SECONDS
        try:
            yield
        finally:
            self._finishing_seconds = 0

    def _wait_for_all(self) -> None:
        seconds = os.environ.get("SEVIR_TF_JOIN_SECONDS", str(_JOIN_SECONDS))
        if not seconds.isdecimal():
            raise UserError(f"SEVIR_TF_JOIN_SECONDS is {seconds!r}. Give a whole number of seconds.")
        logger.info("Waiting up to %s s for the other workers: %s.", seconds, name_some(self._addresses.values()))
        deadline = time.monotonic() + int(seconds)
        while missing := self._silent():
            if time.monotonic() > deadline:
                raise StoppedError(
                    f"Gave up after {seconds} s without an answer from {name_some(missing, most=8)}. Start the same "
                    "command there and open that port, or raise SEVIR_TF_JOIN_SECONDS. To work alone, unset TF_CONFIG "
                    "and SLURM_STEP_NUM_TASKS.",
                    1,
                )
            time.sleep(0.1)

    def _watch(self, listener: socket.socket) -> None:
        """Make every wait for other workers fail once it is in vain. It returns when `listener`'s channel closes."""
        stopped_at, silent_since = math.inf, dict[str, float]()
        while True:
            if select.select([listener], [], [], _PAUSE_SECONDS)[0]:
                if not (received := listener.recv(1)):
                    return
                if received[0] in signals.STOPS and not self._stop:
                    self._stop, stopped_at = received[0], time.monotonic()
                continue
            now = time.monotonic()
            silent_since = {address: silent_since.get(address, now) for address in self._silent()}
            silence = now - min(silent_since.values(), default=now)
            is_lost = silence > (_SILENT_SECONDS_WHEN_STOPPING if self._stop else _SILENT_SECONDS)
            if is_lost or now - stopped_at > self._finishing_seconds:
                context.context().abort_collective_ops(tf.errors.UNAVAILABLE, "The wait for other workers has ended.")
                return

    def _silent(self) -> list[str]:
        """Return the addresses that do not answer, or at which another process has taken a worker's place."""
        silent = []
        for task, address in self._addresses.items():
            try:
                context.context().check_collective_ops_peer_health(task, timeout_in_ms=1000 * _ANSWER_SECONDS)
            except tf.errors.OpError:
                silent.append(address)
        return silent

    def _explanation(self, silent: list[str]) -> StoppedError:
        if self._stop and not silent:
            what = "Stopped while waiting for the other workers"
        else:
            what = f"Another worker was lost ({name_some(silent or self._addresses.values(), most=8)})"
        status = 128 + self._stop if self._stop else 1
        return StoppedError(f"{what}. Repeat the command on every worker to resume.", status)
