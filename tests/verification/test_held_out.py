import dataclasses

import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import official_training_period
from sevir_tf.runs.model import open_model
from sevir_tf.runs.warm_start import find_warm_start
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.verification.held_out import held_out_events


def scored(model, storms, **settings):
    try:
        return set(held_out_events(EvaluateSettings(model=model.path, sevir_data=storms, **settings), model).cases)
    except UserError as error:
        assert "the model has seen" in str(error)  # noqa: PT017
        return set()


def ids(model, split):
    return set(model.splits.id[model.splits.split == split])


def test_each_subset_is_the_run_s_own(run, storms):
    model = open_model(run)
    assert scored(model, storms) == ids(model, "test")
    assert scored(model, storms, subset="validation") == ids(model, "validation")


@pytest.mark.parametrize("knows_ids", [True, False])
def test_no_other_split_brings_back_an_event_that_the_model_has_seen(run, storms, knows_ids):
    model = open_model(run)
    test = ids(model, "test")
    if not knows_ids:
        model = dataclasses.replace(model, splits=official_training_period())
    assert set().union(*(scored(model, storms, split="random", split_seed=seed) for seed in range(30))) == test


def test_nor_does_a_catalog_with_other_dates(run, storms, tmp_path):
    catalog = pd.read_csv(storms / "CATALOG.csv", parse_dates=["time_utc"])
    catalog.assign(time_utc=catalog.time_utc + pd.Timedelta(days=400)).to_csv(tmp_path / "later.csv")
    model = open_model(run)
    assert scored(model, storms, sevir_catalog=tmp_path / "later.csv") == ids(model, "test")


def test_an_event_that_shares_time_with_a_pretrained_one_is_left_out(run, storms):
    model = open_model(run)
    first, second = model.splits[model.splits.split == "test"].itertuples()
    neighbour = pd.DataFrame([{"id": "R1", "time_utc": first.time_utc + pd.Timedelta(hours=1), "split": "pretrain"}])
    assert scored(dataclasses.replace(model, splits=pd.concat([model.splits, neighbour])), storms) == {second.id}


def test_a_run_inherits_what_its_initial_model_has_seen(run):
    model = open_model(run)
    settings = model.settings.model_copy(update={"model": run})
    assert ids(find_warm_start(settings, model.splits), "pretrain") == ids(model, "train") | ids(model, "validation")
    with pytest.raises(UserError, match="has seen this run's test event"):
        find_warm_start(settings, model.splits.assign(split="test"))
