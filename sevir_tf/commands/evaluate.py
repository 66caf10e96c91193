import dataclasses
from pathlib import Path

from sevir_tf import outputs
from sevir_tf.errors import UserError
from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.startup import start_tensorflow

Options = EvaluateSettings

_SHOWN = ["system", "mae", "csi74", "pod74", "sucr74", "bias74", "csi133", "pod133", "sucr133", "bias133"]


def run(options: EvaluateSettings) -> None:
    from sevir_tf.evaluation.held_out import held_out_events
    from sevir_tf.runs.model import open_model

    model = open_model(options.model)
    model = dataclasses.replace(model, settings=model.settings.model_copy(update=options.adaptation))
    test_set = held_out_events(options, model)
    scores_file = options.output or _default_output(options)
    events_file, page_file = scores_file.with_name(f"{scores_file.stem}_events.csv"), scores_file.with_suffix(".html")
    if scores_file.suffix.lower() != ".csv":
        raise UserError(f"--output {scores_file} is not a .csv file. Give a name such as scores.csv.")
    for path in (scores_file, events_file, page_file):
        outputs.check_file(path, inputs=[*test_set.files, *model.files])

    start_tensorflow()
    from sevir_tf.cluster import joined
    from sevir_tf.evaluation.result import PROTOCOLS
    from sevir_tf.evaluation.testing import evaluate
    from sevir_tf.reports.page import render
    from sevir_tf.tables import write_csv

    with joined() as cluster:
        evaluation = evaluate(model, test_set, cluster, options.batch_size, options.xla)
    if not cluster.is_chief:
        return
    summary = evaluation.summary()
    if options.report:
        outputs.write_text(page_file, render(evaluation))
    write_csv(events_file, evaluation.by_event())
    write_csv(scores_file, summary)  # Last, so that it stands for all three.
    print(f"{summary.events[0]} {'simulated ' if evaluation.simulated else ''}events, {evaluation.split}.")
    print(PROTOCOLS[evaluation.protocol])
    print(summary[_SHOWN].to_string(index=False, float_format="{:.3f}".format))
    print(f"Scores: {scores_file}" + (f"\nReport: {page_file}" if options.report else ""))


def _default_output(options: EvaluateSettings) -> Path:
    """Scores of another data file or another adaptation get another name, so that they replace none of the run's."""
    data = options.test_data.stem if options.test_data else options.subset
    name = "_".join([data, options.protocol, *(f"{name}_{value}" for name, value in options.adaptation.items())])
    return options.model / f"{name}.csv" if options.model.is_dir() else Path.cwd() / f"{options.model.stem}_{name}.csv"
