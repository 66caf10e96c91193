"""A trained model as it is stored, before any network is built."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints, State
from sevir_tf.runs.folder import SPLITS, RunFolder
from sevir_tf.runs.keras2 import import_weights
from sevir_tf.runs.leaks import official_training_period
from sevir_tf.runs.logs import METRICS, VALIDATION
from sevir_tf.settings.training import TrainSettings


@dataclass(frozen=True)
class StoredModel:
    path: Path
    settings: TrainSettings
    state: State
    """Arrays named NETWORK/LAYER/PART, and `z_scores/TYPE` with the (shift, scale) that it was trained with."""
    splits: pd.DataFrame
    """`id, time_utc, split` of the events that the run used, those of its pretraining included."""
    simulated: bool

    @property
    def files(self) -> list[Path]:
        """What no output may replace."""
        return [self.path, *(self.path / name for name in (SPLITS, METRICS, VALIDATION))]


def open_model(path: Path) -> StoredModel:
    """The model at a run's best checkpoint, or in a Keras 2 file of the official baselines."""
    if not path.exists():
        raise UserError(f"The model {path} does not exist. Give a run's folder or an official .h5 file.")
    if path.is_file():
        state = import_weights(path)
        width = state["generator/stema/kernel"].shape[-1]
        official = {"architecture": "official", "width": width, "optimization": "joint", "loss_fn": "mse"}
        return StoredModel(path, TrainSettings.parse(official), state, official_training_period(), simulated=False)
    run = RunFolder(path)
    settings = run.settings("train", TrainSettings)
    return StoredModel(path, settings, Checkpoints(path).for_use(), run.splits(), run.simulated)
