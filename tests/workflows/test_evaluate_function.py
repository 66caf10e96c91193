import h5py
import numpy as np
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.errors import UserError


@pytest.fixture
def evaluate(storms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = {"sevir_data": storms, "n_support": 2, "n_query": 2, "num_test": 1, "report": False}
    return lambda function, **flags: sevir_tf.evaluate(function, **quick | flags)


def last_frame(support, query):
    return support["vil"][[-1] * query.frame_count]


def test_a_function_is_scored_as_adapted_and_nothing_is_written(evaluate, tmp_path, capfd):
    result = evaluate(last_frame, report=True)
    pd.testing.assert_series_equal(result.scores.loc["adapted"], result.scores.loc["persistence"], check_names=False)
    assert list(result.scores.index) == ["adapted", "persistence", "extrapolation"]
    assert result.leads.mean_csi["extrapolation", 10] > result.leads.mean_csi["persistence", 10]
    assert list(result.figures) == ["leads", "performance", "scales", "best", "median", "worst"]
    assert (result.path, list(tmp_path.iterdir()), tuple(capfd.readouterr())) == (None, [], ("", ""))
    assert "the function last_frame: 1 simulated event" in str(result)


def test_a_function_can_neither_see_the_truth_nor_change_what_others_get(evaluate):
    def vandal(support, query):
        assert set(query) == {"ir069", "ir107", "lght"}
        answer = last_frame(support, query)
        for array in (*support.values(), *query.values(), support.times, query.times):
            assert array.base is None  # A view would lead to the rest of the event.
            array[:] = 0
        return answer

    pd.testing.assert_frame_equal(evaluate(vandal).scores, evaluate(last_frame).scores)


@pytest.mark.parametrize(("outage_frame", "n_support", "n_query"), [(13, 2, 36), (3, None, 1)])
def test_the_outage_starts_anywhere_and_lasts_three_hours(evaluate, storms, outage_frame, n_support, n_query):
    source = SevirSource(storms)

    def oracle(support, query):
        whole = source.read(next(event for event in source.events if event.id == query.id), range(49), types=["vil"])
        assert support.times.tolist() == whole.times[outage_frame - (n_support or 3) : outage_frame].tolist()
        return whole["vil"][np.isin(whole.times, query.times)]

    result = evaluate(oracle, outage_frame=outage_frame, n_support=n_support, n_query=n_query)
    assert result.scores.mae.adapted == 0
    assert result.events.first_frame.unique().tolist() == [outage_frame]
    assert result.leads.loc["extrapolation"].index.tolist() == list(range(5, 5 * n_query + 1, 5))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda vil: vil[:1], r"the shape \(1, 384, 384, 1\)"),
        (lambda vil: vil[:, ::2, ::2], r"Return one image for each query frame, \(2, 384, 384, 1\)"),
        (lambda vil: None, "returned None"),
        (lambda vil: {"vil": vil}, "returned a dict"),
        (lambda vil: np.where(vil > 0, vil, np.nan), "adapted prediction is NaN"),
        (lambda vil: np.ma.masked_less(vil, 1), "adapted prediction is NaN"),
        (lambda vil: np.where(vil > 0, vil, 255), r"255 \(missing\)"),
        (lambda vil: vil + np.inf, "returned inf"),
        (lambda vil: (vil - 33.44) / 47.54, "returned -0.7.*VIL codes"),
        (sevir_tf.vil_to_kg_per_m2, "seems to return kg/m²"),
        (lambda vil: vil / 255, "seems to return fractions"),
    ],
)
def test_a_wrong_answer_is_refused_and_writes_nothing(evaluate, tmp_path, spoil, message):
    with pytest.raises(UserError, match=message):
        evaluate(lambda support, query: spoil(last_frame(support, query)), output="scores.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("weaken", [lambda vil: 0 * vil, lambda vil: 0 * vil + 1, lambda vil: 0.2 * vil[..., 0]])
def test_a_weak_answer_is_scored(evaluate, weaken):
    assert evaluate(lambda support, query: weaken(last_frame(support, query))).scores.csi74.adapted == 0


def test_two_functions_with_one_output_are_both_kept(evaluate, tmp_path):
    first = evaluate(last_frame, output="scores.csv").scores
    evaluate(lambda support, query: last_frame(support, query) / 2, output="scores.csv")
    assert pd.read_csv(f"scores_{first.evaluation.iloc[0]}.csv").mae.tolist() == pytest.approx(first.mae.tolist())


def test_events_of_an_absent_file_are_counted_and_named(evaluate, storms, tmp_path):
    catalog = pd.read_csv(storms / "CATALOG.csv")
    lost = catalog.id[catalog.time_utc.idxmax()]
    catalog.loc[(catalog.id == lost) & (catalog.img_type == "vil"), "file_name"] = "vil/lost.h5"
    catalog.to_csv("catalog.csv", index=False)
    result = evaluate(last_frame, sevir_catalog="catalog.csv", output="scores.csv")
    assert f"1 event ({lost})" in str(result)
    assert "vil/lost.h5" in str(result)
    assert result.left_out.id.tolist() == pd.read_csv("scores_left_out.csv").id.tolist() == [lost]


def test_without_support_frames_a_function_is_zero_shot(evaluate, flat_file):
    def clear(support, query):
        assert support is None
        return np.zeros((query.frame_count, 384, 384))

    result = evaluate(clear, sevir_data=None, test_data=flat_file, n_support=None, n_query=None)
    with h5py.File(flat_file) as file:
        assert result.scores.mae.to_dict() == {"zero_shot": pytest.approx(file["vil"][0].mean())}
    assert result.leads.empty
