"""Running every system over the held-out events."""

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from sevir_tf.cluster import Cluster
from sevir_tf.data.cases import Case
from sevir_tf.data.sampling import Arrays
from sevir_tf.errors import UserError
from sevir_tf.evaluation import scores, systems
from sevir_tf.evaluation.held_out import HeldOut
from sevir_tf.evaluation.result import Evaluation, Example
from sevir_tf.evaluation.tally import tally_all
from sevir_tf.hardware import choose_kernels
from sevir_tf.runs.model import StoredModel
from sevir_tf.settings.base import Xla
from sevir_tf.translator import Translator


def evaluate(model: StoredModel, held_out: HeldOut, cluster: Cluster, batch_size: int, xla: Xla) -> Evaluation:
    tf.config.experimental.enable_tensor_float_32_execution(False)  # GPUs would otherwise round to 10 bits.
    translator = Translator.of(model, choose_kernels("float32", xla))

    def predict(case: Case) -> Arrays:
        predictions = systems.predict(translator, case, batch_size)
        for system, vil in predictions.items():
            if np.isnan(vil.max()):
                raise UserError(f"The {system} prediction for {case.id} is NaN. Train with a lower --lr or --inner_lr.")
        return predictions

    own_count = len(range(cluster.share.worker, len(held_out.cases), cluster.share.workers))
    with tqdm(desc="Evaluating", total=own_count, unit="event", disable=None if cluster.is_chief else True) as bar:
        tallies = tally_all(cluster, list(held_out.cases.values()), predict, bar.update)
    by_event = scores.sum_by(tallies, "id")
    case = held_out.cases[(by_event.hits74 + by_event.misses74).idxmax()]()
    examples = [Example("The stormiest event", case, predict(case))] if cluster.is_chief else []
    simulated = model.simulated or held_out.simulated
    return Evaluation(model.path, held_out.protocol, held_out.split, simulated, tallies, examples)
