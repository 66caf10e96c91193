import contextlib
import itertools
import os
import resource

import numpy as np
import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.verification.files import ScoreFiles, requested_files
from sevir_tf.verification.saving import save
from sevir_tf.verification.stored import StoredScores
from tests.verification.samples import radar_pair, results_of, tallies_of

TRUTH, PREDICTION = radar_pair(0, frames=1)
TALLIES = tallies_of(dict.fromkeys(["=A", "NA"], (TRUTH, {"adapted": PREDICTION})), spatial=True)

# Each is an evaluation's results, and the flags that asked for it.
DEFAULT = results_of(TALLIES), {}
QUICK_LOOK = results_of(TALLIES[:1]), {"num_test": 1}
LONGER = results_of(TALLIES, identity={"n_query": 36}), {"n_query": 36}
RANDOM_SPLIT = results_of(TALLIES.assign(id=["C", "D"]), split="test set, at random"), {"split": "random"}
OTHER_PIXELS = results_of(TALLIES, fingerprints={"=A": "other", "NA": "data"}), {}
SMALLER_ARCHIVE = QUICK_LOOK[0], {}
TRAINED_FURTHER = results_of(TALLIES, identity={"weights": "second"}), {}


def saved(run, evaluation, render=None, **more):
    results, flags = evaluation
    settings = EvaluateSettings(model=run, **flags, **more)
    page = f"<title>Verification of {results.identity.id}"
    return save(results, requested_files(settings), settings, render or (lambda: page))


def test_scoring_again_without_lpips_keeps_that_column(tmp_path):
    saved(tmp_path, DEFAULT)
    saved(tmp_path, (results_of(TALLIES.assign(lpips_sum=[0.25, 0.75], lpips_frames=1)), {"lpips": True}))
    assert StoredScores.read(saved(tmp_path, DEFAULT)).table.lpips.tolist() == [0.5]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (DEFAULT, QUICK_LOOK, "first"),
        (DEFAULT, LONGER, "first"),
        (DEFAULT, RANDOM_SPLIT, "first"),
        (DEFAULT, OTHER_PIXELS, "first"),
        (DEFAULT, SMALLER_ARCHIVE, "first"),
        (QUICK_LOOK, LONGER, "first"),
        (QUICK_LOOK, DEFAULT, "second"),
        (LONGER, DEFAULT, "second"),
        (RANDOM_SPLIT, DEFAULT, "second"),
        (SMALLER_ARCHIVE, DEFAULT, "second"),
        (DEFAULT, TRAINED_FURTHER, "second"),
    ],
)
def test_two_evaluations_are_both_kept(tmp_path, first, second, named):
    saved(tmp_path, first)
    before = contents(tmp_path)
    saved(tmp_path, second)
    after = contents(tmp_path)
    assert len(after) == 14
    assert set(before.values()) < set(after.values())
    holder, other = (each[0].identity.id for each in ((first, second) if named == "first" else (second, first)))
    assert StoredScores.read(ScoreFiles(tmp_path / "test_few_shot.csv")).id == holder
    assert StoredScores.read(ScoreFiles(tmp_path / f"test_few_shot_{other}.csv")).id == other


def test_an_explicit_output_gets_the_new_scores_and_the_old_move_aside(tmp_path):
    output = tmp_path / "scores.csv"
    saved(tmp_path, DEFAULT, output=output)
    before = output.read_bytes()
    assert saved(tmp_path, QUICK_LOOK, output=output, report=False).scores == output
    assert pd.read_csv(output).events.item() == 1
    assert (tmp_path / f"scores_{DEFAULT[0].identity.id}.csv").read_bytes() == before
    assert [path.stem for path in tmp_path.glob("*.html")] == [f"scores_{DEFAULT[0].identity.id}"]


def test_repeating_an_evaluation_adds_nothing_and_keeps_its_report(tmp_path):
    saved(tmp_path, DEFAULT)
    before = contents(tmp_path)
    saved(tmp_path, DEFAULT)
    saved(tmp_path, (results_of(TALLIES.loc[:, :"false_alarms219"].assign(unpredicted_pixels=0)), {}), report=False)
    assert contents(tmp_path) == before


def test_damaged_scores_are_kept_too(tmp_path):
    saved(tmp_path, DEFAULT).path("_events.csv").unlink()
    before = contents(tmp_path)
    saved(tmp_path, QUICK_LOOK)
    assert set(before.values()) < set(contents(tmp_path).values())


def test_the_tables_stand_if_the_page_fails(tmp_path):
    saved(tmp_path, DEFAULT)
    with pytest.raises(ZeroDivisionError):
        saved(tmp_path, TRAINED_FURTHER, render=lambda: 1 / 0)
    assert StoredScores.read(ScoreFiles(tmp_path / "test_few_shot.csv")).label("weights") == "second"
    assert not (tmp_path / "test_few_shot.html").exists()


def test_a_full_disk_changes_nothing_and_says_what_to_do(tmp_path):
    saved(tmp_path, DEFAULT)
    before = contents(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())) - 1, limits[1]))
    try:
        with pytest.raises(UserError, match=r"(?i)make room"):
            saved(tmp_path, TRAINED_FURTHER)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def test_an_interruption_at_any_moment_mixes_no_files_and_loses_no_scores(tmp_path, monkeypatch):
    old, new = (each[0].identity.id.encode() for each in (DEFAULT, TRAINED_FURTHER))

    def interrupted(function, steps):
        def step(*arguments, **options):
            if next(steps) <= 0:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return step

    for moment in itertools.count():
        (run := tmp_path / str(moment)).mkdir()
        saved(run, DEFAULT)
        before, steps = contents(run), itertools.count(moment, -1)
        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            for name in ("replace", "unlink"):
                patch.setattr(os, name, interrupted(getattr(os, name), steps))
            saved(run, TRAINED_FURTHER)
            break
        after = contents(run)
        assert set(before.values()) <= set(after.values())
        named = [content for name, content in after.items() if name in before]
        assert all(old in each for each in named) or all(new in each for each in named)
        if "test_few_shot.csv" in after:
            assert {name for name in before if name.endswith(".csv")} <= set(after)
    assert moment > 10


@pytest.mark.parametrize("name", ["notes.csv", "notes_events.csv", "notes.html"])
def test_a_users_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name}, which evaluate did not write"):
        ScoreFiles(tmp_path / "notes.csv").check([".csv", "_events.csv", ".html"])


def test_a_part_of_another_set_is_no_output(tmp_path):
    files = saved(tmp_path, DEFAULT)
    with pytest.raises(UserError, match="would replace"):
        ScoreFiles(files.path("_leads.csv")).check([".csv"])


def test_tables_of_two_evaluations_are_no_set(tmp_path):
    files, other = saved(tmp_path, DEFAULT), saved(tmp_path, LONGER)
    wet = np.count_nonzero(TRUTH >= 16)
    assert StoredScores.read(files).cases == {(name, 10, 1, TRUTH.size, wet) for name in ("=A", "NA")}
    other.path("_events.csv").replace(files.path("_events.csv"))
    assert StoredScores.read(files) is None


def test_default_names_keep_models_data_and_adaptations_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def output(**values):
        return requested_files(EvaluateSettings.parse(values)).scores

    assert output(model=tmp_path) == tmp_path / "test_few_shot.csv"
    assert output(model=tmp_path, inner_lr=0.01) == tmp_path / "test_few_shot_inner_lr_0.01.csv"
    assert output(model="old/mse.h5", test_data="flat.h5") == tmp_path / "mse_flat_all_frames.csv"
