"""A pretrained encoder as it is stored, checked against the training run that is to start from it."""

from dataclasses import dataclass
from pathlib import Path

from sevir_tf.errors import UserError
from sevir_tf.runs.checkpoints import Checkpoints, State
from sevir_tf.runs.folder import RunFolder
from sevir_tf.runs.record import Record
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
    """The weights and moving statistics, under the generator's names: "generator/stema/kernel" and so on."""
    record: Record
    """The events that it has seen."""
    simulated: bool


def open_encoder(path: Path, width: int) -> StoredEncoder:
    """Read the encoder at a pretraining run's latest checkpoint, for a training run of this `width`."""
    run = RunFolder(path)
    settings = run.settings("pretrain", PretrainSettings)
    if settings.width != width:
        raise UserError(
            f"--encoder {path} has width {settings.width}, and this run has --width {width}. "
            f"Give --width {settings.width}, or pretrain with --width {width}."
        )
    return StoredEncoder(_read_state(path), run.record(), run.simulated)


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
