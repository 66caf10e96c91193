"""The loop: runs a trainer until a step, with logs, checkpoints and validation. Resuming is the ordinary case."""

import logging
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tqdm import tqdm

from sevir_tf.data.pipeline import as_tensors
from sevir_tf.errors import StoppedError, UserError
from sevir_tf.runs.checkpoints import State
from sevir_tf.settings.run import RunSettings
from sevir_tf.system.cluster import Cluster
from sevir_tf.training.datasets import Batches
from sevir_tf.training.run_writer import RunWriter, Validation
from sevir_tf.training.trainer import Trainer

logger = logging.getLogger(__name__)

_WINDOW = "window/"


@dataclass
class Loop:
    trainer: Trainer
    writer: RunWriter
    cluster: Cluster
    settings: RunSettings
    data: Batches
    validate_every: int = sys.maxsize
    validate: Callable[[State], Validation] | None = None
    constants: State = field(default_factory=dict)
    """Arrays that every checkpoint holds beside the trainer's state."""
    shows_progress: bool = True
    _window: dict[str, list[float]] = field(default_factory=dict, init=False)
    """The values of each log since the last row of metrics.csv, which the next row averages."""

    def run_until(self, last_step: int) -> None:
        """Take steps from the latest checkpoint, or from the start, until `last_step` is saved and validated."""
        if self.cluster.is_chief:
            logger.info(
                "Training on %s, in %s, on %s.", self.cluster.describe(), self.trainer.precision, self.data.description
            )
            logger.info("The run is %s.", self.writer.folder)
        step = self._resume()
        if step < last_step:
            self.writer.rewind(step, ends_a_row=not self._window)
        if step and self._validates(step, last_step) and self.cluster.gather(self._lacks_validation(step))[0]:
            self._validate(step)
        if step == last_step:
            return
        batches = as_tensors(self.data.batches(step, self.cluster.share, len(self.cluster.devices)))
        with self._progress_bar(step, last_step) as bar:
            received: list[int] = []  # A signal that comes too late for a checkpoint stops the next step.
            while step < last_step:
                with self.cluster.noting_stops(received):
                    step = self._train_to_checkpoint(step, last_step, batches, bar, received)
                if self._validates(step, last_step):
                    self._validate(step)

    def _resume(self) -> int:
        state = self.writer.checkpoints.latest()
        step = int(state["step"]) if state else 0
        if len(set(self.cluster.gather(step))) > 1:
            raise UserError(f"The workers see different checkpoints. Put {self.writer.folder} on a shared disk.")
        if state:
            self.trainer.restore(state)
            self._window = {name: state[_WINDOW + name].tolist() for name in state["window"]}
            logger.info("Resuming %s at step %d.", self.writer.folder, step)
        elif logged := max(self.writer.metrics.steps(), default=0):
            logger.warning("The run ended at step %d, before its first checkpoint. Starting again.", logged)
        return step

    def _train_to_checkpoint(
        self, step: int, last_step: int, batches: Iterator[Any], bar: tqdm[Any], received: list[int]
    ) -> int:
        while True:
            step += 1
            for name, value in self.trainer.step(step, batches).items():
                kept = self._window.setdefault(name, [])
                if not math.isnan(value):  # A step that was skipped in float16 has no loss.
                    kept.append(value)
            if step % self.settings.log_every == 0 or step == last_step:
                means = {name: float(np.mean(values or math.nan)) for name, values in self._window.items()}
                self.writer.log(step, means | self.trainer.counters())
                bar.set_postfix(loss=f"{means['loss']:.4g}", refresh=False)
            if step % self.settings.log_every == 0:
                self._window = {}
            bar.update()
            stop = max(self.cluster.gather(max(received, default=0)))
            if (
                stop
                or step == last_step
                or step % self.settings.checkpoint_every == 0
                or self._validates(step, last_step)
            ):
                self._save(step)
                # Gathered again, for a signal during the save, and so that no worker exits before it is done.
                if stop := max(self.cluster.gather(max(received, default=0))):
                    raise StoppedError(f"Stopped and saved at step {step}. The same command resumes.", 128 + stop)
                return step

    def _save(self, step: int) -> None:
        window = {_WINDOW + name: np.array(values, np.float64) for name, values in self._window.items()}
        names = {"window": np.array(list(self._window), str)}
        self.writer.save(step, self.trainer.state() | self.constants | window | names)

    def _validates(self, step: int, last_step: int) -> bool:
        return self.validate is not None and (step % self.validate_every == 0 or step == last_step)

    def _lacks_validation(self, step: int) -> bool:
        return step not in self.writer.validations.steps()

    def _validate(self, step: int) -> None:
        assert self.validate is not None
        model = self.trainer.model_state() | self.constants
        self.writer.record(step, self.validate(model), model)

    def _progress_bar(self, step: int, last_step: int) -> tqdm[Any]:
        # In a cluster's log file, a line a minute is enough.
        interval = 0.2 if sys.stderr.isatty() else 60
        name = "Training (simulated)" if self.writer.simulated else "Training"
        return tqdm(
            desc=name,
            initial=step,
            total=last_step,
            unit="step",
            mininterval=interval,
            maxinterval=interval,
            disable=not (self.shows_progress and self.cluster.is_chief),
        )
