"""`evaluate` with all systems and scores, and its report."""

import time
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import call, sevir_tf
from benchmarks.tables import Goal, Results

_FEW_EVENTS = 3
"""The report predicts up to three events again, so from this many on, it costs the same."""


def speed(bench: Bench) -> Results:
    for name, events in bench.sized({"recommended": 12, "thesis": 6}, {"recommended": 4}).items():
        model, output = getattr(bench, name), bench.new_folder() / "scores.csv"
        command = sevir_tf("evaluate", model=model, sevir_data=bench.storms, num_test=events, output=output)
        each = call("evaluation.seconds_per_event", model, bench.storms, events, bench.new_folder()).result
        yield {
            "Model": name,
            "Events": events,
            "The command, s": command.seconds,
            "Peak GiB": command.peak_gib,
            "Each further event, from Python, s": each,
        }
        if name == "recommended":
            yield Goal("`evaluate`, the recommended model: seconds an event", each, "at most", 0.8)


def seconds_per_event(model: str, storms: str, events: int, folder: str) -> float:
    """Time two warm calls in one process, whose difference does not suffer from the noise of starting."""
    from sevir_tf import evaluate

    def timed(name: str, count: int) -> float:
        start = time.perf_counter()
        result = evaluate(model, sevir_data=storms, num_test=count, output=Path(folder, f"{name}.csv"))
        seconds = time.perf_counter() - start
        if len(result.events.index.unique("id")) != count:
            raise RuntimeError(f"{storms} has fewer than {count} test events.")
        return seconds

    timed("cold", _FEW_EVENTS)
    few, many = timed("few", _FEW_EVENTS), timed("many", events)
    return (many - few) / (events - _FEW_EVENTS)
