"""Running a cell in a process of its own, because TensorFlow never gives back the memory of a traced graph."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from sevir_tf.errors import DivergedError, StoppedError
from sevir_tf.sweeps.cells import Cell
from sevir_tf.sweeps.entries import DIVERGED, LABEL
from sevir_tf.system import outputs, signals
from sevir_tf.system.console import exit_status
from sevir_tf.workflows.evaluate import run_evaluation
from sevir_tf.workflows.pretrain import pretrain_with
from sevir_tf.workflows.train import train_with

logger = logging.getLogger("sevir_tf.sweeps")  # In the cell's process, __name__ is __main__.


def run_cell(cell: Cell) -> None:
    """Return once the cell has finished, diverged or failed. A signal makes it save, and raises StoppedError."""
    outputs.write_text(cell.train.logdir.parent / LABEL, cell.label)
    # multiprocessing would run a user's script again in the new process.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, env=environment)
    received: list[int] = []

    def pass_on(number: int) -> None:
        received.append(number)
        process.terminate()

    with signals.handled(signals.STOPS, pass_on):
        process.communicate(pickle.dumps(cell))
    if stops := received or [number for number in signals.STOPS if process.returncode in (-number, 128 + number)]:
        raise StoppedError(f"Stopped in the cell ({cell}). The same command resumes.", 128 + stops[0])
    if process.returncode < 0:
        logger.error("The cell was killed by signal %d. Check that it fits in memory.", -process.returncode)


def run_stages(cell: Cell) -> None:
    """Do, in this process, whatever the cell still lacks."""
    if cell.pretrain:
        with _turn_at(cell.pretrain.logdir):
            if not (cell.has_diverged or cell.has_run("pretrain")):
                pretrain_with(cell.pretrain)
    with _turn_at(cell.train.logdir):
        if not (cell.has_diverged or cell.has_run("train")):
            train_with(cell.train)
        if not cell.has_diverged:
            for settings in cell.unscored():
                run_evaluation(settings)


@contextmanager
def _turn_at(run: Path) -> Iterator[None]:
    """Wait until no other job works on `run`, and leave a note in it if it diverges."""
    run.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(run.with_name(f".{run.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        logger.info("Waiting for another job to finish with %s.", run)
        held = lock.acquire(poll_interval=1)
    with held:
        try:
            yield
        except DivergedError as error:
            logger.warning("%s", error)
            outputs.write_text(run / DIVERGED, f"{error}\n")


if __name__ == "__main__":
    given = pickle.load(sys.stdin.buffer)
    sys.exit(exit_status(str(given), lambda: run_stages(given)))
