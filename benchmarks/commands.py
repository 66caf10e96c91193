"""The other commands, from start to exit. Each is a thin layer over the Python function of its name."""

from benchmarks.bench import Bench
from benchmarks.data import large_catalog
from benchmarks.measure import sevir_tf
from benchmarks.tables import Results, Row
from sevir_tf.data.sevir import EVENT_FRAMES
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.simulator.noaa import REGION
from sevir_tf.data.simulator.writer import noaa_period


def speed(bench: Bench) -> Results:
    def timed(task: str, command: str, *words: object, suffix: str | None = None, **flags: object) -> Row:
        """With a `suffix`, which is empty for a folder, the command gets a new `--output`."""
        output = {} if suffix is None else {"output": bench.new_folder() / f"output{suffix}"}
        done = sevir_tf(command, *words, **flags, **output)
        return {"Command": f"`{command}`", "Task": task, "Seconds": done.seconds, "Peak GiB": done.peak_gib}

    data = {"sevir_data": bench.storms}
    yield timed("`--help`", "train", "--help")
    for rows in bench.sized([1000, 76_000], [1000]):
        yield timed(f"a catalog of {rows:,} rows", "inspect", sevir_catalog=large_catalog(bench, rows))
    for events in bench.sized([3, 20], [3]):
        yield timed(f"{events} events", "simulate", num_events=events, suffix="")
        yield timed(f"{events} events from a folder", "fetch", source=bench.storms, num_events=events, suffix="")
    for events in bench.sized([1, 3], [1]):
        feed, (start, end) = bench.new_folder() / "feed", noaa_period(events)
        sevir_tf("simulate", output=feed, format="noaa", num_events=events)
        period = {"goes": feed / "goes", "mrms": feed / "mrms", "start": start.isoformat(), "end": end.isoformat()}
        task = f"{events * EVENT_FRAMES} frames of one square, from a folder"
        yield timed(task, "ingest", "--region", *REGION, suffix="", **period)
    for pairs in bench.sized([8, 128], [2]):
        flags = {"batch_size": pairs, "max_steps": 2, "logdir": bench.new_folder()} | bench.sized({}, {"width": 2})
        yield timed(f"2 steps of {pairs} pairs", "pretrain", **data, **flags)

    outage = data | {"event": open_archive(bench.storms).events[0].id, "mode": "after_support"}
    for name in bench.sized(["recommended", "thesis"], ["recommended"]):
        model = {"model": getattr(bench, name)}
        yield timed(f"{name}, 39 frames to NetCDF", "predict", suffix=".nc", **model, **outage)
        yield timed(name, "export", suffix="", **model)
    yield timed("recommended, 1 event", "evaluate", model=bench.recommended, num_test=1, **data)
    yield timed("1 run", "compare", runs=bench.recommended, suffix=".csv")
