"""Reading episodes and indexing catalogs."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from benchmarks.measure import Bench, Row, best_seconds, run
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.lightning import count_flashes
from sevir_tf.data.splits import split_events


def speed(bench: Bench) -> Iterator[Row]:
    for task, *arguments in [("episodes", bench.storms), ("h5py", bench.storms)]:
        done = run([sys.executable, "-m", "benchmarks.data", task, *map(str, arguments)])
        what = "`sevir_tf.episodes`" if task == "episodes" else "The same episodes by plain h5py"
        yield {"Task": what, "Result": f"{json.loads(done.output):.0f} a second", "Peak GiB": done.peak_gib}
    for rows in (76_000, 760_000):
        done = run([sys.executable, "-m", "benchmarks.data", "index", str(large_catalog(bench, rows))])
        yield {"Task": f"Index {rows:,} rows", "Result": f"{json.loads(done.output):.2f} s", "Peak GiB": done.peak_gib}


def large_catalog(bench: Bench, rows: int) -> Path:
    """The simulated catalog, repeated under new ids and times."""
    path = bench.scratch / f"catalog_{rows}.csv"
    catalog = pd.read_csv(bench.storms / "CATALOG.csv", parse_dates=["time_utc"])
    copy = np.arange(rows) // len(catalog)
    catalog = catalog.iloc[np.arange(rows) % len(catalog)]
    earlier = catalog.time_utc - pd.to_timedelta(copy * 601, "min").to_numpy()
    catalog.assign(id=catalog.id + np.char.mod("%05d", copy), time_utc=earlier).to_csv(path, index=False)
    return path


def _episodes_per_second(storms: Path) -> float:
    import sevir_tf

    episodes = sevir_tf.episodes(storms, "train")
    return len(episodes) / best_seconds(lambda: sum(1 for _ in episodes), repeats=10)


def _h5py_episodes_per_second(storms: Path) -> float:
    """As the official loader reads: whole events from open files, as float32, from which 20 frames are then taken."""
    events = split_events(open_archive(storms).events).train
    files = {path.relative_to(storms / "data").as_posix(): h5py.File(path) for path in storms.rglob("*.h5")}

    def read_all() -> None:
        for event in events:
            for name, (file_name, index) in event.entries.items():
                if name == "lght":
                    count_flashes(files[file_name][event.id][()], range(20)).astype(np.float32)
                else:
                    np.ascontiguousarray(files[file_name][name][index].astype(np.float32)[..., :20].transpose(2, 0, 1))

    return len(events) / best_seconds(read_all, repeats=10)


def _seconds_to_index(catalog: Path) -> float:
    return best_seconds(lambda: split_events(open_archive(None, catalog).events), repeats=1)


if __name__ == "__main__":
    tasks = {"episodes": _episodes_per_second, "h5py": _h5py_episodes_per_second, "index": _seconds_to_index}
    print(json.dumps(tasks[sys.argv[1]](Path(sys.argv[2]))))
