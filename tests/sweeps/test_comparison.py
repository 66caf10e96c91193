import os
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import sevir_tf
from sevir_tf.errors import UserError
from sevir_tf.reports.curves import draw_curves
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.runs.model import open_model
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.sweeps.entries import DIVERGED, LABEL
from sevir_tf.verification import saving
from sevir_tf.verification.files import requested_files
from tests import commands
from tests.released.inputs import STORED
from tests.verification.samples import results_of, tallies_of

RELEASED_RUN = STORED / "sweep/runs/lr=0.001/seed_0"


def edited_copy(source, folder, **settings):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("test_*"))
    config = yaml.safe_load((folder / "config.yaml").read_text())
    (folder / "config.yaml").write_text(yaml.safe_dump(config | settings))
    return folder


def score(run, mae=1, events=("S1",), truth=100, identity=None, **held_out):
    """Save scores whose zero-shot MAE is `mae`, with 10 more adapted, 30 for persistence and 20 for extrapolation."""
    radar = np.full((2, 8, 8, 1), truth, "uint8")
    errors = {"adapted": mae + 10, "zero_shot": mae, "persistence": 30, "extrapolation": 20}
    errors = pd.DataFrame(errors, events).to_dict("index")
    tallies = tallies_of(
        {event: (radar, {name: radar + np.float32(e) for name, e in row.items()}) for event, row in errors.items()}
    )
    identity = {"weights": open_model(run).fingerprint} | (identity or {})
    settings = EvaluateSettings.parse({"model": run, "report": False, "num_test": len(events)})
    saving.save(
        results_of(tallies, identity=identity, simulated=True, **held_out), requested_files(settings), settings, str
    )
    return run


def scored_run(folder, mae=1, scores=None, **settings):
    """A finished run of joint training, whose best validation MAE is twice its test MAE."""
    edited_copy(RELEASED_RUN, folder, **settings)
    pd.DataFrame({"step": [1, 2], "mae": [2 * mae, 250]}).to_csv(folder / "validation.csv", index=False)
    return score(folder, mae, **scores or {})


def test_seeds_are_one_row_under_their_names_with_mean_spread_and_count(tmp_path, capsys):
    runs = [scored_run(tmp_path / f"s{seed}", mae, seed=seed) for seed, mae in enumerate([1, 2, 6])]
    runs += [edited_copy(RELEASED_RUN, tmp_path / "s3", seed=3), scored_run(tmp_path / "maml", 5, optimization="maml")]
    (tmp_path / "s3" / DIVERGED).touch()
    assert commands.sevir_tf("compare", *runs, output=tmp_path / "out.csv") == 0
    table, page = pd.read_csv(tmp_path / "out.csv"), (tmp_path / "out.md").read_text(encoding="utf-8")
    assert list(table.label) == ["s0 + s1 + s2 + s3", "maml", "baseline", "baseline"]
    assert list(table.system) == ["zero_shot", "adapted", "persistence", "extrapolation"]
    assert list(table.mae) == [3, 15, 30, 20]
    joint = table.iloc[0]
    assert (joint.runs, joint.diverged, joint.best_validation_mae) == (3, 1, 6)
    assert joint.mae_std == pytest.approx(7**0.5)
    assert set(table.data) == {"simulated"}
    printed = capsys.readouterr().out
    for words in ("3.00 ± 2.65", "3 (1 diverged)", "1 simulated event, test set", "pooled over all events"):
        assert words in page
        assert words in printed
    assert (tmp_path / "out_curves.png").read_bytes().startswith(b"\x89PNG")


def run_on_days(folder, errors, **settings):
    """A run with one event a day, each with its own zero-shot error."""
    edited_copy(RELEASED_RUN, folder, **settings)
    return score(folder, np.array(errors), events=[f"S{day:02}" for day in range(len(errors))])


