"""Few-shot weather radar from satellite imagery, on the SEVIR dataset.

    episode = next(iter(sevir_tf.episodes("sevir/", split="test")))
    sevir_tf.load("models/my_run").adapt(episode["support"]).predict(episode["query"])

Names are imported on first use, so that the command line starts without TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sevir_tf import errors

if TYPE_CHECKING:
    from sevir_tf import metrics, networks
    from sevir_tf.workflows.loading import episodes, load

__all__ = ["episodes", "errors", "load", "metrics", "networks"]


def __getattr__(name: str) -> Any:
    if name in ("metrics", "networks"):
        return importlib.import_module(f"sevir_tf.{name}")
    if name in __all__:
        return getattr(importlib.import_module("sevir_tf.workflows.loading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
