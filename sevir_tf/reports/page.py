"""The verification report: one self-contained HTML page, and a summary of it for notebooks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.reports import charts, figures, wording
from sevir_tf.reports.embedding import as_data_url
from sevir_tf.system.console import counted
from sevir_tf.verification import bootstrap
from sevir_tf.verification.examples import STORM_PIXELS, Example
from sevir_tf.verification.result import PROTOCOLS, Results
from sevir_tf.verification.scores import SCORES
from sevir_tf.verification.systems import SYSTEMS, compared_pairs

_KEY_SCORES = ("mean_csi", "mae", "csi16", "csi74", "csi133", "fss74_16km", "ssim", "lpips")
_UNTYPED = "No storm report"


class _Group(NamedTuple):
    """A lead time, a band of distance or a type of event, as a row of a table."""

    name: str
    events: int
    days: int
    estimates: dict[tuple[str, str, str], wording.Estimate]


def render(results: Results, examples: Sequence[Example] = ()) -> str:
    """Return the whole page. The results must have the spatial scores, unless they are of holes."""
    # With fewer than three events, one of them has several ranks. It is shown once, under the last.
    shown = {(each.choice.id, each.choice.frame): each for each in examples}.values()
    types = _groups(results.type_intervals, results.by_type, "event_type", lambda name: name or _UNTYPED)
    return _render(
        "report.html",
        results,
        leads=_groups(results.lead_intervals, results.by_lead, "minutes", "{} minutes".format),
        distances=_groups(results.distance_intervals, results.by_distance, "from_km", _kilometres),
        types=sorted(types, key=lambda group: -group.events),
        charts={name: as_data_url(figure, "svg") for name, figure in charts.draw_all(results).items()},
        pictures=[_picture(example, results) for example in shown],
    )


def render_summary(results: Results) -> str:
    """Return the headline, the main scores and a chart of them, as HTML that styles nothing around it."""
    draw = charts.draw_distances if results.has_holes else charts.draw_leads
    chart = as_data_url(draw(results), "svg") if results.has_leads or results.has_holes else None
    return _render("summary.html", results, chart=chart)


def _render(template: str, results: Results, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sevir_tf", "reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(score_name=lambda name: SCORES[name].title, number=wording.number, counted=counted)
    return templates.get_template(template).render(
        results=results,
        findings=wording.Findings(results),
        protocol=PROTOCOLS[results.identity.protocol],
        systems={name: SYSTEMS[name] for name in results.systems},
        pairs=compared_pairs(results.systems),
        key_scores=[name for name in _KEY_SCORES if name in results.summary],
        thresholds=THRESHOLDS,
        untyped=_UNTYPED,
        bootstrap=bootstrap,
        storm_area=STORM_PIXELS * PIXEL_KM["vil"] ** 2,
        **values,
    )


def _groups(intervals: pd.DataFrame, scores: pd.DataFrame, key: str, name: Callable[[Any], str]) -> list[_Group]:
    events = scores.groupby(key).events.first()
    return [
        _Group(name(value), events[value], rows.days.iloc[0], wording.estimates_in(rows))
        for value, rows in intervals.groupby(key)
    ]


def _kilometres(from_km: int) -> str:
    return f"{wording.band_name(from_km)} km"


def _picture(example: Example, results: Results) -> dict[str, Any]:
    return {
        "choice": example.choice,
        "event": next((event for event in results.held_out.events if event.id == example.choice.id), None),
        "url": as_data_url(figures.draw_example(example, results)),
    }
