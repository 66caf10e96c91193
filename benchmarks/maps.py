"""One time step of the recommended model, on a continent and on a tenth of it."""

import time
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.measure import best_seconds, call
from benchmarks.tables import Results

MAPS_KM = [(1104, 1712), (3500, 5400)]


def speed(bench: Bench) -> Results:
    for rows, columns in bench.sized(MAPS_KM, [(400, 400)]):
        for support in bench.sized([3, 10], [2]):
            done = call("maps.time_step", bench.recommended, bench.storms, rows, columns, support)
            adapting, predicting = done.result
            yield {
                "Map, km": f"{columns:,} x {rows:,}",
                "Support frames": support,
                "Adapting, s": adapting,
                "Predicting a frame, s": predicting,
                "Peak GiB": done.peak_gib,
            }


def time_step(path: str, storms: str, rows: int, columns: int, support: int) -> list[float]:
    """The map repeats one simulated event, with a site down in every repetition."""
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
    model.adapt(scene)  # One graph serves every size, so this warms it.
    start = time.perf_counter()
    adapted = model.adapt(frames)
    return [time.perf_counter() - start, best_seconds(lambda: adapted.predict(now), repeats=1)]
