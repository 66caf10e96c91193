import os
import shutil

import numpy as np
import pandas as pd
import pytest

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.translator.extrapolation import extrapolate
from sevir_tf.translator.translator import Translator
from sevir_tf.verification.stored import find_scores, scores_for
from sevir_tf.workflows.evaluate import evaluate
from sevir_tf.workflows.loading import load
from sevir_tf.workflows.reading import episodes
from tests.commands import sevir_tf
from tests.verification.samples import reference_fss, reference_scores

pytestmark = pytest.mark.slow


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
        "extrapolation": [extrapolate(each["support"]["vil"], [-5, 0], [5, 10]) for each in storms],
    }
    table = read_scores(evaluated / "scores.csv")
    assert list(table.index) == list(predictions)
    assert table[["events", "frames", "data"]].to_numpy().tolist() == [[2, 4, "simulated"]] * 4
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
    assert "<th>&lt;script&gt;<small>" in page
    assert "<th>=1+1<small>" in page
    assert page.count("data:image/png") == 2


def test_another_batch_size_and_inner_rate_without_the_report(evaluated, storms, run, tmp_path):
    flags = {"batch_size": 1, "inner_lr": 0.5, "inner_steps": 2, "report": False, "xla": False}
    assert sevir_tf("evaluate", model=run, sevir_data=storms, output=tmp_path / "s.csv", **flags) == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        *("s.csv", "s_events.csv", "s_intervals.csv", "s_type_intervals.csv", "s_leads.csv", "s_lead_intervals.csv")
    }
    usual, table = read_scores(evaluated / "scores.csv"), read_scores(tmp_path / "s.csv")
    assert {name[:3] for name in usual if name not in table} == {"ssi", "fss"}
    unadapted = (["zero_shot", "persistence", "extrapolation"], table.loc[:, :"hss219"].columns)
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
        ({"protocol": "all_frames", "outage_frame": 9}, "--outage_frame 9 has no effect"),
        ({"outage_frame": 2, "n_support": 3}, "do not fit before --outage_frame 2"),
        ({"outage_frame": 48}, "--outage_frame 48"),
    ],
)
def test_mistakes_change_nothing(storms, run, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.html").write_text("mine")
    assert sevir_tf("evaluate", model=run, sevir_data=storms, **flags) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.fixture
def copied_run(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run", copy_function=shutil.copy)


def test_an_interrupted_evaluation_resumes_with_the_same_scores(evaluated, storms, copied_run, monkeypatch):
    adapt, adapted_to = Translator.adapt, []

    def interrupt_the_second(translator, support):
        adapted_to.append(support.id)
        if len(adapted_to) == 2:
            raise KeyboardInterrupt
        return adapt(translator, support)

    monkeypatch.setattr(Translator, "adapt", interrupt_the_second)
    before, flags = set(copied_run.iterdir()), {"sevir_data": storms, "report": False, "xla": False}
    assert sevir_tf("evaluate", model=copied_run, **flags) == 130
    assert not list(copied_run.glob("test_*"))
    result = evaluate(copied_run, **flags)
    assert adapted_to[1:] == [adapted_to[1]] * 2
    assert result.scores.mae.tolist() == pytest.approx(read_scores(evaluated / "scores.csv").mae.tolist(), rel=1e-6)
    assert {path.name[:13] for path in set(copied_run.iterdir()) - before} == {"test_few_shot"}


def test_scores_are_judged_by_their_weights_and_request(evaluated, storms, copied_run):
    for path in evaluated.glob("scores*.csv"):
        shutil.copy(path, copied_run / path.name.replace("scores", "test_few_shot"))

    def found(**flags):
        return scores_for(EvaluateSettings.parse({"model": copied_run, "sevir_data": storms, "report": False} | flags))

    assert found().path == found(batch_size=1, num_test=2, outage_frame=2).path == copied_run / "test_few_shot.csv"
    others = [{"num_test": 1}, {"n_query": 3}, {"n_support": 1}, {"outage_frame": 3}, {"report": True}]
    assert [found(**flags) for flags in others] == [None] * 5
    assert [each.label("step") for each in find_scores(copied_run, "test", "few_shot")] == [20]

    checkpoints = Checkpoints(copied_run)
    state = checkpoints.best()
    changed = {name: array + 1 for name, array in state.items() if name.startswith("generator/")}
    checkpoints.save_best(40, state | changed, 0)
    os.utime(checkpoints.best_path, (0, 0))
    assert found() is None
    with pytest.raises(UserError, match="present model, from step 40"):
        find_scores(copied_run, "test", "few_shot")


def test_a_loaded_model_is_scored_in_silence_and_an_adapted_one_is_refused(evaluated, storms, copied_run, capfd):
    model = load(copied_run, xla="false")
    shutil.rmtree(copied_run)
    result = evaluate(model, sevir_data=storms, report=False, xla=False)
    assert result.scores.evaluation.tolist() == read_scores(evaluated / "scores.csv").evaluation.tolist()
    assert (result.path, copied_run.exists()) == (None, False)
    assert tuple(capfd.readouterr()) == ("", "")
    with pytest.raises(UserError, match="evaluate adapts it"):
        evaluate(model.adapt(next(iter(episodes(storms, n_support=2, n_query=2)))["support"]), sevir_data=storms)
