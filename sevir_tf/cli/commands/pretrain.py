from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.startup import start_tensorflow

Options = PretrainSettings


def run(options: PretrainSettings) -> None:
    from sevir_tf.runs.folder import RunFolder
    from sevir_tf.training.pairs import PairDataset

    folder = RunFolder(options.logdir)
    if folder.has_begun and options.decay_epochs == options.nepochs:  # More epochs extend a run on its own schedule.
        stored = folder.settings("pretrain", PretrainSettings)
        if stored.decay_epochs < options.decay_epochs:
            options = options.model_copy(update={"decay_epochs": stored.decay_epochs})
    dataset = PairDataset(options)
    folder.check("pretrain", options, dataset.splits)
    folder.check_length(options.last_step(dataset.steps_per_epoch))
    start_tensorflow()
    from sevir_tf.training.pretraining import pretrain

    pretrain(options, dataset)
