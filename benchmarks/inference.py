"""Predicting and adapting from Python and from the SavedModel, against the thesis's U-Net in PyTorch."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.measure import best_seconds, call, repeats_for, sevir_tf
from benchmarks.tables import Goal, Results
from sevir_tf.data.scene import Scene
from sevir_tf.data.sevir.source import SevirSource

_SUPPORT_FRAMES = 10


def speed(bench: Bench) -> Results:
    counts, episodes = bench.sized(([1, 10, 39], [3, 10]), ([1], [2]))

    @functools.cache
    def peer(precision: str) -> dict[int, float]:
        forms = [done.result for done in bench.torch("predict", counts, precision).values()]
        return dict(zip(counts, np.min(forms, axis=0).tolist(), strict=True))

    ways = dict.fromkeys([("Python", "float32"), ("SavedModel", "float32"), ("Python", bench.precision)])
    for name in bench.sized(["recommended", "thesis"], ["recommended"]):
        paths = {"Python": getattr(bench, name), "SavedModel": bench.new_folder() / "export"}
        sevir_tf("export", model=paths["Python"], output=paths["SavedModel"])
        for interface, precision in ways:
            path, labels = paths[interface], {"Model": name, "Interface": interface, "Precision": precision}
            predicting, adapting = call("inference.time_tasks", path, bench.storms, precision, counts, episodes).result
            for count, ours in zip(counts, predicting, strict=True):
                theirs = peer(precision)[count]
                task = {"Task": f"predict {count}", "Seconds": ours}
                yield labels | task | {"PyTorch's U-Net": theirs, "Speed-up": theirs / ours}
                if name == "recommended":
                    yield Goal(f"Predicting {count}, {interface}, {precision}: speed-up", theirs / ours, "at least", 2)
            for count, ours in zip(episodes, adapting, strict=True):
                task = {"Task": f"adapt on {count}, predict {count}", "Seconds": ours}
                yield labels | task | {"PyTorch's U-Net": "", "Speed-up": ""}


def time_tasks(path: str, storms: str, precision: Any, counts: list[int], episodes: list[int]) -> list[list[float]]:
    """Return the seconds to predict each of `counts` frames, and to adapt on and predict each of `episodes`."""
    source = SevirSource(Path(storms))
    scene = source.read(source.events[0], range(source.frame_count))
    support, query = scene[:_SUPPORT_FRAMES], scene[_SUPPORT_FRAMES:].without("vil")
    is_export = Path(path, "saved_model.pb").exists()
    predict, adapt_and_predict = _from_export(path) if is_export else _from_python(path, precision, support)
    return [
        [best_seconds(functools.partial(predict, query[:count]), repeats_for(count)) for count in counts],
        [best_seconds(functools.partial(adapt_and_predict, support[-count:], query[:count]), 2) for count in episodes],
    ]


def _from_python(path: str, precision: Any, support: Scene) -> tuple[Callable[..., object], Callable[..., object]]:
    """The model that predicts has adapted, as it has in an outage."""
    from sevir_tf import load

    model = load(path, precision=precision)
    return model.adapt(support).predict, lambda support, query: model.adapt(support).predict(query)


def _from_export(path: str) -> tuple[Callable[..., object], Callable[..., object]]:
    """An export keeps nothing between calls, so it predicts from the satellite alone."""
    import tensorflow as tf

    saved = tf.saved_model.load(path)

    def tensors(scene: Scene, prefix: str = "") -> dict[str, Any]:
        return {prefix + name: tf.constant(images.astype(np.float32)) for name, images in scene.items()}

    def predict(query: Scene) -> object:
        return saved.signatures["serving_default"](**tensors(query))["vil"].numpy()

    def adapt_and_predict(support: Scene, query: Scene) -> object:
        return saved.signatures["adapt_and_predict"](**tensors(query), **tensors(support, "support_"))["vil"].numpy()

    return predict, adapt_and_predict
