"""The functions and classes that `sevir_tf` offers under its own name."""

from sevir_tf.data.scene import Scene as Scene
from sevir_tf.data.vil import kg_per_m2_to_vil as kg_per_m2_to_vil
from sevir_tf.data.vil import vil_to_kg_per_m2 as vil_to_kg_per_m2
from sevir_tf.reports.evaluation import Evaluation as Evaluation
from sevir_tf.workflows.evaluate import evaluate as evaluate
from sevir_tf.workflows.export import export as export
from sevir_tf.workflows.fetch import fetch as fetch
from sevir_tf.workflows.ingest import ingest as ingest
from sevir_tf.workflows.inspect import inspect as inspect
from sevir_tf.workflows.loading import load as load
from sevir_tf.workflows.predict import predict as predict
from sevir_tf.workflows.pretrain import pretrain as pretrain
from sevir_tf.workflows.reading import episodes as episodes
from sevir_tf.workflows.reading import read_event as read_event
from sevir_tf.workflows.simulate import simulate as simulate
from sevir_tf.workflows.train import train as train