def test_a_small_steady_gain_is_told_apart_unless_the_seeds_differ_more(tmp_path):
    weather = np.random.default_rng(0).uniform(5, 25, 12)
    runs = [run_on_days(tmp_path / "old", weather), run_on_days(tmp_path / "new", weather - 0.5, lr=1)]
    comparison = sevir_tf.compare(runs, output=tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out_differences.csv").query("score == 'mae'").set_index("system")
    assert table.loc["zero_shot", ["value", "low", "high"]].tolist() == pytest.approx([-0.5] * 3, abs=1e-4)
    assert table.loc["zero_shot", ["label", "against", "days", "data"]].tolist() == ["new", "old", 12, "simulated"]
    own = pd.read_csv(runs[0] / "test_few_shot_intervals.csv", index_col=[0, 1, 2])
    reverse = own.loc[("zero_shot", "persistence", "mae"), ["high", "low"]]
    assert table.loc["persistence", ["low", "high"]].tolist() == pytest.approx(list(-reverse))
    assert "-0.50 (-0.50 to -0.50) better" in str(comparison)
    assert "A row with one seed" in str(comparison)

    runs.append(run_on_days(tmp_path / "lucky", weather - 2.5, lr=1, seed=1))
    comparison = sevir_tf.compare(runs, against="new + lucky")
    row = comparison.differences.query("label == 'old' and score == 'mae'").iloc[0]
    assert (row.runs, row.against_runs) == (1, 2)
    assert (row.value, row.high) == pytest.approx((1.5, 1.5 + 12.706), abs=1e-3)  # Student's t for two seeds.
    assert "spread between a row's seeds" in comparison.coverage

    events = runs[0] / "test_few_shot_events.csv"
    pd.read_csv(events, dtype=str).drop(columns="time_utc").to_csv(events, index=False)
    comparison = sevir_tf.compare(runs, against="extrapolation")
    assert comparison.differences.low.isna().all()
    assert "old/test_few_shot.csv lacks the times of its events" in comparison.coverage
    with pytest.raises(UserError, match=r"Choose from: old; new \+ lucky; persistence"):
        sevir_tf.compare(runs, against="newer")


def test_the_leaks_of_the_thesis_are_named(tmp_path):
    leaky = scored_run(tmp_path / "a", scores={"split": "test set of the random split"}, normalization="thesis")
    split, normalization = sevir_tf.compare(leaky).notes
    assert "random split leaks" in split
    assert "normalization may leak" in normalization


def test_released_scores_are_paired_and_say_what_they_lack():
    comparison = sevir_tf.compare(STORED / "recommended")
    model, persistence = comparison.table.mae
    row = comparison.differences.set_index("score").loc["mae"]
    assert (row.system, row.value, row.days) == ("persistence", pytest.approx(persistence - model), 1)
    for words in ("Version 0.1 scored", "no intervals by lead time", "at least 6 days, and these are on 1 day"):
        assert words in str(comparison)


def test_a_file_of_the_users_beside_an_earlier_comparison_is_kept(tmp_path):
    shutil.copy(STORED / "sweep/test_few_shot.md", tmp_path / "out.md")
    (tmp_path / "out_differences.csv").write_text("mine")
    with pytest.raises(UserError, match=r"out_differences\.csv would be replaced"):
        sevir_tf.compare(scored_run(tmp_path / "a"), output=tmp_path / "out.csv")


def test_an_unfinished_run_is_named_and_not_averaged_in(tmp_path):
    stopped = scored_run(tmp_path / "stopped", 50, seed=1, max_steps=60)
    comparison = sevir_tf.compare([scored_run(tmp_path / "whole", max_steps=60, last_step=2), stopped])
    assert comparison.table.loc[0, ["runs", "unfinished", "mae"]].tolist() == [1, 1, 1]
    assert comparison.notes == [f"{stopped} is unfinished, and is not averaged in."]
    assert "1 (1 unfinished)" in str(comparison)
    with pytest.raises(UserError, match="stopped is unfinished"):
        sevir_tf.compare(stopped)


def test_a_score_that_one_seed_lacks_has_no_mean(tmp_path):
    table = sevir_tf.compare([scored_run(tmp_path / "a"), scored_run(tmp_path / "b", 41, seed=1)], systems="both").table
    assert list(table.mae) == [31, 21, 30, 20]
    assert table.sucr133[:2].isna().all()  # Only the second seed predicts anything that strong.


def test_encoders_count_by_their_settings_and_not_their_seed(tmp_path):
    runs = [scored_run(tmp_path / "plain")]
    for method, seed in [("moco", 0), ("moco", 1), ("simclr", 0)]:
        encoder = edited_copy(STORED / "pretraining", tmp_path / f"encoder_{method}{seed}", method=method, seed=seed)
        runs.append(scored_run(tmp_path / f"{method}{seed}", seed=seed, encoder=str(encoder)))
    table = sevir_tf.compare(runs).table.set_index("label")
    assert table.runs.dropna().to_dict() == {"plain": 1, "moco0 + moco1": 2, "simclr0": 1}


def test_a_sweeps_seeds_stay_one_row_though_its_archive_moved_and_its_name_stays_text(tmp_path):
    runs = [scored_run(tmp_path / f"variant/seed_{seed}", seed=seed, sevir_data=f"/disk{seed}") for seed in (0, 1)]
    (tmp_path / "variant" / LABEL).write_text(r"=a|<b>$\x$")
    comparison = sevir_tf.compare(runs, output=tmp_path / "out.csv")
    assert pd.read_csv(comparison.path).loc[0, ["label", "runs"]].tolist() == [r"'=a|<b>$\x$", 2]
    assert r"=a\|\<b\>\$\\x\$" in str(comparison)


def test_runs_of_one_name_are_told_apart_by_their_folders(tmp_path):
    comparison = sevir_tf.compare(
        [scored_run(tmp_path / f"{name}/run", num_validation=n) for n, name in enumerate("ab", 1)]
    )
    assert list(comparison.table.label[:2]) == ["a/run", "b/run"]
    assert "not comparable" in comparison.notes[0]


def test_runs_are_compared_on_the_most_events_that_they_share(tmp_path):
    first, second = scored_run(tmp_path / "a"), scored_run(tmp_path / "b", lr=1)
    score(first, 2, events=("S1", "S2"))
    assert list(sevir_tf.compare([first, second]).table.mae[:2]) == [1, 1]
    score(second, 3, events=("S1", "S2"))
    assert list(sevir_tf.compare([first, second]).table.mae[:2]) == [2, 3]


@pytest.mark.parametrize(
    ("difference", "message"),
    [
        ({"scores": {"events": ["S3"]}}, "different events, frames or data, as for S1"),
        ({"scores": {"identity": {"n_support": 5}}}, "different events"),
        ({"scores": {"truth": 0}}, "different events"),
        ({"scores": {"fingerprints": {"S1": "other"}}}, "different events"),
        ({"scores": {"identity": {"protocol": "thesis"}}}, "by the few_shot protocol"),
        ({"seed": 0}, "would count twice"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(tmp_path, difference, message):
    runs = scored_run(tmp_path / "a"), scored_run(tmp_path / "b", **{"seed": 1} | difference)
    with pytest.raises(UserError, match=message):
        sevir_tf.compare(runs, output=tmp_path / "out.csv")
    assert not list(tmp_path.glob("out*"))


def test_scores_count_by_their_weights_and_not_by_their_time(tmp_path):
    run = scored_run(tmp_path / "a")
    os.utime(run / "test_few_shot.csv", (0, 0))
    assert sevir_tf.compare(run).table.mae[0] == 1

    best = Checkpoints(run).best()
    Checkpoints(run).save_best(2, best | {"generator/stema/kernel": 2 * best["generator/stema/kernel"]}, 1)
    os.utime(run / "test_few_shot.csv")
    with pytest.raises(UserError, match="present model"):
        sevir_tf.compare(run)


@pytest.mark.parametrize(("output", "kept"), [("notes.csv", "notes.md"), ("a/validation.csv", "a/validation.csv")])
def test_other_files_are_not_replaced(tmp_path, output, kept):
    run = scored_run(tmp_path / "a")
    (tmp_path / "notes.md").write_text("mine")
    before = (tmp_path / kept).read_text()
    with pytest.raises(UserError, match="compare did not write it"):
        sevir_tf.compare(run, output=tmp_path / output)
    assert (tmp_path / kept).read_text() == before


def test_a_failure_in_one_file_leaves_none(tmp_path):
    comparison = sevir_tf.compare(scored_run(tmp_path / "a"))
    comparison.curves = {"a": None}  # The picture cannot be drawn, and it comes after the table.
    with pytest.raises(AttributeError):
        comparison.save(tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_curve_is_the_mean_at_the_steps_that_all_seeds_reached():
    (axis,) = draw_curves({"a": pd.DataFrame({0: {1: 4, 2: 2, 3: 1}, 1: {1: 6, 2: 4}})}, simulated=True).axes
    assert axis.lines[0].get_xydata().tolist() == [[1, 5], [2, 3]]
    assert "simulated" in axis.get_title()
