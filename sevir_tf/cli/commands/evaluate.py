from sevir_tf.settings.evaluation import EvaluateSettings

Options = EvaluateSettings


def run(options: EvaluateSettings) -> None:
    from sevir_tf.workflows.evaluate import run_evaluation

    evaluation = run_evaluation(options)
    if evaluation.path:  # Of several workers, only the chief writes and prints.
        print(evaluation)
