from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.startup import start_tensorflow

Options = PretrainSettings


def run(options: PretrainSettings) -> None:
    from sevir_tf.data.pairs import PairCorpus
    from sevir_tf.runs.folder import RunFolder

    corpus = PairCorpus(options)
    RunFolder(options.logdir).check("pretrain", options, corpus.splits)
    start_tensorflow()
    from sevir_tf.pretraining import pretrain

    pretrain(options, corpus)
