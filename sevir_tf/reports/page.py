"""The verification report: one self-contained HTML page."""

from typing import Any

import jinja2

from sevir_tf.data.vil import THRESHOLDS
from sevir_tf.reports import charts, figures, wording
from sevir_tf.reports.colours import SYSTEM_COLOURS
from sevir_tf.verification import bootstrap, examples
from sevir_tf.verification.result import PROTOCOLS, Evaluation, lead_minutes


def render(evaluation: Evaluation) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sevir_tf", "reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(score_name=wording.score_name, number=wording.number)
    summary = evaluation.summary()
    drawn = {"performance": charts.draw_performance(evaluation), "scales": charts.draw_scales(evaluation)}
    if evaluation.has_leads:
        drawn["leads"] = charts.draw_leads(evaluation)
    return templates.get_template("report.html").render(
        evaluation=evaluation,
        protocol=PROTOCOLS[evaluation.protocol],
        frames=summary.frames[0],
        systems=list(summary.system),
        names=wording.SYSTEM_NAMES,
        colours=SYSTEM_COLOURS,
        thresholds=THRESHOLDS,
        bootstrap=bootstrap,
        storm_pixels=examples.STORM_PIXELS,
        estimates={
            (row.system, row.baseline, row.score): wording.Estimate(
                row.score, row.baseline, row.value, row.low, row.high
            )
            for row in evaluation.intervals.itertuples()
        },
        types=_types(evaluation) if evaluation.events else [],
        charts={name: figures.as_data_url(figure, "svg") for name, figure in drawn.items()},
        pictures=[_picture(example, evaluation) for example in evaluation.examples],
    )


def _types(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The commonest first."""
    table = evaluation.by_type().sort_values(["events", "event_type"], ascending=[False, True])
    return [
        {"name": name, "events": rows.events.iloc[0], "scores": rows.set_index("system").to_dict("index")}
        for name, rows in table.groupby("event_type", sort=False)
    ]


def _picture(example: examples.Example, evaluation: Evaluation) -> dict[str, Any]:
    choice = example.choice
    return {
        "choice": choice,
        "event": next((event for event in evaluation.events if event.id == choice.id), None),
        "minutes": lead_minutes(choice.frame, example.case.first_frame) if evaluation.has_leads else None,
        "url": figures.as_data_url(figures.draw_example(example, evaluation.simulated_data)),
    }
