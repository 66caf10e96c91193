import math

import pytest

from sevir_tf.runs.model import open_model
from sevir_tf.system.cluster import Cluster
from sevir_tf.training.datasets import open_dataset
from sevir_tf.training.run_writer import RunWriter, Validation
from sevir_tf.workflows.validation import Validator


def validate(run, **changes):
    model = open_model(run)
    settings = model.settings.model_copy(update=changes)
    return Validator(model.config.model_copy(update=changes), settings, Cluster(), open_dataset(settings).validation)(
        model.state
    )


@pytest.mark.slow
def test_the_best_by_csi_is_the_highest(run):
    validation = validate(run, best_by="csi")
    assert -validation.error == validation.scores["mean_csi"] > 0
    assert validation.scores["mae"] == pytest.approx(open_model(run).state["validation_error"])


@pytest.mark.slow
def test_best_by_last_uses_the_latest_weights(run, tmp_path):
    validation, writer = validate(run, best_by="last"), RunWriter(tmp_path, writes=True, simulated=True)
    for step in (1, 2):
        writer.save(step, {})
        writer.record(step, validation, {})
    assert writer.checkpoints.for_use()["step"] == 2


@pytest.mark.slow
def test_the_lowest_error_is_kept_and_a_nan_prediction_never_is(run, tmp_path):
    diverged = validate(run, inner_lr=1e38, inner_steps=2)
    assert math.isnan(diverged.scores["mae"])
    writer = RunWriter(tmp_path, writes=True, simulated=True)
    for step, error in enumerate([3.0, 2.0, diverged.error, 2.5]):
        writer.record(step, Validation(error, {"mae": error}, None), {})
    assert writer.checkpoints.best()["step"] == 1


@pytest.mark.slow
def test_dry_validation_events_are_judged_by_mae_and_say_so(run, caplog):
    model = open_model(run)
    settings = model.settings.model_copy(update={"best_by": "csi"})
    case = open_dataset(settings).validation[0]()
    case.query["vil"][:] = 0
    config = model.config.model_copy(update={"optimization": "joint"})
    validation = Validator(config, settings, Cluster(), [lambda: case])(model.state)
    assert validation.error == validation.scores["mae"] > 0
    assert "MAE picks the best checkpoint" in caplog.text
