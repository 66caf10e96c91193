"""Lower bounds of the memory that a piece of work needs. They lie below what was measured, so what fits is allowed.

Activations grow with the frames, their infrared pixels and the network's width. The figures for them are in bytes for
each of those three, in a 16-bit precision on a CPU. A GPU holds them itself, and fails at once if it cannot.
"""

from typing import NamedTuple

import tensorflow as tf

from sevir_tf.settings.model import ModelSettings
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.settings.training import TrainSettings
from sevir_tf.system.memory import GIB, require_memory
from sevir_tf.translator.fine_tuning import ADAPTED_AT_ONCE


class Costs(NamedTuple):
    weights: int
    """The number of weights, divided by the square of the width."""
    training: int
    """The activations that a step keeps for its gradients."""
    predicting: int
    """The activations that are alive at once in a prediction, which is in float32."""


COSTS = {"thesis": Costs(4_200, 52, 24), "official": Costs(16_700, 52, 24)}
_UNKNOWN = Costs(0, 0, 0)
_DISCRIMINATOR, _ENCODER = 14, 14
"""The activations that a step keeps of these two networks."""
_VGG = 4_700
"""The bytes for each infrared pixel that a step keeps of VGG19: the float32 outputs of its 16 convolutions."""
_TENSORFLOW = GIB // 2
_STORED, _PREPARED = 8, 44
"""The bytes of a frame for each infrared pixel: as it is read, and as float32 inputs, targets and weights."""
_OPTIMISED = 16
"""The bytes of a weight with its gradient and Adam's two moments."""


def check_training(settings: TrainSettings, size: int, workers: int) -> None:
    """Refuse a step that cannot fit. `size` is the side of an infrared frame, and `workers` share a batch."""
    if settings.optimization == "joint":
        frames, flags = settings.batch_size // workers, "--batch_size"
    elif settings.optimization == "maml" and not settings.first_order and settings.adapt_layers == "all":
        # Second derivatives keep every inner step until the query frames are done.
        frames = settings.n_support * settings.inner_steps + settings.n_query
        flags = "--inner_steps, --n_support, --n_query"
    elif settings.adapt_layers == "adapter":
        frames, flags = settings.n_support + settings.n_query, "--n_support, --n_query"
    else:
        frames, flags = settings.n_support, "--n_support"
    needed = training_bytes(settings, frames, settings.crop or size)
    _require(needed, frames, settings.crop or size, f"A training step at --width {settings.width}", f"{flags}, --crop")


def check_pretraining(settings: PretrainSettings, size: int, workers: int) -> None:
    """Refuse a step that cannot fit. `size` is the side of an infrared frame, and `workers` share a batch."""
    frames, side = 2 * settings.batch_size // workers, settings.crop or size
    needed = pretraining_bytes(settings, frames, side)
    _require(needed, frames, side, f"A pretraining step at --width {settings.width}", "--batch_size, --crop")


def check_prediction(model: ModelSettings, frames: int, support_frames: int, size: int) -> None:
    """Refuse to predict `frames` at once, or to adapt on `support_frames`, if that cannot fit."""
    if _has_gpu():
        return
    costs, pixels = COSTS.get(model.architecture, _UNKNOWN), size**2
    fixed = _TENSORFLOW + 4 * costs.weights * model.width**2
    needed = fixed + frames * pixels * (_STORED + costs.predicting * model.width)
    require_memory(needed, f"Predicting {frames:,} frames at once at width {model.width}", "Lower --batch_size.")
    if model.inner_lr and model.adapt_layers == "all":
        part = min(support_frames, ADAPTED_AT_ONCE // 2)  # A larger support set is taken in equal parts.
        needed = fixed + part * pixels * costs.training * model.width
        require_memory(needed, f"Adapting a model of width {model.width}", "Lower --n_support.")


def training_bytes(settings: TrainSettings, frames: int, side: int) -> int:
    """Return the least that a step needs which holds `frames` of `side` infrared pixels."""
    costs = COSTS.get(settings.architecture, _UNKNOWN)
    activations = costs.training * settings.width
    if settings.adversarial:
        activations += _DISCRIMINATOR * (settings.discriminator_width or 2 * settings.width)
    if settings.loss_fn == "mse+vgg":
        activations += _VGG
    return _OPTIMISED * costs.weights * settings.width**2 + frames * side**2 * (_STORED + _PREPARED + activations)


def pretraining_bytes(settings: PretrainSettings, frames: int, side: int) -> int:
    """Return the least that a step needs which holds `frames` views of `side` infrared pixels."""
    return frames * side**2 * (2 * _STORED + _ENCODER * settings.width)


def _require(needed: int, frames: int, side: int, step: str, flags: str) -> None:
    if _has_gpu():
        needed = frames * side**2 * _STORED // 2  # Only the batch passes through the machine's own memory.
    work = f"{step}, which holds {frames:,} frames of {side} x {side} pixels,"
    require_memory(_TENSORFLOW + needed, work, f"Lower {flags} or --width.")


def _has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))
