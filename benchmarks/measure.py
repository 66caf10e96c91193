"""Running and timing processes."""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, object]

# PyTorch is fastest with an allocator that keeps its memory. TensorFlow's own does so by default.
_TUNED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "40000000000"}


class Finished(NamedTuple):
    seconds: float
    peak_gib: float
    output: str


@dataclass(frozen=True)
class Bench:
    scratch: Path
    torch_python: str

    @property
    def storms(self) -> Path:
        return self.scratch / "storms"

    @functools.cached_property
    def model(self) -> Path:
        """A full-size MAML model. One small step is enough, since speed does not depend on the weights."""
        flags = {"config": "thesis_maml_mae", "crop": 16, "max_steps": 1, "num_validation": 1}
        sevir_tf("train", sevir_data=self.storms, logdir=self.scratch / "model", **flags)
        return self.scratch / "model"

    def torch(self, module: str, *words: object) -> Any:
        command = [self.torch_python, "-m", f"benchmarks.{module}", *map(str, words)]
        return json.loads(run(command, _TUNED_ALLOCATOR).output)


def sevir_tf(*words: object, watch: Callable[[], None] | None = None, **flags: object) -> Finished:
    named = [word for name, value in flags.items() for word in (f"--{name}", value)]
    return run([sys.executable, "-m", "sevir_tf", *map(str, (*words, *named))], watch=watch)


def run(
    command: list[str], environment: dict[str, str] | None = None, watch: Callable[[], None] | None = None
) -> Finished:
    """`watch` is called fifty times a second."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=os.environ | (environment or {}))
        while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0] and watch:
            watch()
            time.sleep(0.02)
        seconds, (_, process.returncode, usage) = time.perf_counter() - start, ended
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        return Finished(seconds, usage.ru_maxrss / 2**20, output.read())


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The best of some calls after a first one."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def table(rows: Iterable[Row]) -> Iterator[str]:
    for number, row in enumerate(rows):
        if number == 0:
            yield f"| {' | '.join(row)} |\n{'|---' * len(row)}|"
        yield f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row.values())} |"
