"""Training a model: check the input, take the steps, and return the best model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sevir_tf.runs.checkpoints import State
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.model import StoredModel, config_as_state, open_model
from sevir_tf.runs.vgg_weights import check_vgg_weights
from sevir_tf.runs.warm_start import WarmStart, find_warm_start, with_model_settings
from sevir_tf.settings.model import ModelConfig
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.training.datasets import Dataset, open_dataset
from sevir_tf.workflows.loading import load, with_paths

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator


def train(**flags: Any) -> Translator | None:
    """Train a model, or resume or extend the run in `logdir`.

    Args:
        **flags: The flags of `sevir-tf train`, such as `sevir_data`, `logdir`, `max_steps` and `width`. `config` is a
            recipe or a list of them, each the name of a shipped one, such as "recommended", or a YAML file.

    Returns:
        The model at the checkpoint that validated best. On a cluster, workers other than the first get None.
    """
    settings = TrainSettings.of(**with_paths(flags))
    model = train_with(settings)
    return None if model is None else load(model.path, xla=settings.xla)


def train_with(settings: TrainSettings) -> StoredModel | None:
    """Train by settings that are parsed already, and return the best model without building its networks."""
    settings = with_model_settings(settings)
    folder = RunFolder(settings.logdir)
    folder.check("train", settings)
    constants = check_vgg_weights(settings)
    dataset = open_dataset(settings, folder.record() if folder.has_begun else None)
    warm_start = find_warm_start(settings, dataset.chosen)
    folder.check_length(settings.last_step(dataset.steps_per_epoch))
    settings.warn_of_unused()
    start_tensorflow()
    is_chief = _take_steps(settings, dataset, warm_start, constants)
    return open_model(settings.logdir) if is_chief else None


def _take_steps(settings: TrainSettings, dataset: Dataset, warm_start: WarmStart, constants: State) -> bool:
    """Run the loop on every device of the job, and return whether this worker is the one that writes."""
    from sevir_tf.networks.network import restore
    from sevir_tf.system.cluster import joined
    from sevir_tf.training.loop import Loop
    from sevir_tf.training.run_writer import open_run_writer
    from sevir_tf.training.supervised import build_trainer
    from sevir_tf.workflows.footprint import check_training
    from sevir_tf.workflows.validation import Validator

    config = ModelConfig.for_training(settings, warm_start.z_scores)
    simulated = dataset.simulated or warm_start.simulated
    last_step = settings.last_step(dataset.steps_per_epoch)
    with joined() as cluster:
        check_training(settings, dataset.size, cluster.share.workers)
        trainer = build_trainer(settings, config, cluster)
        variables = trainer.objective.variables()
        restore({name: variables[name] for name in warm_start.weights}, warm_start.weights)
        with open_run_writer("train", settings, warm_start.record, simulated, last_step, cluster) as writer:
            loop = Loop(
                trainer,
                writer,
                cluster,
                settings,
                dataset,
                validate_every=settings.validate_every,
                validate=Validator(config, settings, cluster, dataset.validation),
                constants=constants | config_as_state(config),
                shows_progress=settings.verbosity > 0,
            )
            loop.run_until(last_step)
    return cluster.is_chief
