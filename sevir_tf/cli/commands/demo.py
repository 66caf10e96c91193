from pathlib import Path

from sevir_tf.cli.commands import evaluate, export, simulate, train
from sevir_tf.errors import UserError
from sevir_tf.settings.base import Location, Settings
from sevir_tf.system import outputs

NOTE = "DEMO.txt"
EVENTS = 50
SMALL = {"width": 16, "lr": 3e-3, "meta_batch_size": 1, "max_steps": 300, "validate_every": 150}
"""These settings shrink the recommended recipe so that it trains in minutes on two cores."""


class Options(Settings):
    logdir: Location = Path("models/demo")
    """Where the storms, the run, the scores and the SavedModel go. They take about 0.75 GB."""


def run(options: Options) -> None:
    from sevir_tf.runs.folder import RunFolder

    folder = options.logdir
    storms, model, scores, saved = (folder / name for name in ("storms", "run", "scores.csv", "saved_model"))
    note = "Written by `sevir-tf demo`. Everything here comes from simulated storms.\n"
    outputs.OutputFolder(folder, NOTE, "--logdir").mark(note)
    training = train.Options.of("recommended", sevir_data=storms, logdir=model, **SMALL)
    try:  # Before the storms are replaced, since an earlier run needs its own.
        RunFolder(model).check("train", training)
    except UserError as error:
        raise UserError(f"{folder} holds another demo. Delete it, or give another --logdir.") from error

    print(f"1/4 Simulating {EVENTS} storms", flush=True)
    simulate.run(simulate.Options(output=storms, num_events=EVENTS))
    print("\n2/4 Meta-training the recommended model on them", flush=True)
    train.run(training)
    print("\n3/4 Scoring it on simulated storms that it has not seen", flush=True)
    evaluate.run(evaluate.Options(model=model, sevir_data=storms, output=scores))
    print("\n4/4 Exporting it", flush=True)
    export.run(export.Options(model=model, output=saved))
    print(f"\nOpen {scores.with_suffix('.html')}\nCurves: tensorboard --logdir {model}\nSavedModel: {saved}")
