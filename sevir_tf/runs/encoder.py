"""A pretrained encoder as it is stored, checked against the training run that is to start from it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints, State
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.leaks import PRETRAIN, is_seen
from sevir_tf.settings.pretraining import PretrainSettings

EMBEDDER = "embedder"
"""The name under which a pretraining run stores the network that holds its encoder."""

_ENCODER_ARRAYS = tuple(
    f"{block}{layer}/{part}"
    for block in ("stem", "down1", "down2", "down3", "down4")
    for layer in "ab"
    for part in ("kernel", "gamma", "beta", "mean", "variance")
)


@dataclass(frozen=True)
class StoredEncoder:
    state: State
    """Weights and moving statistics, named as the generator's: "generator/stema/kernel" and so on."""
    splits: pd.DataFrame
    """`id, time_utc, split` of the events that it has seen, whose split is "pretrain"."""
    simulated: bool


def open_encoder(path: Path, width: int, splits: pd.DataFrame, allow_shared_time: bool) -> StoredEncoder:
    """The encoder at a pretraining run's latest checkpoint, for a training run of this `width` and these `splits`."""
    run = RunFolder(path)
    settings = run.settings("pretrain", PretrainSettings)
    if settings.width != width:
        raise UserError(
            f"--encoder {path} has width {settings.width}, and this run has --width {width}. "
            f"Give --width {settings.width}, or pretrain with --width {width}."
        )
    seen = run.splits().assign(split=PRETRAIN)
    _refuse_leaks(path, seen, splits[splits.split.isin(["validation", "test"])], allow_shared_time)
    return StoredEncoder(_read_state(path), seen, run.simulated)


def _refuse_leaks(path: Path, seen: pd.DataFrame, held_out: pd.DataFrame, allow_shared_time: bool) -> None:
    for fault, by_id_alone in (("has seen", True), ("has seen the hours of", allow_shared_time)):
        if (leaked := is_seen(held_out, seen, by_id_alone)).any():
            first = held_out[leaked].iloc[0]
            raise UserError(
                f"--encoder {path} {fault} this run's {first.split} event {first.id} ({leaked.sum():,} held-out events "
                "in all). Pretrain on the same archive, with the same --split and --split_seed as this run."
            )


def _read_state(path: Path) -> State:
    state = Checkpoints(path).latest()
    if state is None:
        raise UserError(f"--encoder {path} has no checkpoint yet. Let it pretrain further.")
    if absent := [name for name in _ENCODER_ARRAYS if f"{EMBEDDER}/{name}" not in state]:
        raise UserError(
            f"--encoder {path} lacks {absent[0]} ({len(absent)} of {len(_ENCODER_ARRAYS)} arrays in all). "
            "Restore its checkpoint, or pretrain again."
        )
    return {f"generator/{name}": state[f"{EMBEDDER}/{name}"] for name in _ENCODER_ARRAYS}
