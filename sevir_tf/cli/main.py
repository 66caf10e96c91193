"""The `sevir-tf` command: flags and YAML files in, one command's `run(settings)` out."""

import argparse
import importlib
import sys
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from sevir_tf.errors import UserError
from sevir_tf.settings.base import Settings
from sevir_tf.settings.files import read_recipes
from sevir_tf.system.console import exit_status

COMMANDS = {
    "demo": "Simulate storms, then train, evaluate and export a small model.",
    "simulate": "Write simulated storms as an archive in SEVIR's format.",
    "fetch": "Download some events of the public SEVIR archive, as a small archive.",
    "inspect": "Say which events an archive has in each split, and why others are left out.",
    "pretrain": "Train the encoder on satellite frames alone, by contrastive learning.",
    "train": "Train a model, or resume or extend a run.",
    "evaluate": "Score a model on held-out events, beside persistence.",
    "predict": "Write one event's predicted radar as NetCDF, a picture or an animation.",
    "export": "Write a SavedModel that predicts and adapts.",
    "sweep": "Train and evaluate every cell of a grid of settings.",
    "compare": "Put the scores and validation curves of several runs side by side.",
}
"""Each is a module of `sevir_tf.cli.commands` with a class `Options` and a function `run`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    command = _command_parser().parse_args(arguments[:1] or ["--help"]).command
    module = importlib.import_module(f"sevir_tf.cli.commands.{command}")
    return exit_status(f"sevir-tf {command}", lambda: module.run(parse(command, module.Options, arguments[1:])))


def parse(command: str, options: type[Settings], arguments: Sequence[str]) -> Settings:
    """A later --config wins over an earlier one, and a flag over any file, wherever it stands."""
    parser = argparse.ArgumentParser(
        f"sevir-tf {command}",
        usage="%(prog)s [--config FILE.yaml] [--SETTING VALUE ...]",
        description=COMMANDS[command],
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", action="append", metavar="FILE.yaml", help="Settings by name. May be repeated.")
    for name, field in options.model_fields.items():
        # The official README writes -output.
        parser.add_argument(f"--{name}", *(["-output"] if name == "output" else []), help=_help(field), **_form(field))
    if options.positional:
        parser.add_argument("words", nargs="*", metavar=options.positional.upper(), help=f"As --{options.positional}.")
    namespace, unknown = parser.parse_known_args(arguments)
    flags = vars(namespace)
    if words := flags.pop("words", None):
        flags[options.positional] = words if _takes_several(options.model_fields[options.positional]) else words[0]
        unknown += [] if flags[options.positional] is words else words[1:]
    if unknown and not unknown[0].startswith("-"):
        raise UserError(f"{unknown[0]!r} belongs to no flag. Write --SETTING VALUE, and see --help.")
    values = read_recipes(map(Path, flags.pop("config", [])))
    # Unknown flags go on under their own spelling, for the settings to refuse with a suggestion.
    misspelt = {word.partition("=")[0]: None for word in unknown if word.startswith("-")}
    return options.parse(values | flags | misspelt)


def _command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("sevir-tf", description="Few-shot weather radar from satellite imagery, on SEVIR.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _form(field: FieldInfo) -> dict[str, Any]:
    if field.annotation is bool:
        return {"metavar": "true|false", "nargs": "?", "const": "true"}
    if typing.get_origin(field.annotation) is typing.Literal:
        return {"metavar": "|".join(typing.get_args(field.annotation))}
    return {"nargs": "+", "action": "extend"} if _takes_several(field) else {}


def _takes_several(field: FieldInfo) -> bool:
    return typing.get_origin(field.annotation) is tuple


def _help(field: FieldInfo) -> str:
    shows_default = not field.is_required() and field.default not in (None, ())
    default = f" Default: {str(field.default).lower()}." if shows_default else ""
    return f"{field.description}{default}".replace("%", "%%")
