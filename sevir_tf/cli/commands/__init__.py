"""One module for each command, with its `Options` and a function `run` that calls a workflow and prints the result.

The modules import their workflows inside `run`, so that --help needs neither pandas nor TensorFlow.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from sevir_tf.cli.commands import (
    compare,
    demo,
    evaluate,
    export,
    fetch,
    ingest,
    inspect,
    predict,
    pretrain,
    simulate,
    sweep,
    train,
)
from sevir_tf.settings.base import Settings


class Command(NamedTuple):
    name: str
    summary: str
    example: str
    """The words that follow the command's name in the example on top of its --help."""
    options: type[Settings]
    run: Callable[[Any], None]


def _command(module: ModuleType, summary: str, example: str) -> Command:
    return Command(module.__name__.rpartition(".")[2], summary, example, module.Options, module.run)


_ALL = [
    _command(demo, "Simulate storms, then train, evaluate and export a small model.", "--logdir models/demo"),
    _command(
        simulate, "Write simulated storms in SEVIR's format, or as NOAA's files.", "--output storms --num_events 50"
    ),
    _command(fetch, "Download some events of the public SEVIR archive.", "--output sevir --num_events 200"),
    _command(
        ingest,
        "Write GOES and MRMS files as an archive in SEVIR's format.",
        "--goes goes/ --mrms mrms/ --region 33 -94 38 -87 --start 2024-05-01 --end 2024-05-15 --output may",
    ),
    _command(inspect, "Say which events are in each split, and why others are left out.", "--sevir_data sevir"),
    _command(
        pretrain,
        "Train the encoder on satellite frames alone, by contrastive learning.",
        "--config pretrain_simclr --sevir_data sevir",
    ),
    _command(
        train,
        "Train a model, or resume or extend a run.",
        "--config recommended --sevir_data sevir --logdir models/my_run",
    ),
    _command(
        evaluate,
        "Score a model on held-out events, beside the baselines.",
        "--model models/my_run --sevir_data sevir --output scores.csv",
    ),
    _command(
        predict,
        "Fill in the radar of an event, or of GOES and MRMS files, and write the map.",
        "--model models/my_run --sevir_data sevir --event S834603 --output storm.gif",
    ),
    _command(export, "Write a SavedModel that predicts and adapts.", "--model models/my_run --output served/1"),
    _command(sweep, "Train and evaluate every cell of a grid of settings.", "table_4_3 --sevir_data sevir"),
    _command(
        compare,
        "Put the scores and validation curves of several runs side by side.",
        "models/first models/second --output results.csv",
    ),
]
COMMANDS = {command.name: command for command in _ALL}
