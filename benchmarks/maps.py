"""One time step of the recommended model at full width, on a continent and on a tenth of it."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Bench, Row, best_seconds, run, sevir_tf

MAPS_KM = [(1104, 1712), (3500, 5400)]
SUPPORT_FRAMES = [3, 10]


def speed(bench: Bench) -> Iterator[Row]:
    model = bench.scratch / "maps"
    sevir_tf("train", sevir_data=bench.storms, logdir=model, max_steps=1, num_validation=1)
    for rows, columns in MAPS_KM:
        for support in SUPPORT_FRAMES:
            words = map(str, [model, bench.storms, rows, columns, support])
            done = run([sys.executable, "-m", "benchmarks.maps", *words])
            adapting, predicting = json.loads(done.output)
            yield {
                "Map, km": f"{columns:,} x {rows:,}",
                "Support frames": support,
                "Adapting, s": adapting,
                "Predicting a frame, s": predicting,
                "Peak GiB": done.peak_gib,
            }


def _time_step(path: str, storms: str, rows: int, columns: int, support: int) -> list[float]:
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


if __name__ == "__main__":
    print(json.dumps(_time_step(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))))
