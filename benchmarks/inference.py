"""Predicting and adapting from Python and from the SavedModel, against tuned PyTorch at the same precision."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.measure import Bench, Row, best_seconds, run, sevir_tf

TASKS = [(0, 1), (0, 10), (0, 39), (3, 3), (10, 10)]
"""Support and query frames."""


def speed(bench: Bench) -> Iterator[Row]:
    export = bench.scratch / "inference_export"
    sevir_tf("export", model=bench.model, output=export)
    for precision, models in {"float32": [bench.model, export], "mixed_bfloat16": [bench.model]}.items():
        baseline = bench.torch("torch_inference", precision, json.dumps(TASKS))
        for model in models:
            command = [sys.executable, "-m", "benchmarks.inference", str(model), str(bench.storms), precision]
            for (support, query), ours, torch in zip(TASKS, json.loads(run(command).output), baseline, strict=True):
                yield {
                    "Interface": "SavedModel" if model == export else "Python",
                    "Precision": precision,
                    "Task": f"adapt on {support}, predict {query}" if support else f"predict {query}",
                    "Seconds": ours,
                    "PyTorch": torch,
                    "Speed-up": torch / ours,
                }


def _time_tasks(path: str, storms: str, precision: Any) -> list[float]:
    import tensorflow as tf

    import sevir_tf

    call: Callable[[Any, Any], object]
    if tf.saved_model.contains_saved_model(path):
        saved = tf.saved_model.load(path)

        def call(support: Any, query: Any) -> object:
            signature = saved.signatures["adapt_and_predict" if support else "serving_default"]
            return signature(**query, **{f"support_{name}": images for name, images in support.items()})["vil"].numpy()
    else:
        model = sevir_tf.load(path, precision=precision)

        def call(support: Any, query: Any) -> object:
            return (model.adapt(support) if support else model).predict(query)

    episode = next(iter(sevir_tf.episodes(storms, n_support=10, n_query=39)))
    seconds = []
    for n_support, n_query in TASKS:
        support = {name: images[:n_support] for name, images in episode["support"].items() if n_support}
        query = {name: images[:n_query] for name, images in episode["query"].items() if name != "vil"}
        seconds.append(best_seconds(functools.partial(call, support, query)))
    return seconds


if __name__ == "__main__":
    print(json.dumps(_time_tasks(*sys.argv[1:])))
