"""`sevir-tf train` in the thesis's regimes, against tuned PyTorch."""

import functools
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measure import Bench, Row, sevir_tf
from sevir_tf.runs.logs import METRICS, StepLog

WARM_STEPS = {"maml": 3, "joint": 6}
LOSSES = {"mae": "reconstruction", "gan+mae": "adversarial"}
REGIMES = {
    "MAML, `mae`": ("maml", "mae", {"adapt_layers": "all"}),
    "MAML, `gan+mae`": ("maml", "gan+mae", {"adapt_layers": "all"}),
    "joint, `gan+mae`": ("joint", "gan+mae", {}),
    "joint, `mae`": ("joint", "mae", {}),
}


class Training(NamedTuple):
    first_step: float
    """Seconds from the start of the command."""
    warm_steps: list[float]
    peak_gib: float


def speed(bench: Bench) -> Iterator[Row]:
    for frames in (10, 3):
        yield from _speed(bench, frames)


def _speed(bench: Bench, frames: int) -> Iterator[Row]:
    @functools.cache
    def baseline(optimization: str, loss: str) -> Any:
        flags = ["--tuned", "--frames", frames, "--steps", WARM_STEPS[optimization]]
        return bench.torch("torch_reference", "time", optimization, LOSSES[loss], *flags)

    for name, (optimization, loss, recipe) in REGIMES.items():
        sizes = {"n_support": frames, "n_query": frames} | (
            {"batch_size": 2 * frames} if optimization == "joint" else {}
        )
        ours = _train(bench, WARM_STEPS[optimization] + 1, optimization=optimization, loss_fn=loss, **sizes, **recipe)
        seconds = min(ours.warm_steps) / (2 if optimization == "maml" else 1)  # The default meta-batch is 2.
        torch = baseline(optimization, loss)
        yield {
            "Regime": name,
            "Frames": f"{frames} + {frames}",
            "s per event": seconds,
            "PyTorch": torch["seconds_per_event"],
            "Speed-up": torch["seconds_per_event"] / seconds,
            "Peak GiB": ours.peak_gib,
            "PyTorch GiB": torch["peak_gib"],
            "First step, s": ours.first_step,
        }


def recommended(bench: Bench) -> Iterator[Row]:
    """No peer has this model. A step is the default two episodes."""
    for width in (8, 32):
        ours = _train(bench, 12, width=width)
        yield {
            "Width": width,
            "s per step": statistics.median(ours.warm_steps),
            "Peak GiB": ours.peak_gib,
            "First step, s": ours.first_step,
        }


def memory(bench: Bench) -> Iterator[Row]:
    for meta_batch_size, steps, events in [(2, 1, 4), (16, 1, 4), (2, 8, 28)]:
        peak = _train(bench, steps, adapt_layers="all", meta_batch_size=meta_batch_size, num_train=events).peak_gib
        yield {"MAML meta-batch": meta_batch_size, "Steps": steps, "Training events": events, "Peak GiB": peak}


def _train(bench: Bench, steps: int, **flags: object) -> Training:
    """Steps are timed from outside, by when their rows appear in metrics.csv."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        path, times, start = Path(folder) / METRICS, list[float](), time.time()

        def watch() -> None:
            if len(StepLog(path).steps()) > len(times):
                times.append(path.stat().st_mtime - start)

        flags |= {"sevir_data": bench.storms, "logdir": folder, "max_steps": steps, "log_every": 1, "num_validation": 1}
        peak = sevir_tf("train", watch=watch, **flags).peak_gib
    if len(times) != steps:
        raise RuntimeError("Steps came faster than they were watched for.")
    return Training(times[0], [after - before for before, after in itertools.pairwise(times)], peak)
