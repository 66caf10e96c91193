import dataclasses

from sevir_tf.settings.evaluation import EvaluateSettings
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.verification.files import ScoreFiles

Options = EvaluateSettings

_SHOWN = ["system", "mae", "csi74", "pod74", "sucr74", "bias74", "csi133", "pod133", "sucr133", "bias133"]


def run(options: EvaluateSettings) -> None:
    from sevir_tf.runs.model import open_model
    from sevir_tf.verification.held_out import held_out_events

    model = open_model(options.model)
    model = dataclasses.replace(
        model,
        settings=model.settings.model_copy(update=options.adaptation),
        config=model.config.model_copy(update=options.adaptation),
    )
    test_set = held_out_events(options, model)
    files = ScoreFiles(options)
    files.check(inputs=[*test_set.files, *model.files])

    start_tensorflow()
    from sevir_tf.system.cluster import joined
    from sevir_tf.system.tables import write_csv
    from sevir_tf.verification.result import PROTOCOLS
    from sevir_tf.verification.testing import evaluate

    with joined() as cluster:
        evaluation = evaluate(model, test_set, cluster, options)
    if not cluster.is_chief:
        return
    summary = evaluation.summary()
    if options.report:
        from sevir_tf.reports.page import render

        outputs.write_text(files.page, render(evaluation))
    if evaluation.has_leads:
        write_csv(files.leads, evaluation.by_lead())
    write_csv(files.events, evaluation.by_event())
    write_csv(files.intervals, evaluation.intervals)
    write_csv(files.scores, summary)  # Last, so that it stands for them all.
    files.warn_of_leftovers()
    print(f"{evaluation.extent()}, {evaluation.split}.")
    if evaluation.caveat:
        print(f"{evaluation.caveat}: the scores say nothing about real skill.")
    print(PROTOCOLS[evaluation.protocol])
    print(summary[_SHOWN].to_string(index=False, float_format="{:.3f}".format))
    print(f"Scores: {files.scores}" + (f"\nReport: {files.page}" if options.report else ""))
