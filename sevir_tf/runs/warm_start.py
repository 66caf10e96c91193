"""What a training run starts from: random weights, a pretrained encoder, or a whole model."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sevir_tf.data.channels import NORMALIZATIONS
from sevir_tf.data.last_radar import LAST_RADAR_CHANNELS
from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import State, fingerprint_of
from sevir_tf.runs.encoder import open_encoder
from sevir_tf.runs.event_choice import ChosenData
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.leaks import Leak, find_leaks
from sevir_tf.runs.model import open_model
from sevir_tf.runs.record import Record
from sevir_tf.settings.base import SPLIT_SETTINGS
from sevir_tf.settings.model import NetworkSettings, ZScores
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.run import RunSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.console import name_some

logger = logging.getLogger(__name__)

_SPLIT_FLAGS = ", ".join(f"--{name}" for name in SPLIT_SETTINGS)
_FIRST_KERNEL = "generator/stema/kernel"


@dataclass(frozen=True)
class WarmStart:
    weights: State
    """The generator's arrays to start from, which may be none or only some."""
    z_scores: ZScores
    record: Record
    """The run's own data, and what its initial weights have seen."""
    simulated: bool


def with_model_settings(settings: TrainSettings) -> TrainSettings:
    """Take the settings that describe the generator from the --model to start from, or from the run once it has."""
    if not settings.model:
        return settings
    given, names = settings.model_dump(exclude_unset=True), set(NetworkSettings.model_fields)
    run = RunFolder(settings.logdir)
    if run.has_checkpoint:
        return TrainSettings.parse(run.settings("train", TrainSettings).model_dump(include=names) | given)
    stored = open_model(settings.model).config.model_dump(include=names)
    for name, value in stored.items():
        if given.get(name, value) != value:
            raise UserError(f"--model {settings.model} has {name} {value}, not {given[name]}. Leave --{name} out.")
    return TrainSettings.parse(given | stored)


def find_warm_start(settings: TrainSettings, data: ChosenData) -> WarmStart:
    """Read the initial weights, and refuse those that do not fit or that know one of the run's held-out events.

    A run that has a checkpoint needs no initial weights, so its --encoder or --model may have moved or be gone.
    """
    run = RunFolder(settings.logdir)
    if run.has_checkpoint:
        record = run.record()
        _refuse_other_weights(settings, run.settings("train", TrainSettings), record)
        z_scores = open_model(run.path).config.z_scores if settings.model else NORMALIZATIONS[settings.normalization]
        return WarmStart({}, z_scores, record, run.simulated)
    if settings.encoder:
        return _from_encoder(settings, settings.encoder, data)
    if settings.model:
        return _from_model(settings, settings.model, data)
    return WarmStart({}, NORMALIZATIONS[settings.normalization], data.record, simulated=False)


def _from_encoder(settings: TrainSettings, path: Path, data: ChosenData) -> WarmStart:
    encoder = open_encoder(path, settings.width)
    _refuse_other_normalization(f"--encoder {path}", RunFolder(path).settings("pretrain", PretrainSettings), settings)
    remedy = f"Pretrain on the same archive, with the same {_SPLIT_FLAGS} as this run."
    for split, events in data.held_out.items():
        _refuse_leaks(f"--encoder {path}", split, find_leaks(encoder.record, events, data.check), settings, remedy)
    state = dict(encoder.state)
    if settings.last_radar:  # Its channels start at zero, so the encoder computes what it did.
        state[_FIRST_KERNEL] = np.pad(state[_FIRST_KERNEL], [(0, 0), (0, 0), (0, LAST_RADAR_CHANNELS), (0, 0)])
    record = data.record.started_from(encoder.record, fingerprint_of(encoder.state))
    return WarmStart(state, NORMALIZATIONS[settings.normalization], record, encoder.simulated)


def _from_model(settings: TrainSettings, path: Path, data: ChosenData) -> WarmStart:
    model = open_model(path)
    _refuse_other_normalization(f"--model {path}", model.settings, settings)
    seen = model.seen()
    remedy = f"Give the same archive, {_SPLIT_FLAGS} as for that model, or start from another."
    _refuse_leaks(
        f"--model {path}", "test", find_leaks(seen, data.held_out.get("test", ()), data.check), settings, remedy
    )
    if leaks := find_leaks(seen, data.validation, data.check, with_validation=False):
        logger.warning(
            "--model %s may know %d of this run's validation events, which flatters their scores: %s.",
            path,
            len(leaks),
            name_some([f"{event_id} ({leak})" for event_id, leak in leaks.items()]),
        )
    state = {
        name: array
        for name, array in model.state.items()
        if name.startswith("generator/") and not name.endswith("/rate") and "/adapter/" not in name
    }
    return WarmStart(state, model.config.z_scores, data.record.started_from(seen, model.fingerprint), model.simulated)


def _refuse_other_normalization(weights: str, theirs: RunSettings, settings: TrainSettings) -> None:
    if theirs.normalization != settings.normalization:
        raise UserError(
            f"{weights} was trained with the {theirs.normalization} normalization, and this run has the "
            f"{settings.normalization} one. Give --normalization {theirs.normalization}."
        )


def _refuse_leaks(weights: str, split: str, leaks: Mapping[str, Leak], settings: TrainSettings, remedy: str) -> None:
    # `evaluate` leaves out the events of a period that was seen. The random split shares hours by design.
    allowed = {Leak.PERIOD, Leak.HOURS} if settings.split == "random" else {Leak.PERIOD}
    if leaked := [event_id for event_id, leak in leaks.items() if leak not in allowed]:
        what = "the hours of " if leaks[leaked[0]] is Leak.HOURS else ""
        raise UserError(
            f"{weights} has seen {what}this run's {split} event {leaked[0]} ({len(leaked):,} in all). {remedy}"
        )


def _refuse_other_weights(settings: TrainSettings, stored: TrainSettings, record: Record) -> None:
    """Refuse a new path that holds other weights than the run started from."""
    flag = "encoder" if settings.encoder else "model"
    before, now = getattr(stored, flag), getattr(settings, flag)
    if not (before and now and now.exists()) or os.path.realpath(before) == os.path.realpath(now):
        return

    def fingerprint(path: Path) -> str:
        if settings.encoder:
            return fingerprint_of(open_encoder(path, settings.width).state)
        return open_model(path).fingerprint

    started_from = record.initial_weights or (before.exists() and fingerprint(before))  # Format 1 did not record it.
    if started_from and started_from != fingerprint(now):
        raise UserError(
            f"--logdir {settings.logdir} holds another run: --{flag} was {before} and is now {now}, whose weights "
            "differ. Give the first path to resume it, even if that is gone, or choose a new folder."
        )
