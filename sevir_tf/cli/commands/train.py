import logging

from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.startup import start_tensorflow

logger = logging.getLogger(__name__)

Options = TrainSettings


def run(options: TrainSettings) -> None:
    from sevir_tf.runs.folder import RunFolder
    from sevir_tf.runs.warm_start import find_warm_start, with_model_settings
    from sevir_tf.training.datasets import open_dataset

    settings = with_model_settings(options)
    dataset = open_dataset(settings)
    origin = find_warm_start(settings, dataset.splits)
    folder = RunFolder(settings.logdir)
    folder.check("train", settings, origin.splits)
    folder.check_length(settings.last_step(dataset.steps_per_epoch))
    for name, regime in settings.without_effect().items():
        logger.warning("--%s has no effect with %s.", name, regime)
    start_tensorflow()
    from sevir_tf.training.translation import train

    train(settings, dataset, origin)
