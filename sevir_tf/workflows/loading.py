"""Loading a trained model, for Python users and for the workflows that take one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sevir_tf.errors import UserError
from sevir_tf.runs.model import StoredModel, open_model
from sevir_tf.settings.base import Precision, Xla
from sevir_tf.settings.prediction import LoadSettings, PredictSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.translator.filling import Filler

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator


def load(model: PathLike, *, precision: Precision = "float32", xla: Xla = "auto") -> Translator:
    """Load a trained model.

    Args:
        model: A run's folder, whose best checkpoint is read, or a Keras 2 `.h5` file of the official baselines.
        precision: "float32", or "mixed_bfloat16", "mixed_float16" or "auto" to trade a little accuracy for speed.
        xla: Whether XLA compiles the whole network ("true"), nothing ("false"), or what is fastest here ("auto").

    Returns:
        A model with the methods `adapt` and `predict`.
    """
    settings = LoadSettings.of(model=model, precision=precision, xla=xla)
    stored = open_model(settings.model)
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator

    return Translator.of(stored, choose_compute(settings.precision, settings.xla))


def load_filler(settings: PredictSettings, stored: StoredModel, at_once: int, support: int, pixels: int) -> Filler:
    """Build the model for `predict`, unless frames of that many infrared `pixels` cannot fit in memory.

    `at_once` is the most frames that it will predict together, and `support` the most that it will adapt on.
    """
    start_tensorflow()
    from sevir_tf.networks.hardware import choose_compute
    from sevir_tf.translator.translator import Translator
    from sevir_tf.workflows.footprint import check_prediction

    check_prediction(stored.config, at_once, support, math.isqrt(pixels))
    translator = Translator.of(stored, choose_compute("float32", settings.xla))
    return Filler(translator, settings.n_support or stored.config.n_support)


def with_paths(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return a workflow's keywords with a loaded `model` replaced by the path that it was read from."""
    model: Any = flags.get("model")
    if not hasattr(model, "stored"):
        return dict(flags)
    if model.stored is None:
        raise UserError("This model has adapted to one storm. Give the model that `load` or `train` returned.")
    if open_model(model.stored.path).fingerprint != model.stored.fingerprint:
        raise UserError(f"{model.stored.path} has had other weights since this model was loaded. Load it again.")
    return {**flags, "model": model.stored.path}
