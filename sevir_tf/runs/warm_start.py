"""What a training run starts from: random weights, a pretrained encoder, or a whole model."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevir_tf.data.channels import Z_SCORES
from sevir_tf.data.last_radar import LAST_RADAR_CHANNELS
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import State
from sevir_tf.runs.encoder import open_encoder
from sevir_tf.runs.leaks import ANY_EVENT, PRETRAIN, is_seen
from sevir_tf.runs.model import open_model
from sevir_tf.settings.model import NetworkSettings, ZScores
from sevir_tf.settings.training import TrainSettings

logger = logging.getLogger(__name__)

_FIRST_KERNEL = "generator/stema/kernel"


@dataclass(frozen=True)
class WarmStart:
    weights: State
    """The generator's arrays to start from, which may be none or only some."""
    z_scores: ZScores
    splits: pd.DataFrame
    """The run's own events, and those that its initial weights have seen."""
    simulated: bool


def with_model_settings(settings: TrainSettings) -> TrainSettings:
    """Take the settings that describe the generator from the --model to start from."""
    if not settings.model:
        return settings
    stored = open_model(settings.model).config.model_dump(include=set(NetworkSettings.model_fields))
    given = settings.model_dump(exclude_unset=True)
    for name, value in stored.items():
        if given.get(name, value) != value:
            raise UserError(f"--model {settings.model} has {name} {value}, not {given[name]}. Leave --{name} out.")
    return TrainSettings.parse(given | stored)


def find_warm_start(settings: TrainSettings, splits: pd.DataFrame) -> WarmStart:
    """Refuses weights that do not fit, or that have seen one of the held-out events of `splits`."""
    if settings.encoder:
        encoder = open_encoder(settings.encoder, settings.width, splits, settings.split == "random")
        state = dict(encoder.state)
        if settings.last_radar:  # Its channels start at zero, so the encoder computes what it did.
            state[_FIRST_KERNEL] = np.pad(state[_FIRST_KERNEL], [(0, 0), (0, 0), (0, LAST_RADAR_CHANNELS), (0, 0)])
        return WarmStart(state, Z_SCORES, pd.concat([splits, encoder.splits], ignore_index=True), encoder.simulated)
    if not settings.model:
        return WarmStart({}, Z_SCORES, splits, simulated=False)

    model = open_model(settings.model)
    seen = model.splits[model.splits.split != "test"].assign(split=PRETRAIN)
    test = splits[splits.split == "test"]
    leaked = test[is_seen(test, seen[seen.id != ANY_EVENT], settings.split == "random")]
    if len(leaked):
        raise UserError(
            f"--model {settings.model} has seen this run's test event {leaked.id.iloc[0]} or its hours "
            f"({len(leaked):,} in all). Give the same archive, --split and --split_seed as for that model."
        )
    trained_on = model.splits[model.splits.split.isin(["train", PRETRAIN])]
    if is_seen(splits[splits.split == "validation"], trained_on, allow_shared_time=True).any():
        logger.warning("--model %s may have been trained on this run's validation events.", settings.model)
    state = {
        name: array
        for name, array in model.state.items()
        if name.startswith("generator/") and not name.endswith("/rate")
    }
    return WarmStart(state, model.config.z_scores, pd.concat([splits, seen], ignore_index=True), model.simulated)
