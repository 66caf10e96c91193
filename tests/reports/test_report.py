from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from sevir_tf.data.episodes import Case
from sevir_tf.reports import charts, figures
from sevir_tf.reports.evaluation import Evaluation
from sevir_tf.reports.page import render
from sevir_tf.reports.wording import Estimate, Findings
from sevir_tf.verification import examples
from sevir_tf.verification.systems import SYSTEMS
from tests.verification.samples import SUBJECT, radar_pair, results_of, tallies_of


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def tallies():
    """Ten events, which the adapted system predicts ever worse, but always better than the baselines."""
    events = {}
    for n in range(10):
        truth, _ = radar_pair(n)
        shifts = {"adapted": n, "zero_shot": 12, "persistence": 30, "extrapolation": 15}
        events[f"E{n}"] = truth, {system: np.roll(truth, shift, 1) for system, shift in shifts.items()}
    return tallies_of(events, spatial=True)


@pytest.mark.slow
def test_the_page_is_self_contained_and_text_stays_text(tallies):
    left_out = pd.DataFrame({"id": [f"<b{n}>" for n in range(5)], "reason": "file not found: <link>.h5"})
    subject = SUBJECT._replace(name="<iframe>")
    results = results_of(tallies, types=("<script>", "=1+1"), subject=subject, simulated=True, left_out=left_out)
    page = Page(render(results))
    assert not page.tags & {"script", "iframe", "link", "b4"}
    assert [address.split(";")[0] for address in page.addresses] == ["data:image/svg+xml"] * 3
    for words in (
        *("<script>", "=1+1", "<iframe> at step 1,200", "10 simulated events on 10 days", "test set", "few_shot"),
        *("5 events (<b0>, <b1>, <b2>, ...): file not found: <link>.h5", "<b4>", SUBJECT.adaptation, "Mean CSI"),
        " ".join(Findings(results).headline()),
    ):
        assert words in page.text
    table = results.summary.set_index("system")
    baselines = table.loc[["persistence", "extrapolation"]]
    assert f"{table.csi74.adapted - baselines.csi74.max():+.3f} from {baselines.csi74.idxmax()}" in page.text
    assert f"{table.mae.adapted - baselines.mae.min():+.2f} from {baselines.mae.idxmin()}" in page.text
    for row in results.lead_intervals.query("system == 'adapted' and score == 'mean_csi'").itertuples():
        sign = "+" if row.baseline else ""
        words = f"{row.value:{sign}.3f}{row.low:{sign}.3f} to {row.high:{sign}.3f}"
        assert (words in page.text) == (row.baseline != "zero_shot")


@pytest.mark.parametrize(
    ("renamed", "verdict", "rival"),
    [
        ({}, "is better than", "extrapolation"),
        ({"persistence": "extrapolation", "extrapolation": "persistence"}, "is better than", "persistence"),
        (
            {"zero_shot": "adapted", "adapted": "extrapolation", "extrapolation": "zero_shot"},
            "is worse than",
            "extrapolation",
        ),
    ],
)
def test_the_headline_compares_with_the_best_baseline(tallies, renamed, verdict, rival):
    tallies = tallies.replace({"system": renamed}).sort_values(
        "system", key=lambda names: names.map(list(SYSTEMS).index)
    )
    evaluation = Evaluation(results_of(tallies))
    csi = evaluation.scores.mean_csi
    figures = f"Its mean CSI is {csi.adapted:.3f} against {csi[rival]:.3f}"
    assert f"The adapted model {verdict} {rival}, the best baseline. {figures}" in str(evaluation)


def test_few_days_give_no_verdict_and_a_notebook_shows_what_overlaps(tallies):
    page = Page(Evaluation(results_of(tallies, hours_apart=1, overlapping=["<E1>"]))._repr_html_())
    assert "too little data to rank" in page.text
    assert "that the model has seen: 1 event (<E1>)" in page.text
    assert "95%" not in page.text
    assert "simulated" not in page.text
    assert "style" not in page.tags


def test_a_dry_day_is_judged_by_its_error():
    clear = np.zeros((1, 2, 2, 1), np.uint8)
    systems = {"adapted": clear + 1, "persistence": clear + 3, "extrapolation": clear + 2}
    assert Findings(results_of(tallies_of({"A": (clear, systems)}))).headline()[1] == "Its MAE is 1.00 against 2.00."


def test_a_simulated_model_does_not_make_real_events_simulated(tallies):
    results = results_of(tallies, subject=SUBJECT._replace(simulated=True))
    assert Findings(results).extent() == "10 events on 10 days, test set"
    assert results.caveat == "Model trained on simulated storms"
    assert set(results.summary.data) == {"simulated"}


def test_a_flat_file_has_frames_and_no_events(tallies):
    results = results_of(tallies[tallies.system == "zero_shot"], protocol="all_frames", shape=None, events=[])
    text = Page(render(results)).text
    assert "20 frames, test set" in text
    assert not any(words in text for words in ("events", "95%", "by event type", "outage", "ersistence"))
    assert results.summary.events.isna().all()
    assert results.by_event.time_utc.isna().all()


@pytest.mark.parametrize(
    ("score", "low", "high", "verdict"),
    [
        ("csi74", 1, 2, "better"),
        ("csi74", -2, -1, "worse"),
        ("mae", -2, -1, "better"),
        ("mae", -1, 2, ""),
        ("bias74", 1, 2, ""),
        ("csi74", 1e-5, 2e-5, ""),
    ],
)
def test_a_verdict_needs_an_interval_that_excludes_zero(score, low, high, verdict):
    assert Estimate(score, "persistence", (low + high) / 2, low, high).verdict == verdict


def test_the_performance_diagram_has_sucr_across_and_pod_up():
    truth, prediction = radar_pair(0)
    results = results_of(tallies_of({"A": (truth, {"adapted": prediction})}))
    (line,), _ = charts.draw_performance(results).axes[0].get_legend_handles_labels()
    assert line.get_xydata()[1].tolist() == results.summary.loc[0, ["sucr74", "pod74"]].tolist()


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
    assert examples.choose(calm, True, True)[::2] == [("best", "B", 10, "mae", 1), ("worst", "A", 10, "mae", 3)]
    assert examples.choose(tallies_of({"A": (clear + 255, {"adapted": clear})}), True, True) == []


def test_maps_show_the_chosen_frame_with_row_0_in_the_south():
    frames = np.arange(3, dtype=np.uint8).reshape(3, 1, 1, 1) * np.ones((4, 4, 1), np.uint8)
    case, predictions = Case("A", 10, None, {"ir107": frames, "vil": frames}), {"adapted": frames + 5}
    results = results_of(tallies_of({"A": (frames, predictions)}), cases={"A": lambda: case}, simulated=True)
    figure = figures.draw_example(examples.find_examples(results, lambda _: predictions)[0], results)
    radar, adapted = figure.axes[1:3]
    assert (radar.images[0].get_array() == 2).all()
    assert (adapted.images[0].get_array() == 7).all()
    assert radar.transData.transform((0, 0))[1] < radar.transData.transform((0, 3))[1]
    assert figure.get_suptitle() == "A, 15 minutes into the outage · 4 km across, north up · Simulated storms"
