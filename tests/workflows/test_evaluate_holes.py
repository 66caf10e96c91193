import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sevir_tf
from sevir_tf.data.sevir.source import SevirSource
from sevir_tf.translator.filling import Filler, SupportFrame
from sevir_tf.translator.translator import Translator
from sevir_tf.verification.stored import find_scores

pytestmark = pytest.mark.slow


def whole_event(storms, event_id):
    source = SevirSource(storms)
    return source.read(next(event for event in source.events if event.id == event_id), range(49))


def test_a_function_sees_no_hidden_pixel_and_gets_a_report_of_holes(storms, tmp_path):
    given = []

    def clear_sky(support, query):
        given.append((support, query))
        return np.where(support["vil"][-1:] == 255, 0, np.nan)

    flags = {"hole": "wedge", "hole_minutes": 15, "n_support": 5, "num_test": 1, "output": tmp_path / "s.csv"}
    result = sevir_tf.evaluate(clear_sky, sevir_data=storms, **flags)
    event, hidden = whole_event(storms, given[0][1].id), []
    for (support, query), frame in zip(given[:4], [6, 20, 34, 48], strict=True):
        assert "vil" not in query
        assert all(array.base is None for array in (*support.values(), *query.values()))
        assert [*support.times, *query.times] == [*event.times[frame - 4 : frame + 1], event.times[frame]]
        hole = support["vil"][-1] == 255
        assert (support["vil"] == 255).sum(axis=(1, 2, 3)).tolist() == [0, 0, *[hole.sum()] * 3]
        hidden += event["vil"][frame][hole].tolist()
    assert result.scores.mae.adapted == pytest.approx(np.mean(hidden))
    assert list(result.scores.index) == ["adapted", "persistence", "extrapolation", "interpolation"]
    assert not [name for name in result.scores if name.startswith(("ssim", "fss"))]

    assert {path.name for path in tmp_path.iterdir()} == {
        *("s.csv", "s.html", "s_events.csv", "s_distances.csv"),
        *("s_intervals.csv", "s_type_intervals.csv", "s_distance_intervals.csv"),
    }
    written = pd.read_csv(tmp_path / "s_distances.csv", index_col=["system", "from_km"])
    assert written.mae.to_dict() == pytest.approx(result.distances.mae.to_dict())
    assert written.to_km["adapted", 0] == 20
    assert written.mae["interpolation", 0] < written.mae["interpolation", 20]
    assert list(result.figures) == ["distances", "performance", "best", "median", "worst"]
    for text in (str(result), (tmp_path / "s.html").read_text(encoding="utf-8")):
        assert "no radar for 15 minutes" in text
        assert "0-20" in text
        assert f"against {result.scores.mean_csi[1:].idxmax()}, the best baseline" in text


@pytest.fixture
def copied_run(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run", copy_function=shutil.copy)


def test_a_model_resumes_and_is_scored_on_what_predict_would_fill_in(storms, copied_run, monkeypatch):
    adapt, supports = Translator.adapt, []

    def interrupt_the_third(translator, support):
        supports.append(support)
        if len(supports) == 3:
            raise KeyboardInterrupt
        return adapt(translator, support)

    flags = {"sevir_data": storms, "protocol": "holes", "num_test": 1, "report": False, "xla": False}
    with monkeypatch.context() as patch:
        patch.setattr(Translator, "adapt", interrupt_the_third)
        with pytest.raises(KeyboardInterrupt):
            sevir_tf.evaluate(copied_run, **flags)
        result = sevir_tf.evaluate(copied_run, **flags)
    assert len(supports) == 5
    del supports[2]

    model, event, errors = sevir_tf.load(copied_run, xla="false"), whole_event(storms, supports[0].id), []
    for support, frame in zip(supports, [15, 26, 37, 48], strict=True):
        scene, hole = event[: frame + 1], support["vil"][-1] == 255
        filler, vil = Filler(model, n_support=2), scene["vil"].copy()
        vil[-12:, hole] = 255
        for earlier in range(frame):
            filler.remember(SupportFrame.of(replace(scene, images=scene.images | {"vil": vil})[earlier : earlier + 1]))
        (filled,) = filler.fill(scene[-1:], ~hole[None])
        errors += np.abs(filled.vil[..., None] - scene["vil"][-1])[hole].tolist()
    assert result.scores.mae.adapted == pytest.approx(np.mean(errors), rel=1e-5)


def test_other_holes_keep_their_own_files_and_count_as_other_cases(storms, copied_run):
    flags = {"sevir_data": storms, "num_test": 1, "report": False, "xla": False}
    first = sevir_tf.evaluate(copied_run, hole_minutes=240, **flags)
    assert first.path.name == "test_holes_disc_100km_240min.csv"
    # This hole lies on the same pixels of the same frame.
    second = sevir_tf.evaluate(copied_run, hole_minutes=235, output=first.path, **flags)
    stored = find_scores(copied_run, "test", "holes")
    assert [each.label("hole_minutes") for each in stored] == [235, 240]
    assert stored[0].cases.isdisjoint(stored[1].cases)
    comparison = sevir_tf.compare([copied_run], protocol="holes")
    assert comparison.table.set_index("system").mae.interpolation == pytest.approx(second.scores.mae.interpolation)
    assert "A disc of 100 km radius has had no radar for 235 minutes." in str(comparison)
