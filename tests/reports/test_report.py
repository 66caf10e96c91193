from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from sevir_tf.data.episodes import Case
from sevir_tf.data.scene import Scene
from sevir_tf.reports import charts, figures
from sevir_tf.reports.page import render
from sevir_tf.reports.wording import Estimate
from sevir_tf.verification import examples
from tests.verification.samples import evaluation_of, radar_pair, tallies_of


class Page(HTMLParser):
    def __init__(self, evaluation):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(render(evaluation))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def tallies():
    """Ten events, which the adapted system predicts ever worse, but always better than persistence."""
    events = {}
    for n in range(10):
        truth, _ = radar_pair(n)
        shifts = {"adapted": n, "zero_shot": 12, "persistence": 30}
        events[f"E{n}"] = truth, {system: np.roll(truth, shift, 1) for system, shift in shifts.items()}
    return tallies_of(events, spatial=True)


def test_the_page_is_self_contained_and_text_stays_text(tallies):
    evaluation = evaluation_of(tallies, types=("<script>", "=1+1"), model=Path("<iframe>"), simulated_data=True)
    page = Page(evaluation)
    assert not page.tags & {"script", "iframe", "link"}
    assert [address.split(";")[0] for address in page.addresses] == ["data:image/svg+xml"] * 3
    csi = evaluation.summary().csi74
    headline = f"better than persistence at CSI 74: {csi[0]:.3f} against {csi[2]:.3f}"
    for words in ("<script>", "=1+1", "<iframe>", "10 simulated events on 10 days", "test set", "few_shot", headline):
        assert words in page.text


def test_few_days_give_no_verdict(tallies):
    text = Page(evaluation_of(tallies, hours_apart=1)).text
    assert "too little data to rank" in text
    assert "95%" not in text
    assert "simulated" not in text


def test_a_simulated_model_does_not_make_real_events_simulated(tallies):
    evaluation = evaluation_of(tallies, simulated_model=True)
    assert (evaluation.extent(), evaluation.caveat) == ("10 events", "Model trained on simulated storms")
    assert set(evaluation.summary().data) == {"simulated"}


def test_a_flat_file_has_frames_and_no_events(tallies):
    evaluation = evaluation_of(tallies[tallies.system == "zero_shot"], protocol="all_frames", events=[])
    text = Page(evaluation).text
    assert "20 frames, test set" in text
    assert not any(words in text for words in ("events", "95%", "by event type", "outage", "ersistence"))
    assert evaluation.summary().events.isna().all()
    assert evaluation.by_event().time_utc.isna().all()


@pytest.mark.parametrize(
    ("score", "low", "high", "verdict"),
    [
        ("csi74", 1, 2, "better"),
        ("csi74", -2, -1, "worse"),
        ("mae", -2, -1, "better"),
        ("mae", -1, 2, ""),
        ("csi74", 1e-5, 2e-5, ""),
    ],
)
def test_a_verdict_needs_an_interval_that_excludes_zero(score, low, high, verdict):
    assert Estimate(score, "persistence", (low + high) / 2, low, high).verdict == verdict


def test_the_performance_diagram_has_sucr_across_and_pod_up():
    truth, prediction = radar_pair(0)
    evaluation = evaluation_of(tallies_of({"A": (truth, {"adapted": prediction})}))
    (line,), _ = charts.draw_performance(evaluation).axes[0].get_legend_handles_labels()
    assert line.get_xydata()[1].tolist() == evaluation.summary().loc[0, ["sucr74", "pod74"]].tolist()


def test_examples_are_the_best_median_and_worst(tallies):
    csi = {
        name: rows.hits74.sum() / rows[["hits74", "misses74", "false_alarms74"]].sum(axis=None)
        for name, rows in tallies[tallies.system == "adapted"].groupby("id")
    }
    ranked = sorted(csi, key=csi.get, reverse=True)
    chosen = examples.choose(tallies, has_events=True, last_frame=True)
    assert [choice[:3] for choice in chosen] == [
        ("best", "E0", 11),
        ("median", ranked[5], 11),
        ("worst", ranked[9], 11),
    ]
    worst_frame = examples.choose(tallies, has_events=False, last_frame=False)[-1]
    assert worst_frame.value < csi[ranked[9]]


def test_clear_skies_are_ranked_by_error_and_no_radar_gives_no_examples():
    clear = np.zeros((1, 2, 2, 1), np.uint8)
    calm = tallies_of({"A": (clear, {"adapted": clear + 3}), "B": (clear, {"adapted": clear + 1})})
    assert examples.choose(calm, True, True) == [("best", "B", 10, "mae", 1), ("worst", "A", 10, "mae", 3)]
    assert examples.choose(tallies_of({"A": (clear + 255, {"adapted": clear})}), True, True) == []


def test_maps_show_the_chosen_frame_with_row_0_in_the_south():
    frames = np.arange(3, dtype=np.uint8).reshape(3, 1, 1, 1) * np.ones((4, 4, 1), np.uint8)
    case = examples.only_frame(Case("A", 10, None, Scene("A", {"ir107": frames, "vil": frames})), 11)
    figure = figures.draw_example(examples.Example(examples.Choice("best", "A", 11, "mae", 0), case, {}), False)
    radar = figure.axes[1]
    assert (radar.images[0].get_array() == 1).all()
    assert radar.transData.transform((0, 0))[1] < radar.transData.transform((0, 3))[1]
