import os
import shutil

import numpy as np
import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.verification.files import ScoreFiles
from sevir_tf.workflows.loading import episodes, load
from tests.commands import sevir_tf
from tests.verification.samples import reference_fss, reference_scores


@pytest.fixture(scope="module")
def evaluated(storms, run, tmp_path_factory):
    """The folder of a whole evaluation, whose two events have hostile types."""
    folder = tmp_path_factory.mktemp("evaluated")
    catalog = pd.read_csv(storms / "CATALOG.csv")
    latest = catalog.sort_values("time_utc").id.unique()[-2:]
    catalog["event_type"] = catalog.id.map(dict(zip(latest, ["<script>", "=1+1"], strict=True)))
    catalog.to_csv(folder / "catalog.csv", index=False)
    flags = {"sevir_data": storms, "sevir_catalog": folder / "catalog.csv", "output": folder / "scores.csv"}
    assert sevir_tf("evaluate", model=run, xla=False, **flags) == 0
    return folder


def read_scores(path):
    return pd.read_csv(path, index_col="system")


def test_scores_equal_the_scores_package_on_the_librarys_predictions(evaluated, storms, run):
    model, storms = load(run, xla="false"), list(episodes(storms, n_support=2, n_query=2).as_numpy_iterator())
    truth = np.concatenate([each["query"]["vil"] for each in storms])
    predictions = {
        "adapted": [model.adapt(each["support"]).predict(each["query"]) for each in storms],
        "zero_shot": [model.predict(each["query"]) for each in storms],
        "persistence": [each["support"]["vil"][[-1, -1]] for each in storms],
    }
    table = read_scores(evaluated / "scores.csv")
    assert list(table.index) == list(predictions)
    assert table[["events", "frames", "data"]].to_numpy().tolist() == [[2, 4, "simulated"]] * 3
    for system, parts in predictions.items():
        prediction = np.concatenate(parts)
        expected = reference_scores(truth, prediction, 16) | reference_scores(truth, prediction, 74)
        expected["fss16_8km"] = reference_fss(truth, prediction, 16, 8)
        expected["mae"] = np.abs(prediction - truth)[truth != 255].mean()
        assert table.loc[system, list(expected)].to_dict() == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_event_types_stay_text(evaluated):
    assert set(pd.read_csv(evaluated / "scores_events.csv").event_type) == {"<script>", "'=1+1"}
    page = (evaluated / "scores.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<th>&lt;script&gt;</th>" in page
    assert "<th>=1+1</th>" in page
    assert page.count("data:image/png") == 2


def test_another_batch_size_and_inner_rate_without_the_report(evaluated, storms, run, tmp_path):
    flags = {"batch_size": 1, "inner_lr": 0.5, "inner_steps": 2, "report": False, "xla": False}
    assert sevir_tf("evaluate", model=run, sevir_data=storms, output=tmp_path / "s.csv", **flags) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"s.csv", "s_events.csv", "s_intervals.csv", "s_leads.csv"}
    usual, table = read_scores(evaluated / "scores.csv"), read_scores(tmp_path / "s.csv")
    assert {name[:3] for name in usual if name not in table} == {"ssi", "fss"}
    unadapted = (["zero_shot", "persistence"], table.loc[:, :"hss219"].columns)
    pd.testing.assert_frame_equal(table.loc[unadapted], usual.loc[unadapted], rtol=1e-6)
    assert table.mae.adapted != pytest.approx(usual.mae.adapted, rel=1e-3)
    assert table.loc["adapted", ["inner_lr", "inner_steps"]].tolist() == [0.5, 2]
    leads = read_scores(tmp_path / "s_leads.csv").loc["persistence"]
    assert leads.minutes.tolist() == [5, 10]
    assert leads.mae.iloc[0] < table.mae.persistence < leads.mae.iloc[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"output": "scores.txt"}, "not a .csv file"),
        ({"output": "notes.csv"}, "notes.html, which evaluate did not write"),
        ({"test_data": "flat.h5"}, "takes the place of an archive"),
        ({"protocol": "all_frames", "inner_lr": 0.1}, "--inner_lr 0.1 has no effect"),
    ],
)
def test_mistakes_change_nothing(storms, run, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.html").write_text("mine")
    assert sevir_tf("evaluate", model=run, sevir_data=storms, **flags) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_earlier_evaluation_may_be_replaced_and_its_leftovers_are_named(evaluated, run, monkeypatch):
    warnings = []
    monkeypatch.setattr("sevir_tf.verification.files.logger.warning", lambda _, path: warnings.append(path.name))
    for report in (True, False):
        files = ScoreFiles(EvaluateSettings(model=run, output=evaluated / "scores.csv", report=report))
        files.check(inputs=[])
        files.warn_of_leftovers()
    assert warnings == ["scores.html"]


def test_default_names_keep_different_evaluations_apart(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def output(**values):
        return ScoreFiles(EvaluateSettings.parse(values)).scores

    assert output(model=run) == run / "test_few_shot.csv"
    assert output(model=run, inner_lr=0.01) == run / "test_few_shot_inner_lr_0.01.csv"
    assert output(model="old/mse.h5", test_data="flat.h5") == tmp_path / "mse_flat_all_frames.csv"


def test_a_quick_look_keeps_the_scores_of_more_events(evaluated, run, tmp_path):
    model = shutil.copytree(run, tmp_path / "run")
    scores = shutil.copy(evaluated / "scores.csv", model / "test_few_shot.csv")

    def check(**values):
        ScoreFiles(EvaluateSettings(model=model, **values)).check(inputs=[])

    with pytest.raises(UserError, match="would replace the scores of 2 events"):
        check(num_test=1)
    check(num_test=2)
    check(num_test=1, output=scores)
    os.utime(scores, (0, 0))  # As if training had since found better weights.
    check(num_test=1)
