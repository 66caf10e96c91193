import logging

from sevir_tf.settings.training import TrainSettings
from sevir_tf.startup import start_tensorflow

logger = logging.getLogger(__name__)

Options = TrainSettings


def run(options: TrainSettings) -> None:
    from sevir_tf.data.corpus import open_corpus
    from sevir_tf.runs.folder import RunFolder
    from sevir_tf.runs.origin import find_origin, with_model_settings

    settings = with_model_settings(options)
    corpus = open_corpus(settings)
    origin = find_origin(settings, corpus.splits)
    folder = RunFolder(settings.logdir)
    folder.check("train", settings, origin.splits)
    folder.check_length(settings.last_step(corpus.steps_per_epoch))
    for name, regime in settings.without_effect().items():
        logger.warning("--%s has no effect with %s.", name, regime)
    start_tensorflow()
    from sevir_tf.training import train

    train(settings, corpus, origin)
