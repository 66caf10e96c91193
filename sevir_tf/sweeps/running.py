"""Running a cell in a process of its own: TensorFlow never gives back the memory of a traced graph."""

import importlib
import logging
import multiprocessing
import signal
import sys
from types import FrameType

import filelock

from sevir_tf.errors import DivergedError, StoppedError
from sevir_tf.sweeps.cells import Cell, Stage
from sevir_tf.sweeps.scored import DIVERGED, LABEL
from sevir_tf.system import outputs
from sevir_tf.system.console import exit_status

logger = logging.getLogger(__name__)

_STOPS = (signal.SIGINT, signal.SIGTERM)


def run_cell(cell: Cell) -> None:
    """Returns once the cell has finished, diverged or failed. A signal is passed on, and raised when it has saved."""
    outputs.write_text(cell.train.logdir.parent / LABEL, cell.label)
    process = multiprocessing.get_context("spawn").Process(target=_work, args=(cell,))
    received: list[int] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        received.append(number)
        if process.pid:
            process.terminate()

    handlers = {number: signal.signal(number, pass_on) for number in _STOPS}
    try:
        process.start()
        if received:
            process.terminate()
        process.join()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    status = process.exitcode or 0
    if stops := received or [number for number in _STOPS if status in (-number, 128 + number)]:
        raise StoppedError(f"Stopped in the cell ({cell}). The same command resumes.", 128 + stops[0])
    if status < 0:
        logger.error("The cell was killed by signal %d. Check that it fits in memory.", -status)


def _work(cell: Cell) -> None:
    def run_stages() -> None:
        for stage in cell.stages:
            _run_stage(stage)
            if stage.diverged:
                return

    sys.exit(exit_status(str(cell), run_stages))


def _run_stage(stage: Stage) -> None:
    """Of several jobs that need one stage, the first runs it, and the others wait and find it done."""
    stage.folder.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(stage.folder.with_name(f".{stage.folder.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        logger.info("Waiting for another job to finish with %s.", stage.folder)
        held = lock.acquire(poll_interval=1)
    with held:
        if stage.finished or stage.diverged:
            return
        try:
            importlib.import_module(f"sevir_tf.cli.commands.{stage.command}").run(stage.settings)
        except DivergedError as error:
            logger.warning("%s", error)
            outputs.write_text(stage.folder / DIVERGED, f"{error}\n")
        else:
            stage.record_finished()
        sys.stdout.flush()
