from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.startup import start_tensorflow

Options = PretrainSettings


def run(options: PretrainSettings) -> None:
    from sevir_tf.data.pairs import PairCorpus
    from sevir_tf.runs.folder import RunFolder

    folder = RunFolder(options.logdir)
    if folder.has_begun and options.decay_epochs == options.nepochs:  # More epochs extend a run on its own schedule.
        stored = folder.settings("pretrain", PretrainSettings)
        if stored.decay_epochs < options.decay_epochs:
            options = options.model_copy(update={"decay_epochs": stored.decay_epochs})
    corpus = PairCorpus(options)
    folder.check("pretrain", options, corpus.splits)
    folder.check_length(options.last_step(corpus.steps_per_epoch))
    start_tensorflow()
    from sevir_tf.pretraining import pretrain

    pretrain(options, corpus)
