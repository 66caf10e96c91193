"""Weather radar from satellite imagery, adapted to each storm from its last few radar frames.

    model = sevir_tf.train(config="recommended", sevir_data="sevir/", logdir="run")
    print(sevir_tf.evaluate(model, sevir_data="sevir/").scores)
    sevir_tf.export(model, output="served/1")

Names are imported on first use, so that the command line starts without TensorFlow.
"""

import sys
from typing import TYPE_CHECKING, Any

from sevir_tf import errors

if TYPE_CHECKING:
    from sevir_tf import metrics, networks
    from sevir_tf.sweeps.workflows import compare, sweep
    from sevir_tf.workflows.public import *  # noqa: F403

if sys.platform == "win32":
    raise ImportError("sevir-tf needs the file locks and signals of Linux. On Windows, install it under WSL 2.")

__version__ = "0.2.0"
# ruff: noqa: F405
__all__ = [
    "Evaluation",
    "Scene",
    "compare",
    "episodes",
    "errors",
    "evaluate",
    "export",
    "fetch",
    "ingest",
    "inspect",
    "kg_per_m2_to_vil",
    "load",
    "metrics",
    "networks",
    "predict",
    "pretrain",
    "read_event",
    "simulate",
    "sweep",
    "train",
    "vil_to_kg_per_m2",
]


def __getattr__(name: str) -> Any:
    if name == "metrics":
        import sevir_tf.metrics

        return sevir_tf.metrics
    if name == "networks":
        import sevir_tf.networks

        return sevir_tf.networks
    if name in ("sweep", "compare"):
        from sevir_tf.sweeps import workflows

        return getattr(workflows, name)
    if name in __all__:
        from sevir_tf.workflows import public

        return getattr(public, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
