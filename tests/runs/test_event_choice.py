"""A run is its recorded events, settings and weights, and not its paths."""

import shutil

import numpy as np
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.model import open_model
from sevir_tf.runs.warm_start import find_warm_start, with_model_settings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.training.datasets import open_dataset
from sevir_tf.training.pairs import PairDataset
from tests.archives import editing, editing_catalog, linked_copy, write_flat_file


@pytest.fixture
def archive(storms, tmp_path):
    return linked_copy(storms, tmp_path / "archive")


def choose(recorded=None, **flags):
    return open_dataset(TrainSettings.parse(flags), recorded).chosen


@pytest.mark.parametrize(("image_type", "split"), [("vil", "train"), ("ir069", "validation"), ("lght", "train")])
def test_other_values_under_the_same_id_are_refused(archive, image_type, split):
    recorded = choose(sevir_data=archive).record
    event_id = recorded.ids(split)[0]
    with editing(archive, event_id, image_type) as (file, index):
        if image_type == "lght":
            del file[event_id]
            file[event_id] = np.ones((3, 5), "float32")
        else:
            file[image_type][index, :, :, 37] += 1
    with pytest.raises(UserError, match=f"data of 1 of the run's events has changed.*{event_id}"):
        choose(recorded, sevir_data=archive)


def test_pretraining_refuses_other_values_too(archive):
    settings = PretrainSettings.parse({"sevir_data": archive})
    recorded = PairDataset(settings).record
    with editing(archive, recorded.ids("pretrain")[0], "ir107") as (file, index):
        file["ir107"][index, :, :, 0] += 1
    with pytest.raises(UserError, match="has changed"):
        PairDataset(settings, recorded)


def test_other_peaks_matter_only_where_they_draw_the_events(archive):
    records = [choose(sevir_data=archive, storm_sampling=power).record for power in (0, 1)]
    with editing_catalog(archive) as table:
        table.loc[table.img_type == "vil", "data_max"] /= 2
    assert choose(records[0], sevir_data=archive).train
    with pytest.raises(UserError, match="has changed"):
        choose(records[1], sevir_data=archive, storm_sampling=1)


def test_an_event_that_is_lost_is_named_before_a_run_and_refused_during_it(archive, caplog):
    recorded = choose(sevir_data=archive).record
    lost = recorded.ids("train")[0]
    with editing_catalog(archive) as table:
        table.loc[(table.id == lost) & (table.img_type == "ir069"), "file_name"] = "absent.h5"
    with pytest.raises(UserError, match=rf"lacks 1 of the events.*{lost} \(file not found: absent.h5\)"):
        choose(recorded, sevir_data=archive)
    for begin in (
        lambda: choose(sevir_data=archive),
        lambda: PairDataset(PretrainSettings.parse({"sevir_data": archive})),
        lambda: sevir_tf.episodes(archive, "train"),
    ):
        caplog.clear()
        begin()
        assert f"file not found: 1\n    {lost} (absent.h5)" in caplog.text


def test_a_run_does_not_need_its_test_events_to_resume(archive):
    first = choose(sevir_data=archive)
    with editing_catalog(archive) as table:
        table.loc[table.id.isin(first.record.ids("test"))] = None
    assert choose(first.record, sevir_data=archive).train == first.train


@pytest.mark.slow
def test_a_flat_file_may_move_and_grow_but_not_change(storms, run, tmp_path):
    scene = sevir_tf.read_event(storms, open_model(run).record.ids("train")[0])
    recorded = choose(train_data=write_flat_file(tmp_path / "first.h5", [scene[:3]])).record
    assert choose(recorded, train_data=write_flat_file(tmp_path / "grown.h5", [scene[:4]])).record.flat_length == 3
    for frames, message in (([0, 1, 3], "other frames"), ([0, 1], "has only 2")):
        with pytest.raises(UserError, match=message):
            choose(recorded, train_data=write_flat_file(tmp_path / "other.h5", [scene[frames]]))


@pytest.mark.slow
def test_the_model_that_a_run_started_from_may_move_or_be_gone_but_not_be_another(storms, run, tmp_path):
    def begin(**flags):
        settings = with_model_settings(TrainSettings.parse({"sevir_data": storms, "logdir": tmp_path / "run", **flags}))
        RunFolder(settings.logdir).check("train", settings)
        return settings, find_warm_start(settings, open_dataset(settings).chosen)

    first = shutil.copytree(run, tmp_path / "first")
    settings, start = begin(model=first)
    with RunFolder(settings.logdir).claim("train", settings, start.record, simulated=True, last_step=9):
        shutil.copytree(run / "checkpoints", settings.logdir / "checkpoints")
    moved = first.rename(tmp_path / "moved")
    for path in (moved, first):
        resumed, again = begin(model=path)
        assert (resumed.width, again.z_scores) == (2, start.z_scores)
        assert again.record.splits.equals(start.record.splits)

    state = Checkpoints(moved).best()
    Checkpoints(moved).save_best(1, state | {"generator/head/kernel": state["generator/head/kernel"] + 1}, 0.0)
    with pytest.raises(UserError, match="whose weights differ"):
        begin(model=moved)
    with pytest.raises(UserError, match="--model was"):
        begin(width=2)


@pytest.mark.slow
def test_a_run_that_died_before_its_first_checkpoint_may_be_repeated_with_more_of_them(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    RunFolder(folder).check("train", TrainSettings.of(folder / "config.yaml", checkpoint_every=1))
