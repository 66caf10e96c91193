import os

import pandas as pd
import pytest

from sevir_tf.reports.curves import draw_curves
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.folder import RunFolder
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.sweeps.scored import DIVERGED, LABEL
from tests.commands import sevir_tf

SPLITS = pd.DataFrame({"id": ["S1"], "time_utc": ["2019-01-01"], "split": ["train"]})
RATIOS = {f"{name}{threshold}": 0.5 for name in ("csi", "pod", "sucr") for threshold in (74, 133)} | {"mean_csi": 0.5}
EVENT = {"id": "S2", "first_frame": 10, "frames": 10, "pixels": 99, "hits16": 3, "misses16": 4}


def scored_run(folder, mae=1.0, event=None, scores=None, **settings):
    """A run whose adapted MAE is `mae`, with 10 more zero-shot, and a best validation MAE of twice that."""
    with RunFolder(folder).claim(
        "train", TrainSettings.parse(settings | {"logdir": folder}), SPLITS, simulated=True, last_step=3
    ):
        Checkpoints(folder).save_best(2, {}, 2 * mae)
    pd.DataFrame({"step": [1, 2, 3], "mae": [50, 2 * mae, 40]}).to_csv(folder / "validation.csv", index=False)
    facts = {"events": 1, "frames": 10, "protocol": "few_shot", "split": "test set of a split", "data": "simulated"}
    systems = {"system": ["adapted", "zero_shot", "persistence"], "mae": [mae, mae + 10, 30]}
    pd.DataFrame(systems | RATIOS | facts | (scores or {})).to_csv(folder / "test_few_shot.csv", index=False)
    pd.DataFrame([EVENT | (event or {})]).to_csv(folder / "test_few_shot_events.csv", index=False)
    return folder


def compared(folder, *runs, **flags):
    assert sevir_tf("compare", *runs, output=folder / "out.csv", **flags) == 0
    return pd.read_csv(folder / "out.csv").set_index("label"), (folder / "out.md").read_text(encoding="utf-8")


def test_seeds_are_one_row_with_mean_spread_and_count(tmp_path):
    runs = [scored_run(tmp_path / f"m{seed}", mae, seed=seed) for seed, mae in enumerate([1, 2, 6, 99])]
    (runs[-1] / DIVERGED).touch()
    table, page = compared(tmp_path, *runs, scored_run(tmp_path / "j", 5, optimization="joint"))
    assert list(table.index) == ["optimization=maml", "optimization=joint", "baseline"]
    assert list(table.system) == ["adapted", "zero_shot", "persistence"]
    assert list(table.mae) == [3, 15, 30]
    maml = table.iloc[0]
    assert (maml.runs, maml.diverged, maml.best_validation_mae) == (3, 1, 6)
    assert maml.mae_std == pytest.approx(7**0.5)
    assert set(table.data) == {"simulated"}
    for words in ("3.00 ± 2.65", "3 (1 diverged)", "simulated events, test set of a split", "pooled over all events"):
        assert words in page
    assert (tmp_path / "out_curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_score_that_one_seed_lacks_has_no_mean(tmp_path):
    runs = scored_run(tmp_path / "a"), scored_run(tmp_path / "b", seed=1, scores={"sucr133": None})
    table, _ = compared(tmp_path, *runs, systems="both")
    assert list(table.mae) == [1, 11, 30]
    assert table.sucr133[:2].isna().all()


def test_encoders_count_by_their_settings_and_not_their_seed(tmp_path):
    runs = [scored_run(tmp_path / "plain")]
    for method, seed in [("moco", 0), ("moco", 1), ("simclr", 0)]:
        encoder = PretrainSettings.parse({"logdir": tmp_path / f"{method}{seed}", "method": method, "seed": seed})
        with RunFolder(encoder.logdir).claim("pretrain", encoder, SPLITS, simulated=True, last_step=3):
            runs.append(scored_run(tmp_path / f"from_{method}{seed}", seed=seed, encoder=encoder.logdir))
    assert compared(tmp_path, *runs)[0].runs.dropna().to_dict() == {
        "encoder=null": 1,
        "encoder=pretrained, pretrain.method=moco": 2,
        "encoder=pretrained, pretrain.method=simclr": 1,
    }


def test_a_variants_name_stays_text(tmp_path):
    run = scored_run(tmp_path / "variant/seed_0")
    (run.parent / LABEL).write_text(r"=a|<b>$\x$")
    table, page = compared(tmp_path, run)
    assert table.index[0] == r"'=a|<b>$\x$"
    assert r"=a\|\<b\>\$\\x\$" in page


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"event": {"id": "S3"}}, "different events, as for S2"),
        ({"event": {"first_frame": 5}}, "different frames"),
        ({"event": {"misses16": 5}}, "different radar images"),
        ({"scores": {"protocol": "thesis"}}, "thesis protocol, not few_shot"),
        ({"seed": 0}, "would count twice"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(tmp_path, capsys, difference, message):
    runs = scored_run(tmp_path / "a"), scored_run(tmp_path / "b", **{"seed": 1} | difference)
    assert sevir_tf("compare", *runs, output=tmp_path / "out.csv") == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("out*"))


def test_scores_of_an_earlier_checkpoint_are_refused(tmp_path, capsys):
    run = scored_run(tmp_path / "a")
    os.utime(run / "test_few_shot.csv", (0, 0))
    assert sevir_tf("compare", run, output=tmp_path / "out.csv") == 2
    assert "older than the run's best checkpoint" in capsys.readouterr().err


@pytest.mark.parametrize(("output", "kept"), [("notes.csv", "notes.md"), ("a/validation.csv", "a/validation.csv")])
def test_other_files_are_not_replaced(tmp_path, output, kept):
    run = scored_run(tmp_path / "a")
    (tmp_path / "notes.md").write_text("mine")
    before = (tmp_path / kept).read_text()
    assert sevir_tf("compare", run, output=tmp_path / output) == 2
    assert (tmp_path / kept).read_text() == before


def test_a_curve_is_the_mean_at_the_steps_that_all_seeds_reached():
    (axis,) = draw_curves({"a": pd.DataFrame({0: {1: 4, 2: 2, 3: 1}, 1: {1: 6, 2: 4}})}, simulated=True).axes
    assert axis.lines[0].get_xydata().tolist() == [[1, 5], [2, 3]]
    assert "simulated" in axis.get_title()
