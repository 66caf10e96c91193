from sevir_tf.errors import UserError
from sevir_tf.settings.base import Location, Settings
from sevir_tf.system import outputs
from sevir_tf.system.startup import start_tensorflow

NOTE = "sevir-tf.txt"
_CONTENTS = {NOTE, "saved_model.pb", "fingerprint.pb", "variables", "assets"}


class Options(Settings):
    model: Location
    """A run's folder, whose best checkpoint is exported, or an official Keras 2 .h5 file."""
    output: Location
    """The SavedModel's folder: new, empty, or an earlier export."""


def run(options: Options) -> None:
    from sevir_tf.runs.model import open_model

    model = open_model(options.model)
    outputs.check_folder(options.output, NOTE)
    if foreign := sorted({path.name for path in options.output.glob("*")} - _CONTENTS):
        raise UserError(f"--output {options.output} holds {foreign[0]}, which no export wrote. Choose another folder.")
    start_tensorflow()
    from sevir_tf.translator import saved_model

    origin = f"Exported by sevir-tf from {model.path.name}" + (", trained on simulated storms" * model.simulated)
    with outputs.staged(options.output) as draft:
        saved_model.save(model, draft)
        (draft / NOTE).write_text(f"{origin}.\nSignatures: serving_default, adapt_and_predict.\n", encoding="utf-8")
    print(f"{origin}: {options.output}")
