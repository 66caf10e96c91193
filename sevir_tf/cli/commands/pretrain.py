import shlex

from sevir_tf.settings.base import SPLIT_SETTINGS
from sevir_tf.settings.pretraining import PretrainSettings
from sevir_tf.system import program_cache

Options = PretrainSettings


def run(options: PretrainSettings) -> None:
    from sevir_tf.workflows.pretrain import pretrain_with

    program_cache.enable()
    if (encoder := pretrain_with(options)) is None:
        return
    words = ["sevir-tf", "train", "--encoder", str(encoder.path), "--width", str(options.width)]
    for name in ("sevir_data", "sevir_catalog", *SPLIT_SETTINGS):
        if options.is_changed(name):
            words += [f"--{name}", str(getattr(options, name))]
    print(f"Next: {shlex.join(words)}")
