import math
import shlex

from sevir_tf.settings.training import TrainSettings
from sevir_tf.system import program_cache

Options = TrainSettings


def run(options: TrainSettings) -> None:
    from sevir_tf.workflows.train import train_with

    program_cache.enable()
    if (model := train_with(options)) is None:
        return
    validations = model.validations()
    if model.step in validations.index:
        best = validations.loc[model.step]
        events = "simulated events" if model.simulated else "events"
        csi = "no CSI" if math.isnan(best.mean_csi) else f"mean CSI {best.mean_csi:.3f}"
        which = "The last weights" if options.best_by == "last" else "Best"
        print(f"{which} on validation {events}: step {model.step}, {csi}, MAE {best.mae:.2f}.")
    words = ["sevir-tf", "evaluate", "--model", str(model.path)]
    words += ["--test_data", "synrad_testing.h5"] if options.train_data else ["--sevir_data", str(options.sevir_data)]
    if options.sevir_catalog:
        words += ["--sevir_catalog", str(options.sevir_catalog)]
    print(f"Next: {shlex.join(words)}")
