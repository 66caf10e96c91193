from sevir_tf.settings.comparison import CompareSettings

Options = CompareSettings


def run(options: CompareSettings) -> None:
    from sevir_tf.sweeps.workflows import compare_with

    print(compare_with(options))
