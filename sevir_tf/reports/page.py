"""The verification report: one self-contained HTML page."""

import jinja2

from sevir_tf.data import sevir
from sevir_tf.evaluation.result import PROTOCOLS, Evaluation
from sevir_tf.reports import figures


def render(evaluation: Evaluation) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("sevir_tf", "reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pictures = [figures.as_data_url(figures.draw_example(each, evaluation.simulated)) for each in evaluation.examples]
    return templates.get_template("report.html").render(
        evaluation=evaluation,
        protocol=PROTOCOLS[evaluation.protocol],
        systems=evaluation.summary().to_dict("records"),
        thresholds=sevir.THRESHOLDS,
        pictures=pictures,
    )
