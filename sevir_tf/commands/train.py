from sevir_tf.settings.training import TrainSettings
from sevir_tf.startup import start_tensorflow

Options = TrainSettings


def run(options: TrainSettings) -> None:
    from sevir_tf.data.corpus import open_corpus
    from sevir_tf.runs.folder import RunFolder
    from sevir_tf.runs.origin import find_origin, with_model_settings

    settings = with_model_settings(options)
    corpus = open_corpus(settings)
    origin = find_origin(settings, corpus.splits)
    RunFolder(settings.logdir).check("train", settings, origin.splits)
    start_tensorflow()
    from sevir_tf.training import train

    train(settings, corpus, origin)
