import math

import pytest

from sevir_tf.cluster import Cluster
from sevir_tf.data.corpus import open_corpus
from sevir_tf.evaluation.validation import Validator
from sevir_tf.learning.journal import Journal, Validation
from sevir_tf.runs.model import open_model


def validate(run, **changes):
    model = open_model(run)
    settings = model.settings.model_copy(update=changes)
    return Validator(settings, Cluster(), open_corpus(settings).validation)(model.state)


def test_the_best_by_csi_is_the_highest(run):
    validation = validate(run, best_by="csi")
    assert -validation.error == validation.scores["mean_csi"] > 0
    assert validation.scores["mae"] == pytest.approx(open_model(run).state["validation_error"])


def test_the_lowest_error_is_kept_and_a_nan_prediction_never_is(run, tmp_path):
    diverged = validate(run, inner_lr=1e38, inner_steps=2)
    assert math.isnan(diverged.scores["mae"])
    journal = Journal(tmp_path, writes=True, simulated=True)
    for step, error in enumerate([3.0, 2.0, diverged.error, 2.5]):
        journal.record(step, Validation(error, {"mae": error}, None), {})
    assert journal.checkpoints.best()["step"] == 1
