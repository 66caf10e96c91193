"""`sevir-tf train`, against PyTorch training the thesis's networks."""

import functools
import itertools
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench
from benchmarks.measure import call, sevir_tf
from benchmarks.tables import Goal, Results
from sevir_tf.data.sevir import INPUT_SIZE
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.logs import METRICS, StepLog
from sevir_tf.settings.training import TrainSettings

REGIMES = list(itertools.product(["joint", "maml"], ["mae", "gan"]))
_WARM_STEPS = {"joint": 4, "maml": 2}


class Training(NamedTuple):
    ends: dict[int, float]
    """For each step that was seen, the seconds from the start of the command to its end."""
    peak_gib: float

    @property
    def first_step(self) -> float:
        return min(self.ends.values())

    @property
    def best_step(self) -> float:
        return min(self._between(*steps) for steps in itertools.pairwise(self.ends))

    @property
    def mean_step(self) -> float:
        return self._between(min(self.ends), max(self.ends))

    def _between(self, earlier: int, later: int) -> float:
        return (self.ends[later] - self.ends[earlier]) / (later - earlier)


class Peer(NamedTuple):
    """The faster of PyTorch's two forms."""

    seconds: float
    peak_gib: float
    form: str


def recommended(bench: Bench) -> Results:
    """Its episodes differ, so our mean step, with reading and meta-learning, stands against PyTorch's best."""
    settings = TrainSettings.of(sevir_data=bench.storms)
    frames = settings.n_support + settings.n_query
    for size, steps in bench.sized([(settings.crop or INPUT_SIZE, 60), (INPUT_SIZE, 12)], [(16, 3)]):
        ours = _train(bench, steps, crop=size)
        seconds, peer = ours.mean_step / settings.meta_batch_size, _peer(bench, "joint", "mae", frames, size)
        task = f"{frames} frames of {size} px, {bench.precision}"
        yield {
            "An event": task,
            "Seconds": seconds,
            "PyTorch's U-Net": peer.seconds,
            "Form": peer.form,
            "Speed-up": peer.seconds / seconds,
            "Peak GiB": ours.peak_gib,
            "PyTorch GiB": peer.peak_gib,
        }
        yield Goal(f"Training the recommended model on {task}: speed-up", peer.seconds / seconds, "at least", 2)


def regimes(bench: Bench) -> Results:
    """The thesis's four regimes, on its episodes of 10 + 10 whole frames."""
    speed_ups = []
    for row in _regimes(bench, frames=10):
        yield row
        speed_ups.append(row["Speed-up"])
        yield Goal(f"{row['Regime']}: memory over PyTorch's", row["Peak GiB"] / row["PyTorch GiB"], "at most", 1.25)
    yield Goal("The four regimes: geometric mean speed-up", statistics.geometric_mean(speed_ups), "at least", 1.6)


def small_regimes(bench: Bench) -> Results:
    yield from _regimes(bench, frames=3)


def start(bench: Bench) -> Results:
    """The seconds from the start of the command to the end of its first step."""
    for recipe in bench.sized(["recommended", "thesis_maml_gan"], ["recommended"]):
        train, run, cache = functools.partial(_train, bench, config=recipe), bench.new_folder(), bench.new_folder()
        without_cache = train(1, cache="").first_step
        # The second step shows that the first one's checkpoint is whole.
        first = train(2, run=run, cache=cache, checkpoint_every=1).first_step
        later = {"Repeated": train(1, cache=cache).first_step, "Resumed": train(1, run=run, cache=cache).first_step}
        yield {"Seconds to the first step": f"`{recipe}`", "Without a cache": without_cache, "First": first, **later}
        for name, seconds in later.items():
            share = seconds / without_cache
            yield Goal(f"{name} `{recipe}`: time to the first step, over that without a cache", share, "at most", 0.5)


def memory(bench: Bench) -> Results:
    """MAML's memory must grow neither with the meta-batch nor over time."""
    for meta_batch_size, steps in bench.sized([(2, 1), (16, 1), (2, 8)], [(2, 1)]):
        peak = _train(bench, steps, config="thesis_maml_mae", meta_batch_size=meta_batch_size).peak_gib
        yield {"MAML meta-batch": meta_batch_size, "Steps": steps, "Peak GiB": peak}


def tricks(bench: Bench) -> Results:
    """What each tuned operation gains."""
    for optimization, loss in bench.sized(REGIMES, REGIMES[1:2]):
        slowdowns = call("tricks.slowdowns", optimization, loss, bench.sized(INPUT_SIZE, 16)).result
        yield {"Slowdown without it": f"{optimization}, `{loss}`", **slowdowns}


def _regimes(bench: Bench, frames: int) -> Results:
    """Both sides take one event a step, and count their best step."""
    size = bench.sized(INPUT_SIZE, 32)
    for optimization, loss in bench.sized(REGIMES, REGIMES[1:3]):
        flags = {"batch_size": 2 * frames} if optimization == "joint" else {"meta_batch_size": 1}
        flags |= {"config": f"thesis_{optimization}_{loss}", "n_support": frames, "n_query": frames, "crop": size}
        ours = _train(bench, 1 + _WARM_STEPS[optimization], **flags)
        peer = _peer(bench, optimization, loss, 2 * frames, size)
        yield {
            "Regime": f"{optimization}, `{loss}`",
            "Frames": f"{frames} + {frames}, {bench.precision}",
            "Seconds": ours.best_step,
            "PyTorch": peer.seconds,
            "Form": peer.form,
            "Speed-up": peer.seconds / ours.best_step,
            "Peak GiB": ours.peak_gib,
            "PyTorch GiB": peer.peak_gib,
        }


@functools.cache
def _peer(bench: Bench, optimization: str, loss: str, frames: int, size: int) -> Peer:
    repeats = _WARM_STEPS[optimization] * INPUT_SIZE // max(size, 64)
    forms = bench.torch("train", optimization == "maml", loss == "gan", frames, size, bench.precision, repeats)
    return min(Peer(done.result, done.peak_gib, form) for form, done in forms.items())


def _train(
    bench: Bench, steps: int, run: Path | None = None, cache: Path | str | None = None, **flags: object
) -> Training:
    """Time steps from outside, by when their rows appear in metrics.csv, and end the run before it validates."""
    run, data = run or bench.new_folder(), bench.storms
    log, ends, start = StepLog(run / METRICS), dict[int, float](), time.time()
    latest = Checkpoints(run).latest()
    resumed_at = int(latest["step"]) if latest else 0

    def has_seen_enough() -> bool:
        step = max(log.steps(), default=0)
        # A killed run leaves rows beyond its checkpoint, which are older than this command.
        if step > resumed_at and (seconds := log.path.stat().st_mtime - start) > 0:
            ends.setdefault(step, seconds)
        return len(ends) >= steps

    environment = {"SEVIR_TF_CACHE": str(bench.new_folder() if cache is None else cache)}
    flags |= {"sevir_data": data, "logdir": run, "max_steps": 1000, "log_every": 1} | bench.sized({}, {"width": 2})
    return Training(ends, sevir_tf("train", environment=environment, watch=has_seen_enough, **flags).peak_gib)
