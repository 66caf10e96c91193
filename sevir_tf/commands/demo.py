from pathlib import Path

from sevir_tf import outputs
from sevir_tf.commands import evaluate, export, simulate, train
from sevir_tf.settings.base import Location, Settings

NOTE = "DEMO.txt"
EVENTS = 40
RECIPE = {
    "optimization": "maml",
    "width": 8,
    "crop": 64,
    "n_support": 10,
    "n_query": 10,
    "meta_batch_size": 1,
    "lr": 2e-3,
    "inner_lr": 3e-2,
    "max_steps": 400,
    "validate_every": 200,
}
"""Small enough for two cores."""


class Options(Settings):
    logdir: Location = Path("models/demo")
    """Where the storms, the run, the scores and the SavedModel go. They take about 0.6 GB."""


def run(options: Options) -> None:
    folder = options.logdir
    storms, model, scores, saved = (folder / name for name in ("storms", "run", "scores.csv", "saved_model"))
    outputs.check_folder(folder, NOTE, "--logdir")
    outputs.write_text(folder / NOTE, "Written by `sevir-tf demo`. Everything here comes from simulated storms.\n")

    print(f"1/4 Simulating {EVENTS} storms", flush=True)
    simulate.run(simulate.Options(output=storms, num_events=EVENTS))
    print("\n2/4 Meta-training a small U-Net on the simulated storms", flush=True)
    train.run(train.Options.parse(RECIPE | {"sevir_data": storms, "logdir": model}))
    print("\n3/4 Scoring it on simulated storms that it has not seen", flush=True)
    evaluate.run(evaluate.Options(model=model, sevir_data=storms, output=scores))
    print("\n4/4 Exporting it", flush=True)
    export.run(export.Options(model=model, output=saved))
    print(f"\nOpen {scores.with_suffix('.html')}\nCurves: tensorboard --logdir {model}")
