"""`sevir-tf train` with default settings, against tuned PyTorch."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Bench, Row, sevir_tf
from sevir_tf.runs.logs import METRICS, StepLog

WARM_STEPS = 4
LOSSES = {"mae": "reconstruction", "gan+mae": "adversarial"}


class Training(NamedTuple):
    first_step: float
    """Seconds from the start of the command."""
    warm_steps: list[float]
    peak_gib: float


def speed(bench: Bench) -> Iterator[Row]:
    for frames, optimization, loss in itertools.product([10, 3], ["maml", "joint"], LOSSES):
        sizes = {"n_support": frames, "n_query": frames, "batch_size": 2 * frames}
        ours = _train(bench, WARM_STEPS + 1, optimization=optimization, loss_fn=loss, **sizes)
        seconds = min(ours.warm_steps) / (2 if optimization == "maml" else 1)  # The default meta-batch is 2.
        flags = ["--tuned", "--frames", frames, "--steps", WARM_STEPS]
        torch = bench.torch("torch_reference", "time", optimization, LOSSES[loss], *flags)
        yield {
            "Regime": f"{optimization}, `{loss}`",
            "Frames": f"{frames} + {frames}",
            "s per event": seconds,
            "PyTorch": torch["seconds_per_event"],
            "Speed-up": torch["seconds_per_event"] / seconds,
            "Peak GiB": ours.peak_gib,
            "PyTorch GiB": torch["peak_gib"],
            "First step, s": ours.first_step,
        }


def memory(bench: Bench) -> Iterator[Row]:
    for meta_batch_size, steps, events in [(2, 2, 4), (16, 2, 4), (2, 16, 28)]:
        peak = _train(bench, steps, meta_batch_size=meta_batch_size, num_train=events).peak_gib
        yield {"MAML meta-batch": meta_batch_size, "Steps": steps, "Training events": events, "Peak GiB": peak}


def _train(bench: Bench, steps: int, **flags: object) -> Training:
    """Steps are timed from outside, by when their rows appear in metrics.csv."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        log, times = StepLog(Path(folder) / METRICS), list[float]()

        def watch(now: float) -> None:
            times.extend([now] * (len(log.steps()) - len(times)))

        flags |= {"sevir_data": bench.storms, "logdir": folder, "max_steps": steps, "log_every": 1, "num_validation": 1}
        peak = sevir_tf("train", watch=watch, **flags).peak_gib
    return Training(times[0], [after - before for before, after in itertools.pairwise(times)], peak)
