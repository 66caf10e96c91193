"""A trained model as it is stored, before any network is built."""

import dataclasses
import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sevir_tf.data.channels import Z_SCORES
from sevir_tf.data.sevir.flat import FlatFile
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints, State, fingerprint_of
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.keras2 import import_weights
from sevir_tf.runs.logs import METRICS, VALIDATION
from sevir_tf.runs.record import Record, official_period
from sevir_tf.settings.formats import SPLITS, TRAINING_IN_FORMAT_1
from sevir_tf.settings.model import ModelConfig, ZScores
from sevir_tf.settings.training import TrainSettings

MODEL_CONFIG = "config"
"""The name under which a checkpoint holds its model's config."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredModel:
    path: Path
    config: ModelConfig
    state: State
    """The checkpoint's arrays. Those of the networks are named NETWORK/LAYER/PART."""
    settings: TrainSettings
    """How the model was trained, and on what."""
    record: Record
    """The events that the run used, those of its pretraining included."""
    simulated: bool

    @property
    def step(self) -> int | None:
        """The training step of these weights, or None for an imported file."""
        return int(self.state["step"]) if "step" in self.state else None

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the weights, which is the same wherever they are copied to and differs for any others."""
        return fingerprint_of(self.state)

    def seen(self) -> Record:
        """Return the record by which to check for leaks, completed from the flat file for a run of format 1."""
        path = self.settings.train_data
        if self.record.digests or not (path and path.is_file()):
            return self.record
        if "training" in path.name.lower():  # Its period is known, and reading a file of that size takes minutes.
            return self.record
        file = FlatFile(path)
        _, frames = file.hash_frames(min(self.settings.num_train or file.frames, file.frames))
        return dataclasses.replace(self.record, flat_frames=frames)

    @property
    def files(self) -> list[Path]:
        """The paths that no output may replace."""
        return [self.path, *(self.path / name for name in (SPLITS, METRICS, VALIDATION))]

    def losses(self) -> pd.DataFrame:
        """Return the run's training losses, indexed by step."""
        return pd.read_csv(self.path / METRICS, index_col="step")

    def validations(self) -> pd.DataFrame:
        """Return the run's validation scores, indexed by step."""
        return pd.read_csv(self.path / VALIDATION, index_col="step")


def open_model(path: Path) -> StoredModel:
    """Read the model at a run's best checkpoint, or in a Keras 2 file of the official baselines."""
    if not path.exists():
        raise UserError(f"The model {path} does not exist. Give a run's folder or an official .h5 file.")
    if path.is_file():
        state = import_weights(path)
        width = state["generator/stema/kernel"].shape[-1]
        official = {"architecture": "official", "width": width, "optimization": "joint", "loss_fn": "mse"}
        settings = TrainSettings.parse(TRAINING_IN_FORMAT_1 | official)
        return StoredModel(path, _config(state, settings), state, settings, Record(official_period()), simulated=False)
    run = RunFolder(path)
    settings, state = run.settings("train", TrainSettings), Checkpoints(path).for_use()
    return StoredModel(path, _config(state, settings), state, settings, run.record(), run.simulated)


def config_as_state(config: ModelConfig) -> State:
    """Return the entry by which a checkpoint holds `config`."""
    return {MODEL_CONFIG: np.array(config.model_dump_json())}


def _config(state: State, settings: TrainSettings) -> ModelConfig:
    if MODEL_CONFIG in state:
        return ModelConfig.parse(json.loads(state[MODEL_CONFIG].item()))
    # Checkpoints of format 1 and imported files hold only their z-scores. The settings say the rest.
    z_scores: ZScores = {name: tuple(state[f"z_scores/{name}"]) for name in Z_SCORES}
    return ModelConfig.for_training(settings, z_scores)
