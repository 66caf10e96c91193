"""The verification report: one self-contained HTML page, and a summary of it for notebooks."""

from collections.abc import Sequence
from typing import Any

import jinja2

from sevir_tf.data.channels import PIXEL_KM
from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.reports import charts, figures, wording
from sevir_tf.verification import bootstrap
from sevir_tf.verification.examples import STORM_PIXELS, Example
from sevir_tf.verification.result import PROTOCOLS, Results
from sevir_tf.verification.scores import SCORES
from sevir_tf.verification.systems import SYSTEMS, compared_pairs

_KEY_SCORES = ("mean_csi", "mae", "csi16", "csi74", "csi133", "fss74_16km", "ssim")


def render(results: Results, examples: Sequence[Example] = ()) -> str:
    """Return the whole page. The results must have the spatial scores, unless they are of holes."""
    # With fewer than three events, one of them has several ranks. It is shown once, under the last.
    shown = {(each.choice.id, each.choice.frame): each for each in examples}.values()
    return _render(
        "report.html",
        results,
        types=_types(results) if results.has_events else [],
        charts={name: figures.as_data_url(figure, "svg") for name, figure in charts.draw_all(results).items()},
        pictures=[_picture(example, results) for example in shown],
    )


def render_summary(results: Results) -> str:
    """Return the headline, the main scores and a chart of them, as HTML that styles nothing around it."""
    draw = charts.draw_distances if results.has_holes else charts.draw_leads
    chart = figures.as_data_url(draw(results), "svg") if results.has_leads or results.has_holes else None
    return _render("summary.html", results, chart=chart)


def _render(template: str, results: Results, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sevir_tf", "reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(score_name=lambda name: SCORES[name].title, number=wording.number, band=wording.band_name)
    return templates.get_template(template).render(
        results=results,
        findings=wording.Findings(results),
        protocol=PROTOCOLS[results.identity.protocol],
        systems={name: SYSTEMS[name] for name in results.systems},
        pairs=compared_pairs(results.systems),
        key_scores=[name for name in _KEY_SCORES if name in results.summary],
        thresholds=THRESHOLDS,
        bootstrap=bootstrap,
        storm_area=STORM_PIXELS * PIXEL_KM["vil"] ** 2,
        **values,
    )


def _types(results: Results) -> list[dict[str, Any]]:
    """List the event types, the commonest first."""
    table = results.by_type.sort_values(["events", "event_type"], ascending=[False, True])
    return [
        {"name": name, "events": rows.events.iloc[0], "scores": rows.set_index("system").to_dict("index")}
        for name, rows in table.groupby("event_type", sort=False)
    ]


def _picture(example: Example, results: Results) -> dict[str, Any]:
    return {
        "choice": example.choice,
        "event": next((event for event in results.held_out.events if event.id == example.choice.id), None),
        "url": figures.as_data_url(figures.draw_example(example, results)),
    }
