"""The functions and classes that `sevir_tf` offers under its own name."""

from sevir_tf.data.scene import Scene
from sevir_tf.data.vil import kg_per_m2_to_vil, vil_to_kg_per_m2
from sevir_tf.reports.evaluation import Evaluation
from sevir_tf.workflows.evaluate import evaluate
from sevir_tf.workflows.export import export
from sevir_tf.workflows.fetch import fetch
from sevir_tf.workflows.ingest import ingest
from sevir_tf.workflows.inspect import inspect
from sevir_tf.workflows.loading import episodes, load, read_event
from sevir_tf.workflows.predict import predict
from sevir_tf.workflows.pretrain import pretrain
from sevir_tf.workflows.simulate import simulate
from sevir_tf.workflows.train import train

__all__ = [
    "Evaluation",
    "Scene",
    "episodes",
    "evaluate",
    "export",
    "fetch",
    "ingest",
    "inspect",
    "kg_per_m2_to_vil",
    "load",
    "predict",
    "pretrain",
    "read_event",
    "simulate",
    "train",
    "vil_to_kg_per_m2",
]
