"""Reading frames from a warm page cache, and indexing catalogs."""

import itertools
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from benchmarks.bench import Bench
from benchmarks.measure import best_seconds, call
from benchmarks.tables import Goal, Results
from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.lightning import count_flashes
from sevir_tf.data.splits import split_events

_FRAMES = 20
"""Of an episode, and of a batch."""


def speed(bench: Bench) -> Results:
    repeats = bench.sized(5, 1)
    loaders = {"`sevir_tf.episodes`": ["data.episodes_rate"]} | {
        f"What `train` reads for `{recipe}`": ["data.training_rate", recipe]
        for recipe in bench.sized(["recommended", "thesis_maml_mae", "thesis_joint_mae"], ["thesis_joint_mae"])
    }
    for name, function in loaders.items():
        rate = call(*function, bench.storms, repeats).result
        yield {"Loader": name, "Frames a second": rate}
        yield Goal(f"{name}: frames a second", rate, "at least", 3000)
    yield {"Loader": "Plain h5py", "Frames a second": call("data.h5py_rate", bench.storms, repeats).result}
    for rows in bench.sized([76_000, 760_000], [1000]):
        done = call("data.seconds_to_index", large_catalog(bench, rows))
        yield {"Rows of the catalog": f"{rows:,}", "Seconds to index": done.result, "Peak GiB": done.peak_gib}


def large_catalog(bench: Bench, rows: int) -> Path:
    """The simulated catalog, repeated under new ids and times."""
    path = bench.scratch / f"catalog_{rows}.csv"
    catalog = pd.read_csv(bench.storms / "CATALOG.csv", parse_dates=["time_utc"])
    copy = np.arange(rows) // len(catalog)
    catalog = catalog.iloc[np.arange(rows) % len(catalog)]
    earlier = catalog.time_utc - pd.to_timedelta(copy * 601, "min").to_numpy()
    catalog.assign(id=catalog.id + np.char.mod("%05d", copy), time_utc=earlier).to_csv(path, index=False)
    return path


def episodes_rate(storms: str, repeats: int) -> float:
    import sevir_tf

    episodes = sevir_tf.episodes(storms, "train")
    return _FRAMES * len(episodes) / best_seconds(lambda: sum(1 for _ in episodes), repeats)


def training_rate(recipe: str, storms: str, repeats: int) -> float:
    """Each timed stretch is whole epochs, so that what was read ahead before it and in it cancels."""
    from sevir_tf.settings.training import TrainSettings
    from sevir_tf.system.parallel import Share
    from sevir_tf.system.startup import start_tensorflow
    from sevir_tf.training.datasets import open_dataset

    start_tensorflow()
    from sevir_tf.data.pipeline import as_tensors

    dataset = open_dataset(TrainSettings.of(recipe, sevir_data=storms, batch_size=_FRAMES))
    batches, count = as_tensors(dataset.batches(0, Share(), 1)), 3 * len(dataset.chosen.train)
    return _FRAMES * count / best_seconds(lambda: sum(1 for _ in itertools.islice(batches, count)), repeats)


def h5py_rate(folder: str, repeats: int) -> float:
    """As the official loader reads: whole events from open files, as float32, from which 20 frames are then taken."""
    storms = Path(folder)
    events = split_events(open_archive(storms).events).train
    files = {path.relative_to(storms / "data").as_posix(): h5py.File(path) for path in storms.rglob("*.h5")}

    def read_all() -> None:
        for event in events:
            for name, (file_name, index) in event.entries.items():
                if name == "lght":
                    count_flashes(files[file_name][event.id][()], range(_FRAMES)).astype(np.float32)
                else:
                    whole = files[file_name][name][index].astype(np.float32)
                    np.ascontiguousarray(whole[..., :_FRAMES].transpose(2, 0, 1))

    return _FRAMES * len(events) / best_seconds(read_all, repeats)


def seconds_to_index(catalog: str) -> float:
    return best_seconds(lambda: split_events(open_archive(None, Path(catalog)).events), repeats=1)
