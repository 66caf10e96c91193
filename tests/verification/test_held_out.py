import dataclasses
from datetime import datetime

import pandas as pd
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.runs.leaks import Leak
from sevir_tf.runs.model import open_model
from sevir_tf.runs.record import Record, official_period
from sevir_tf.runs.warm_start import find_warm_start, with_model_settings
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.training.datasets import open_dataset
from sevir_tf.verification.held_out import held_out_events
from tests.archives import add_event, editing_catalog, linked_copy, write_flat_file


def held_out(model, archive, **settings):
    return held_out_events(EvaluateSettings(model=model.path, sevir_data=archive, **settings), model)


def left_out(model, archive):
    return dict(held_out(model, archive).left_out.to_numpy().tolist())


def scored(model, storms, **settings):
    try:
        return set(held_out(model, storms, **settings).cases)
    except UserError as error:
        assert "the model has seen" in str(error)  # noqa: PT017
        return set()


def ids(model, split):
    return set(model.record.splits.id[model.record.splits.split == split])


@pytest.mark.slow
def test_each_subset_is_the_run_s_own(run, storms):
    model = open_model(run)
    assert scored(model, storms) == ids(model, "test")
    assert scored(model, storms, subset="validation") == ids(model, "validation")


@pytest.mark.parametrize("knows_ids", [True, False])
@pytest.mark.slow
def test_no_other_split_brings_back_an_event_that_the_model_has_seen(run, storms, knows_ids):
    model = open_model(run)
    test = ids(model, "test")
    if not knows_ids:
        model = dataclasses.replace(model, record=Record(official_period()))
    assert set().union(*(scored(model, storms, split="random", split_seed=seed) for seed in range(30))) == test


@pytest.mark.slow
def test_nor_does_a_catalog_with_other_dates(run, storms, tmp_path):
    catalog = pd.read_csv(storms / "CATALOG.csv", parse_dates=["time_utc"])
    catalog.assign(time_utc=catalog.time_utc + pd.Timedelta(days=400)).to_csv(tmp_path / "later.csv")
    model = open_model(run)
    assert scored(model, storms, sevir_catalog=tmp_path / "later.csv") == ids(model, "test")


@pytest.mark.slow
def test_an_event_that_shares_time_with_a_pretrained_one_is_left_out(run, storms):
    model = open_model(run)
    first, second = model.record.splits[model.record.splits.split == "test"].itertuples()
    neighbour = pd.DataFrame([{"id": "R1", "time_utc": first.time_utc + pd.Timedelta(hours=1), "split": "pretrain"}])
    model = dataclasses.replace(model, record=Record(pd.concat([model.record.splits, neighbour])))
    assert scored(model, storms) == {second.id}
    assert left_out(model, storms) == {first.id: Leak.HOURS}


def trained_as(model, tmp_path, /, **flags):
    """The model with the settings and the record that `train` would give it with these flags."""
    settings = with_model_settings(TrainSettings.parse({"logdir": tmp_path / "new", **flags}))
    find_warm_start(settings, open_dataset(settings).chosen).record.write(tmp_path / "record")
    return dataclasses.replace(model, settings=settings, record=Record.read(tmp_path / "record"))


@pytest.mark.parametrize("method", ["date", "random"])
@pytest.mark.slow
def test_the_recorded_sets_stay_when_the_archive_grows(run, storms, tmp_path, method):
    model = trained_as(open_model(run), tmp_path, sevir_data=storms, split=method)
    grown = linked_copy(storms, tmp_path / "grown")
    add_event(grown, "A1", datetime(2019, 5, 31, 23))
    add_event(grown, "A2", datetime(2019, 8, 1))
    assert scored(model, grown, subset="validation") == ids(model, "validation")
    assert scored(model, grown) == ids(model, "test") | ({"A2"} if method == "date" else set())


@pytest.mark.slow
def test_test_events_that_vanish_are_named_with_their_file(run, storms, tmp_path):
    model, archive = open_model(run), linked_copy(storms, tmp_path)
    add_event(archive, "A1", datetime(2019, 8, 1))
    (first, second), trained = sorted(ids(model, "test")), min(ids(model, "train"))
    with editing_catalog(archive) as table:
        table.loc[table.id.isin([first, trained]) & (table.img_type == "vil"), "file_name"] = "absent.h5"
        table.loc[table.id == second] = None
    assert left_out(model, archive) == {first: "file not found: absent.h5", second: "no longer in the catalog"}


@pytest.mark.slow
def test_the_random_split_counts_the_events_that_overlap_training(run, storms, tmp_path, caplog):
    archive = linked_copy(storms, tmp_path / "archive")
    with editing_catalog(archive) as table:
        table["time_utc"] = datetime(2019, 1, 1)
    model = trained_as(open_model(run), tmp_path, sevir_data=archive, split="random")
    assert "1 of the test events overlap a training event" in caplog.text
    assert set(held_out(model, archive).overlapping) == scored(model, archive) == ids(model, "test")


@pytest.mark.slow
def test_a_run_inherits_what_its_initial_model_has_seen_and_validates_again(run, storms, tmp_path):
    earlier = open_model(run)
    model = trained_as(earlier, tmp_path, sevir_data=storms, model=run)
    assert ids(model, "pretrain") == ids(earlier, "train") | ids(earlier, "validation")
    assert scored(model, storms, subset="validation") == ids(earlier, "validation")
    assert not held_out(model, storms, subset="validation").overlapping
    redated = linked_copy(storms, tmp_path / "redated")
    with editing_catalog(redated) as table:
        table.loc[table.id.isin(ids(earlier, "validation")), "time_utc"] = datetime(2019, 9, 1)
    with pytest.raises(UserError, match="has seen this run's test event"):
        trained_as(earlier, tmp_path, sevir_data=redated, model=run)

    # An official model may have been trained on any event of the period, and that is said.
    own = trained_as(earlier, tmp_path, sevir_data=storms).record
    model = dataclasses.replace(model, record=own.started_from(Record(official_period()), "weights"))
    assert set(held_out(model, storms, subset="validation").overlapping) == ids(earlier, "validation")


def flat_file_of(storms, event_ids, path):
    return write_flat_file(path, [sevir_tf.read_event(storms, event_id)[30:32] for event_id in event_ids])


@pytest.mark.slow
def test_frames_of_a_flat_file_are_found_in_the_archive_under_any_name(run, storms, tmp_path):
    earlier = open_model(run)
    first, second = sorted(ids(earlier, "test"))
    path = flat_file_of(storms, [first], tmp_path / "frames.h5")
    model = trained_as(earlier, tmp_path, train_data=path)
    assert left_out(model, storms) == {first: Leak.FRAMES}
    assert scored(model, storms) == {second}
    assert left_out(dataclasses.replace(model, record=Record(official_period())), storms) == {first: Leak.FRAMES}
    with pytest.raises(UserError, match="trained on 2 frames"):
        held_out(model, None, test_data=path.rename(tmp_path / "renamed.h5"))

    testing = (tmp_path / "renamed.h5").rename(tmp_path / "synrad_testing.h5")
    assert scored(trained_as(earlier, tmp_path, train_data=testing), storms) == set()


@pytest.mark.slow
def test_frames_of_training_events_are_found_in_a_flat_file(run, storms, tmp_path):
    model = open_model(run)
    assert held_out(model, None, test_data=flat_file_of(storms, ids(model, "test"), tmp_path / "unseen.h5")).cases
    with pytest.raises(UserError, match="trained on 2 frames"):
        held_out(model, None, test_data=flat_file_of(storms, [min(ids(model, "train"))], tmp_path / "seen.h5"))
