import pytest

from sevir_tf.errors import UserError
from sevir_tf.settings.archives import InspectSettings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.prediction import PredictSettings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.recipe_files import SHIPPED
from sevir_tf.settings.training import TrainSettings

EVENT = {"model": "run", "sevir_data": "sevir", "event": "S1"}
PERIOD = {"model": "run", "goes": "goes", "region": [33, -94, 38, -87], "start": "2024-05-09", "end": "2024-05-10"}


@pytest.mark.parametrize(
    ("kind", "flags", "idle", "reason"),
    [
        (InspectSettings, {}, {"split_seed": 1}, "--split date"),
        (TrainSettings, {"split": "random"}, {"test_date": "2019-01-01"}, "--split random"),
        (TrainSettings, {"optimization": "ridge"}, {"inner_steps": 2}, "--optimization ridge"),
        (TrainSettings, {"batch_norm": False}, {"query_norm": "query"}, "--batch_norm false"),
        (TrainSettings, {"train_data": "flat.h5"}, {"max_missing": 0.1}, "--train_data"),
        (PretrainSettings, {}, {"moco_momentum": 0.9}, "--method simclr"),
        (PretrainSettings, {"method": "simsiam"}, {"temperature": 1}, "--method simsiam"),
        (EvaluateSettings, {"model": "run", "config": "official"}, {"n_query": 3}, "--protocol all_frames"),
        (EvaluateSettings, {"model": "run", "test_data": "flat.h5"}, {"subset": "validation"}, "--test_data"),
        (EvaluateSettings, {"model": "run", "split": "date"}, {"split_seed": 1}, "--split date"),
        (EvaluateSettings, {"model": None}, {"batch_size": 1}, "a function"),
        (PredictSettings, EVENT | {"mode": "zero_shot"}, {"n_support": 3}, "--mode zero_shot"),
        (PredictSettings, PERIOD, {"radar_product": "LVL3_HighResVIL"}, "--goes and no --mrms"),
    ],
)
def test_a_setting_that_changes_nothing_is_named(caplog, kind, flags, idle, reason):
    kind.of(**flags).warn_of_unused()
    kind.of(**flags, **idle).warn_of_unused()
    assert caplog.messages == [f"--{name} has no effect with {reason}." for name in idle]


@pytest.mark.parametrize("recipe", [name for name in SHIPPED if name.startswith(("pretrain_", "recommended"))])
def test_a_recipe_sets_nothing_in_vain(recipe):
    kind = TrainSettings if recipe == "recommended" else PretrainSettings
    assert not kind.of(recipe).without_effect()


def test_a_period_takes_no_batch_size():
    with pytest.raises(UserError, match="--batch_size works only with --sevir_data"):
        PredictSettings.of(**PERIOD, batch_size=2)
