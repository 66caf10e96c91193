"""Exporting a model as a SavedModel."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from sevir_tf.runs.model import open_model
from sevir_tf.settings.prediction import ExportSettings
from sevir_tf.settings.recipe_files import PathLike
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow
from sevir_tf.workflows.loading import with_paths

if TYPE_CHECKING:
    from sevir_tf.translator.translator import Translator

NOTE = "sevir-tf.txt"
_FILES = (
    *("saved_model.pb", "fingerprint.pb", "assets"),
    *("variables", "variables/variables.index", "variables/variables.data-00000-of-00001"),
)


def export(model: Translator | PathLike, output: PathLike, **flags: Any) -> Path:
    """Write a SavedModel that predicts and adapts, and that TensorFlow loads without this package.

    Args:
        model: A model from `load` or `train`, a run's folder, or an official Keras 2 `.h5` file.
        output: The SavedModel's folder, which must be new, empty, or an earlier export.
        **flags: Any other flag of `sevir-tf export`.

    Returns:
        The SavedModel's folder.
    """
    settings = ExportSettings.of(**with_paths({"model": model, "output": output, **flags}))
    stored = open_model(settings.model)
    folder = outputs.OutputFolder(settings.output, NOTE, always_ours=_FILES)
    folder.check_replaceable()
    start_tensorflow()
    from sevir_tf.system.tensorflow_files import failing_as_os_error
    from sevir_tf.translator import saved_model

    caveat = ", trained on simulated storms" if stored.simulated else ""
    note = f"Exported by sevir-tf from {stored.path.name}{caveat}.\nSignatures: {', '.join(saved_model.SIGNATURES)}."
    with folder.replacing(note) as draft, failing_as_os_error():
        saved_model.save(stored, draft)
    return settings.output
