"""Few-shot weather radar from satellite imagery, on the SEVIR dataset.

    episode = next(iter(sevir_tf.episodes("sevir/", split="test")))
    sevir_tf.load("models/my_run").adapt(episode["support"]).predict(episode["query"])

Names are imported on first use, so that the command line starts without TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sevir_tf import errors

if TYPE_CHECKING:
    from sevir_tf import metrics
    from sevir_tf.workflows.loading import episodes, load

__all__ = ["episodes", "errors", "load", "metrics"]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("sevir_tf.metrics")
    if name in __all__:
        return getattr(importlib.import_module("sevir_tf.workflows.loading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
