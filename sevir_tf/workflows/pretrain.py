"""Pretraining an encoder: check the input, take the steps, and return the run."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.logs import METRICS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.training.pairs import PairDataset


@dataclass(frozen=True)
class PretrainedEncoder(os.PathLike[str]):
    """A run of `pretrain`. Give it to `sevir_tf.train` as `encoder`."""

    path: Path

    def losses(self) -> pd.DataFrame:
        """Return the loss and the measures of collapse, indexed by step."""
        return pd.read_csv(self.path / METRICS, index_col="step")

    def __fspath__(self) -> str:
        return str(self.path)


def pretrain(**flags: Any) -> PretrainedEncoder | None:
    """Train the generator's encoder on satellite frames alone, or resume or extend the run in `logdir`.

    Args:
        **flags: The flags of `sevir-tf pretrain`, such as `sevir_data`, `logdir` and `method`. `config` is a recipe or
            a list of them, each the name of a shipped one, such as "pretrain_simclr", or a YAML file.

    Returns:
        The run. On a cluster, workers other than the first get None.
    """
    return pretrain_with(PretrainSettings.of(**flags))


def pretrain_with(settings: PretrainSettings) -> PretrainedEncoder | None:
    """Pretrain by settings that are parsed already."""
    folder = RunFolder(settings.logdir)
    if folder.has_begun and settings.decay_epochs == settings.nepochs:  # More epochs extend a run on its own schedule.
        stored = folder.settings("pretrain", PretrainSettings)
        if stored.decay_epochs < settings.decay_epochs:
            settings = settings.model_copy(update={"decay_epochs": stored.decay_epochs})
    folder.check("pretrain", settings)
    recorded = folder.record() if folder.has_begun else None
    dataset = PairDataset(settings, recorded)
    record = recorded if recorded and folder.has_checkpoint else dataset.record
    last_step = settings.last_step(dataset.steps_per_epoch)
    folder.check_length(last_step)
    settings.warn_of_unused()
    start_tensorflow()
    from sevir_tf.system.cluster import joined
    from sevir_tf.training.loop import Loop
    from sevir_tf.training.pretraining import build_trainer
    from sevir_tf.training.run_writer import open_run_writer
    from sevir_tf.workflows.footprint import check_pretraining

    with joined() as cluster:
        check_pretraining(settings, dataset.size, cluster.share.workers)
        trainer = build_trainer(settings, dataset.steps_per_epoch, cluster)
        with open_run_writer("pretrain", settings, record, dataset.simulated, last_step, cluster) as writer:
            Loop(trainer, writer, cluster, settings, dataset).run_until(last_step)
    return PretrainedEncoder(settings.logdir) if cluster.is_chief else None
