"""An archive from after SEVIR's time, whose radar has holes."""

import h5py
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.runs.model import open_model
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.verification.held_out import held_out_events
from tests.commands import TINY
from tests.released import inputs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """R1 and S4 lack a quarter of their radar. The four events are from 2024 and 2025."""
    folder = inputs.write_archive(tmp_path_factory.mktemp("own"))
    catalog = pd.read_csv(folder / "CATALOG.csv", parse_dates=["time_utc"])
    holed = catalog.id.isin(["R1", "S4"]) & (catalog.img_type == "vil")
    for name in catalog.file_name[holed]:
        with h5py.File(folder / "data" / name, "r+") as file:
            file["vil"][0, :192, :192] = 255
    catalog = catalog.assign(time_utc=catalog.time_utc + pd.DateOffset(years=6), pct_missing=0.25 * holed)
    catalog.to_csv(folder / "CATALOG.csv", index=False)
    return folder


def test_the_usual_split_says_which_flag_to_give(archive, tmp_path):
    with pytest.raises(UserError, match="move --test_date"):
        sevir_tf.train(sevir_data=archive, logdir=tmp_path)


@pytest.mark.parametrize(("max_missing", "ids"), [(0.2, [b"R2"]), (0.25, [b"R1", b"R2"])])
def test_events_with_holes_are_admitted_up_to_a_share(archive, max_missing, ids):
    episodes = sevir_tf.episodes(archive, "train", 1, 1, test_date="2025-06-01", max_missing=max_missing)
    assert [episode["id"].numpy() for episode in episodes] == ids


def test_a_run_keeps_its_date_and_share_for_scoring_and_an_earlier_date_leaks_nothing(archive, tmp_path):
    flags = TINY | {"optimization": "joint", "batch_size": 2, "max_steps": 1}
    model = sevir_tf.train(sevir_data=archive, logdir=tmp_path, test_date="2025-06-01", max_missing=0.3, **flags)
    assert model.stored.record.splits.split.tolist() == ["train", "train", "validation", "test"]
    result = sevir_tf.evaluate(model, sevir_data=archive, report=False, xla=False)
    assert set(pd.read_csv(result.path.with_stem(f"{result.path.stem}_events")).pixels) == {2 * 384**2 * 3 // 4}

    assert result.scores.split.iloc[0] == "test set of the date split at 2025-06-01 with up to 30% of radar missing"
    with pytest.raises(UserError, match="--max_missing cannot add"):
        sevir_tf.evaluate(model, sevir_data=archive, subset="validation", max_missing=0.5)

    earlier = EvaluateSettings(model=tmp_path, sevir_data=archive, test_date="2024-01-01")
    assert list(held_out_events(earlier, open_model(tmp_path)).cases) == ["S4"]
