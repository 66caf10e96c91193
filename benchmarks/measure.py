"""Running and timing processes. The peers import this too, so it needs only the standard library."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

Watch = Callable[[], bool]
"""It is called fifty times a second, and ends the process by returning True."""


class Finished(NamedTuple):
    seconds: float
    peak_gib: float
    output: str

    @property
    def result(self) -> Any:
        """What the function of a `call` returned."""
        return json.loads(self.output.splitlines()[-1])


def sevir_tf(
    *words: object, environment: dict[str, str] | None = None, watch: Watch | None = None, **flags: object
) -> Finished:
    """Run one of our commands."""
    named = [word for name, value in flags.items() for word in (f"--{name}", value)]
    return run([sys.executable, "-m", "sevir_tf", *map(str, (*words, *named))], environment, watch)


def call(
    function: str, *arguments: object, python: str = sys.executable, environment: dict[str, str] | None = None
) -> Finished:
    """Call "module.function" of this package in a fresh process, with its own memory. Paths arrive as strings."""
    module, name = function.split(".")
    script = f"import json, sys; from benchmarks.{module} import {name} as f"
    script += "; print(json.dumps(f(*json.loads(sys.argv[1]))))"
    return run([python, "-c", script, json.dumps(arguments, default=str)], environment)


def run(command: list[str], environment: dict[str, str] | None = None, watch: Watch | None = None) -> Finished:
    """Run a command with some more environment variables, and raise a RuntimeError if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, has_seen_enough = time.perf_counter(), False
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=os.environ | (environment or {}))
        while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0] and watch:
            if has_seen_enough := has_seen_enough or watch():
                os.kill(process.pid, signal.SIGKILL)  # `process.kill` could collect it, and its usage would be lost.
            time.sleep(0.02)
        seconds, (_, process.returncode, usage) = time.perf_counter() - start, ended
        output.seek(0), errors.seek(0)
        if process.returncode and not has_seen_enough:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
        return Finished(seconds, usage.ru_maxrss / 2**20, output.read())


def _seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the best of some calls after a first one."""
    function()
    return min(_seconds(function) for _ in range(repeats))


def repeats_for(frames: int) -> int:
    """Return how often both sides repeat a prediction. A short one varies more."""
    return max(2, 30 // frames)
