"""One time step of the recommended model, on a continent and on a tenth of it."""

import time
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.measure import call
from benchmarks.tables import Goal, Results

MAPS_KM = [(1104, 1712), (3500, 5400)]
_STEPS = [20, 2]
"""Both maps are timed for as long, so that a busy moment of the machine weighs the same in each."""


def speed(bench: Bench) -> Results:
    steps = []
    maps, counts = bench.sized((MAPS_KM, _STEPS), ([(200, 200), (400, 400)], [1, 1]))
    for (rows, columns), count in zip(maps, counts, strict=True):
        done = call("maps.time_step", bench.recommended, bench.storms, rows, columns, bench.sized(10, 2), count)
        adapting, predicting = done.result
        steps.append(adapting + predicting)
        yield {
            "Map, km": f"{columns:,} x {rows:,}",
            "Adapting, s": adapting,
            "Predicting a frame, s": predicting,
            "Peak GiB": done.peak_gib,
        }
    yield Goal("A step of the large map: seconds", steps[1], "at most", 20)
    yield Goal("A step of the large map: GiB", done.peak_gib, "at most", 4)
    yield Goal("A step of the large map: times that of a tenth", steps[1] / steps[0], "at most", 11)


def time_step(path: str, storms: str, rows: int, columns: int, support: int, count: int) -> list[float]:
    """Return the mean seconds of `count` steps. The map repeats one simulated event, with a site down each time."""
    from sevir_tf import load
    from sevir_tf.data.channels import PIXEL_KM
    from sevir_tf.data.holes import draw_hole
    from sevir_tf.data.sevir.source import SevirSource

    source, model = SevirSource(Path(storms)), load(path)
    scene = source.read(source.events[0], range(support))
    scene["vil"][:, draw_hole(np.random.default_rng(0), "disc", *scene["vil"].shape[1:3])] = 255
    frames = {"time": scene.times}
    for name, images in scene.items():
        for axis, km in ((1, rows), (2, columns)):
            images = images.take(range(km // PIXEL_KM[name]), axis, mode="wrap")
        frames[name] = images
    now = {name: values[-1:] for name, values in frames.items()}

    def step() -> list[float]:
        start = time.perf_counter()
        adapted = model.adapt(frames)
        middle = time.perf_counter()
        adapted.predict(now)
        return [middle - start, time.perf_counter() - middle]

    step()  # The first one traces the graphs, and touches fresh memory.
    return np.mean([step() for _ in range(count)], axis=0).tolist()
