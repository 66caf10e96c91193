"""Estimating the radar's motion and moving it on by 10 frames, against pysteps."""

from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.maps import MAPS_KM
from benchmarks.measure import best_seconds, call
from benchmarks.tables import Goal, Results
from sevir_tf.data.channels import FRAME_SECONDS
from sevir_tf.data.sevir.source import SevirSource

_SUPPORT_FRAMES, _LEADS = range(20, 24), 10


def speed(bench: Bench) -> Results:
    source, path = SevirSource(bench.storms), bench.scratch / "radar.npy"
    event = max(source.events, key=lambda event: event.peak_vil)
    vil = source.read(event, _SUPPORT_FRAMES, types=["vil"])["vil"][..., 0].astype(np.float32)
    for rows, columns in bench.sized([vil.shape[1:], MAPS_KM[0]], [vil.shape[1:]]):
        np.save(path, vil.take(range(rows), 1, mode="wrap").take(range(columns), 2, mode="wrap"))
        ours = call("motion.seconds", path, _LEADS).result
        theirs = call("pysteps_peer.seconds", path, _LEADS, python=bench.pysteps_python).result
        size = f"{columns:,} x {rows:,}"
        yield {"Map, km": size, "Seconds": ours, "pysteps": theirs, "Speed-up": theirs / ours}
        yield Goal(f"Extrapolating {_LEADS} frames of {size} km: speed-up", theirs / ours, "at least", 2)


def seconds(path: Path, count: int) -> float:
    from sevir_tf.system.startup import start_tensorflow

    start_tensorflow()
    from sevir_tf.translator.extrapolation import extrapolate

    support = np.load(path)[..., None]
    minutes = np.arange(1 - len(support), count + 1) * FRAME_SECONDS / 60
    return best_seconds(lambda: extrapolate(support, *np.split(minutes, [len(support)])))
