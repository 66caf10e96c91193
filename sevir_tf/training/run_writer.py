"""What a run writes as it goes: logs, TensorBoard summaries and checkpoints."""

import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sevir_tf.errors import DivergedError
from sevir_tf.runs.checkpoints import Checkpoints, State
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.logs import METRICS, VALIDATION, StepLog
from sevir_tf.runs.record import Record
from sevir_tf.settings.run import RunSettings
from sevir_tf.system import outputs
from sevir_tf.system.cluster import Cluster
from sevir_tf.system.tensorflow_files import failing_as_os_error

logger = logging.getLogger(__name__)

_BOARD = "tensorboard"


class Validation(NamedTuple):
    error: float
    """The score by which the best checkpoint is chosen. Lower is better."""
    scores: Mapping[str, float]
    picture: NDArray[np.uint8] | None
    """One frame for TensorBoard, as (height, width, 3) bytes."""


class RunWriter:
    """Every worker reads the run folder, and only the one for which `writes` is true changes it."""

    def __init__(self, folder: Path, writes: bool, simulated: bool) -> None:
        self.folder, self._writes, self.simulated = folder, writes, simulated
        self.checkpoints = Checkpoints(folder)
        self.metrics, self.validations = StepLog(folder / METRICS), StepLog(folder / VALIDATION)
        self._label = "simulated/" if simulated else ""
        best = self.checkpoints.best()
        self._lowest_error = float(best["validation_error"]) if best else math.inf
        with self._writing_board():
            self._board = tf.summary.create_file_writer(str(folder / _BOARD)) if writes else None

    def rewind(self, step: int, ends_a_row: bool) -> None:
        """Drop the rows that an unbroken run would not have at `step`, such as the last one of a shorter run."""
        if self._writes:
            self.metrics.keep(lambda logged: logged < step or (logged == step and ends_a_row))
            self.validations.keep(lambda logged: logged <= step)

    def log(self, step: int, values: Mapping[str, float]) -> None:
        """Add a row of mean losses to metrics.csv and to TensorBoard."""
        if self._writes:
            self.metrics.append(step, values)
            self._plot("train", step, values)

    def save(self, step: int, state: State) -> None:
        """Write a checkpoint, unless a weight is not finite."""
        if not all(np.isfinite(array).all() for array in state.values() if array.dtype.kind == "f"):
            raise DivergedError(
                f"The weights are not finite after step {step}. The last good checkpoint stands. "
                "Start a new run with a lower --lr."
            )
        if self._writes:
            self.checkpoints.save(step, state)

    def record(self, step: int, validation: Validation, model: State) -> None:
        """Log a validation, and keep `model` as the best checkpoint if none has done better."""
        if not self._writes:
            return
        if math.isnan(validation.error):
            instead = "the latest one" if self._lowest_error == math.inf else "an earlier one"
            logger.warning(
                "Step %d has no validation score, so its checkpoint is not the best: %s is used.", step, instead
            )
        if validation.error < self._lowest_error:
            self._lowest_error = validation.error
            self.checkpoints.save_best(step, model, validation.error)
        self.validations.append(step, validation.scores)  # Last, since the row says that this step is done with.
        self._plot("validation", step, validation.scores, validation.picture)

    def _plot(
        self, group: str, step: int, values: Mapping[str, float], picture: NDArray[np.uint8] | None = None
    ) -> None:
        assert self._board is not None
        with self._writing_board(), self._board.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(f"{self._label}{group}/{name}", value)
            if picture is not None:
                tf.summary.image(f"{self._label}{group}/satellite, prediction, truth", picture[np.newaxis])
            self._board.flush()

    @contextmanager
    def _writing_board(self) -> Iterator[None]:
        with outputs.writing(self.folder / _BOARD), failing_as_os_error():
            yield


@contextmanager
def open_run_writer(
    command: str, settings: RunSettings, record: Record, simulated: bool, last_step: int, cluster: Cluster
) -> Iterator[RunWriter]:
    """Yield the run's writer, once the first worker has claimed the folder. The other workers wait for that."""
    claim = RunFolder(settings.logdir).claim(command, settings, record, simulated, last_step)
    with claim if cluster.is_chief else nullcontext():
        cluster.gather(None)
        yield RunWriter(settings.logdir, cluster.is_chief, simulated)
