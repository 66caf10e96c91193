"""The other commands, from start to exit, with a full-size model."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.data import large_catalog
from benchmarks.measure import Bench, Row, best_seconds, run, sevir_tf
from sevir_tf.data.sevir.archive import open_archive


def speed(bench: Bench) -> Iterator[Row]:
    data = {"sevir_data": bench.storms}
    model, event = {"model": bench.model}, open_archive(bench.storms).events[0].id
    timed = {
        "`--help`": ("train", "--help"),
        "`inspect`, a catalog of 76,000 rows": ("inspect", {"sevir_catalog": large_catalog(bench, 76_000)}),
        "`simulate`, 10 events": ("simulate", {"num_events": 10, "output": bench.scratch / "ten"}),
        "`fetch`, 10 events from a folder": (
            "fetch",
            {"source": bench.storms, "num_events": 10, "output": bench.scratch / "fetched"},
        ),
        "`pretrain`, 2 steps of 128 pairs": ("pretrain", data | {"max_steps": 2, "logdir": bench.scratch / "encoder"}),
        "`evaluate`, 1 event": ("evaluate", data | model | {"num_test": 1}),
        "`evaluate`, 8 events": ("evaluate", data | model),
        "`evaluate`, 8 events, `--report false`": ("evaluate", data | model | {"report": False}),
        "`compare`": ("compare", {"runs": bench.model, "output": bench.scratch / "table.csv"}),
        "`predict`, 39 frames to NetCDF": (
            "predict",
            data | model | {"event": event, "mode": "after_support", "output": bench.scratch / "a.nc"},
        ),
        "`export`": ("export", model | {"output": bench.scratch / "export"}),
    }
    for task, (command, flags) in timed.items():
        done = sevir_tf(command, **flags) if isinstance(flags, dict) else sevir_tf(command, flags)
        yield {"Task": task, "Seconds": done.seconds, "Peak GiB": done.peak_gib}
    # In a process of its own: every later child would inherit this one's peak memory.
    seconds = float(run([sys.executable, "-m", "benchmarks.commands", str(bench.storms)]).output)
    yield {"Task": "All scores of one event's systems", "Seconds": seconds, "Peak GiB": ""}


def _seconds_to_score(storms: Path) -> float:
    from sevir_tf.data.episodes import EpisodeShape, read_case
    from sevir_tf.data.sevir.source import SevirSource
    from sevir_tf.system.cluster import Cluster
    from sevir_tf.verification.systems import SYSTEMS
    from sevir_tf.verification.tally import tally_all

    source = SevirSource(storms)
    case = read_case(source, source.events[0], EpisodeShape(10, 10))
    predictions = dict.fromkeys(SYSTEMS, case.query["vil"][::-1].astype(np.float32))
    return best_seconds(lambda: tally_all(Cluster(), [lambda: case], lambda _: predictions, spatial=True))


if __name__ == "__main__":
    print(_seconds_to_score(Path(sys.argv[1])))
