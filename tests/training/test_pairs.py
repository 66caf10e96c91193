import itertools
from datetime import datetime, timedelta

import h5py
import numpy as np
import pytest

from sevir_tf.data.sevir.archive import open_archive
from sevir_tf.data.sevir.reader import EventReader
from sevir_tf.data.splits import split_events
from sevir_tf.errors import UserError
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.parallel import Share
from sevir_tf.training.pairs import PairDataset, pretraining_events
from tests.archives import catalog_table, write_archive

DAYS = {f"R{day:02}": datetime(2019, 1, 1) + timedelta(days=day) for day in range(10)} | {"T": datetime(2019, 7, 1)}


def archive_of(folder, times, without_radar):
    table = catalog_table(times)
    table[~(table.id.isin(without_radar) & (table.img_type == "vil"))].to_csv(folder / "CATALOG.csv", index=False)
    return open_archive(None, folder / "CATALOG.csv")


def chosen(archive, **settings):
    return {event.id for event in pretraining_events(archive, PretrainSettings.parse(settings))}


def take(dataset, count, first_step=0, share=None, devices=1):
    return list(itertools.islice(dataset.batches(first_step, share or Share(), devices), count))


@pytest.mark.parametrize("has_radar", [True, False])
def test_satellite_only_events_count_unless_they_give_away_held_out_hours(tmp_path, has_radar):
    extra = {
        "early": datetime(2018, 5, 1),
        "near_validation": DAYS["R09"] - timedelta(hours=3),
        "late": datetime(2019, 6, 1, 1),
        "near_late": datetime(2019, 5, 31, 23),
    }
    archive = archive_of(tmp_path, DAYS | extra, list(extra if has_radar else DAYS | extra))
    assert chosen(archive) == {"early", *list(DAYS)[:9]}


@pytest.mark.parametrize(("without_radar", "added"), [(["extra"], {"extra": datetime(2019, 8, 1)}), (list(DAYS), {})])
def test_a_random_split_holds_out_what_training_does(tmp_path, without_radar, added):
    train = split_events(archive_of(tmp_path, DAYS, []).events, "random", 7).train
    archive = archive_of(tmp_path, DAYS | added, without_radar)
    assert chosen(archive, split="random", split_seed=7) == {*added, *(event.id for event in train)}


def test_an_archive_of_test_events_is_refused(tmp_path):
    with pytest.raises(UserError, match="leaves none of its 1 events"):
        chosen(archive_of(tmp_path, {"T": DAYS["T"]}, ["T"]))


@pytest.mark.parametrize("max_offset", [0, 2])
def test_partners_follow_their_anchors_in_an_archive_without_radar(tmp_path, max_offset):
    write_archive(tmp_path, filled=0)
    (tmp_path / "data/vil/vil.h5").unlink()
    with h5py.File(tmp_path / "data/ir107/ir107.h5", "r+") as file:
        file["ir107"][0] = np.broadcast_to(np.arange(49, dtype="int16"), (192, 192, 49))
    settings = PretrainSettings.parse({"sevir_data": tmp_path, "batch_size": 32, "crop": 16, "max_offset": max_offset})
    (batch,) = take(PairDataset(settings), 1)
    assert list(batch["frames"]) == ["ir069", "ir107", "lght"]
    anchors, partners = batch["frames"]["ir107"][:, 0, 0, 0].reshape(2, -1)
    assert anchors.tolist() == [0, 6, 12, 18, 24, 30, 36, 42] * 4
    assert set(partners - anchors) == set(range(max_offset + 1))


def test_steps_and_shares_are_parts_of_one_sequence(storms):
    dataset = PairDataset(PretrainSettings.parse({"sevir_data": storms, "batch_size": 12, "crop": 16}))
    whole = take(dataset, 4)[3]
    np.testing.assert_equal(take(dataset, 1, first_step=3)[0], whole)
    parts = [batch for worker in (0, 1) for batch in take(dataset, 2, 3, Share(worker, 2), devices=2)]
    assert len({tuple(batch["seed"]) for batch in parts}) == 4
    for name, frames in whole["frames"].items():
        sides = np.concatenate([np.split(batch["frames"][name], 2) for batch in parts], axis=1)
        np.testing.assert_array_equal(np.concatenate(sides), frames)


def test_a_worker_reads_only_its_share(storms, monkeypatch):
    dataset = PairDataset(PretrainSettings.parse({"sevir_data": storms, "batch_size": 40, "crop": 16}))
    read, asked = EventReader.read, []
    monkeypatch.setattr("sevir_tf.training.pairs.read_ahead", lambda read, jobs, ahead: map(read, jobs))
    monkeypatch.setattr(EventReader, "read", lambda *given: asked.append(given[1].id) or read(*given))
    for worker in range(5):
        take(dataset, 1, share=Share(worker, 5))
    assert sorted(asked) == dataset.record.splits.id.tolist()
