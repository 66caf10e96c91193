"""Damaged data is found, all of it, and only what is damaged is left out."""

import h5py
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from tests import commands
from tests.archives import editing, editing_catalog, linked_copy


@pytest.fixture
def archive(storms, tmp_path):
    return linked_copy(storms, tmp_path / "archive")


@pytest.fixture(scope="module")
def stormiest(storms):
    """The ids, from the highest peak of VIL down."""
    return pd.read_csv(storms / "CATALOG.csv").query("img_type == 'vil'").nlargest(8, "data_max").id.tolist()


def damaged(archive):
    return {(fault.id, fault.image_type) for fault in sevir_tf.inspect(sevir_data=archive).faults}


def test_every_damaged_event_is_listed_and_the_remedy_drops_only_those(archive, stormiest, tmp_path, capsys):
    lost = sorted(stormiest[:4])
    for event_id in lost:
        with editing(archive, event_id, "lght") as (file, _):
            del file[event_id]
    assert commands.sevir_tf("inspect", sevir_data=archive, output=tmp_path / "ids.csv") == 2
    said = capsys.readouterr()
    assert all(f"no dataset '{event_id}'" in said.out for event_id in lost)
    assert "--usable_catalog" in said.err
    assert pd.read_csv(tmp_path / "ids.csv").dropna().id.tolist() == lost

    assert commands.sevir_tf("inspect", sevir_data=archive, usable_catalog=tmp_path / "usable.csv") == 0
    after = sevir_tf.inspect(sevir_data=archive, sevir_catalog=tmp_path / "usable.csv")
    assert not after.faults
    assert after.events.query("split == 'excluded'").id.tolist() == lost
    with pytest.raises(UserError, match="which is an input"):
        sevir_tf.inspect(sevir_data=archive, sevir_catalog=tmp_path / "usable.csv", output=archive / "CATALOG.csv")


@pytest.mark.parametrize(("image_type", "first_row"), [("vil", 0), ("vil", 1), ("ir069", 0), ("ir107", 180)])
@pytest.mark.slow
def test_the_zeros_of_an_unfinished_download_are_refused(archive, stormiest, image_type, first_row):
    with editing(archive, stormiest[0], image_type) as (file, index):
        file[image_type][index, first_row:] = 0
        file[image_type][index, 0, 0, 0] = first_row
    assert damaged(archive) == {(stormiest[0], image_type)}
    with pytest.raises(UserError, match="never finished"):
        sevir_tf.read_event(archive, stormiest[0])


def test_flashes_that_never_arrived_are_refused(archive):
    event_id = pd.read_csv(archive / "CATALOG.csv").query("img_type == 'lght'").nlargest(1, "data_max").id.item()
    with editing(archive, event_id, "lght") as (file, _):
        file[event_id][-2:] = 0
    assert damaged(archive) == {(event_id, "lght")}


@pytest.mark.slow
def test_dry_events_and_garbled_or_absent_ranges_are_no_damage(archive, stormiest):
    dry, drizzle = stormiest[:2]
    for event_id, peak in ((dry, 0), (drizzle, 7)):
        with editing(archive, event_id, "vil") as (file, index):
            file["vil"][index] = 0
            file["vil"][index, 5, 5, 5] = peak
    for listed in (7.0, 70, 7e9, None):
        with editing_catalog(archive) as table:
            table.loc[table.img_type != "vil", ["data_min", "data_max"]] = -26879998047
            table.loc[(table.id == dry) & (table.img_type == "vil"), "data_max"] = listed and 0
            table.loc[(table.id == drizzle) & (table.img_type == "vil"), "data_max"] = listed
        assert not damaged(archive)


def test_a_flat_file_with_other_keys_lists_them(tmp_path):
    with h5py.File(tmp_path / "nowcast.h5", "w") as file:
        file["IN_vil"], file["OUT_vil"] = [0], [0]
    with pytest.raises(UserError, match="its keys are IN_vil, OUT_vil"):
        sevir_tf.train(train_data=tmp_path / "nowcast.h5", logdir=tmp_path / "run")
