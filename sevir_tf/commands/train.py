from sevir_tf.settings.training import TrainSettings
from sevir_tf.startup import start_tensorflow

Options = TrainSettings


def run(options: TrainSettings) -> None:
    from sevir_tf.data.corpus import ArchiveCorpus
    from sevir_tf.runs.folder import RunFolder

    corpus = ArchiveCorpus(options)
    RunFolder(options.logdir).check("train", options, corpus.splits)
    start_tensorflow()
    from sevir_tf.training import train

    train(options, corpus)
