"""Turning a class of settings into flags and --help, and the words of a command line into settings."""

import argparse
import typing
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic.fields import FieldInfo

from sevir_tf.cli.commands import Command
from sevir_tf.errors import UserError
from sevir_tf.settings.base import Settings

_SWITCH_WORDS = {"true", "false", "yes", "no", "on", "off", "1", "0", "t", "f", "y", "n"}


def parse_flags(command: Command, arguments: Sequence[str]) -> Settings:
    """Return the command's settings. A later --config wins over an earlier one, and a flag over any file."""
    options = command.options
    namespace, unknown = _parser(command).parse_known_args(arguments)
    flags = vars(namespace)
    words = flags.pop("words", [])
    if options.positional:
        words = _reclaim_from_switches(options, flags) + words
    if words and options.takes_several(options.positional):
        flags[options.positional] = words
    elif words:
        flags[options.positional], *surplus = words
        unknown += surplus
    if unknown and not unknown[0].startswith("-"):
        raise UserError(f"{unknown[0]!r} belongs to no flag. Write --SETTING VALUE, and see --help.")
    # Unknown flags go on under their own spelling, for the settings to refuse with a suggestion.
    misspelt = {word.partition("=")[0]: None for word in unknown if word.startswith("-")}
    return options.of(**flags, **misspelt)


def _reclaim_from_switches(options: type[Settings], flags: dict[str, Any]) -> list[str]:
    """In `sweep --list grid.yaml`, argparse takes the file for the switch's value. Set the switch and return it."""
    words = []
    for name, field in options.model_fields.items():
        if field.annotation is bool and flags.get(name, "true").lower() not in _SWITCH_WORDS:
            words.append(flags[name])
            flags[name] = "true"
    return words


def _parser(command: Command) -> argparse.ArgumentParser:
    options = command.options
    parser = argparse.ArgumentParser(
        f"sevir-tf {command.name}",
        usage=f"%(prog)s {options.positional.upper()}".strip() + " [--config RECIPE] [--SETTING VALUE ...]",
        description=f"{command.summary}\n\nexample:\n  sevir-tf {command.name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--config",
        action="append",
        metavar="RECIPE",
        help="A YAML file of settings, or the name of one that ships with the package. May be repeated.",
    )
    if options.positional:
        parser.add_argument("words", nargs="*", metavar=options.positional.upper(), help=f"As --{options.positional}.")
    for heading, names in _grouped(options).items():
        group = parser.add_argument_group(heading)
        for name in names:
            spellings = ["--output", "-output"] if name == "output" else [f"--{name}"]  # As in the official README.
            group.add_argument(*spellings, help=_help(options.model_fields[name]), **_form(options, name))
    return parser


def _grouped(options: type[Settings]) -> dict[str, list[str]]:
    """Return the settings by the heading of the class that introduces each."""
    classes = [each for each in reversed(options.__mro__) if issubclass(each, Settings)]
    groups = defaultdict(list)
    for name in options.model_fields:
        owner = next(each for each in classes if name in each.model_fields)
        groups[owner.heading or "settings"].append(name)
    return groups


def _form(options: type[Settings], name: str) -> dict[str, Any]:
    annotation = options.model_fields[name].annotation
    if annotation is bool:
        return {"metavar": "true|false", "nargs": "?", "const": "true"}
    if typing.get_origin(annotation) is typing.Literal:
        return {"metavar": "|".join(typing.get_args(annotation))}
    return {"nargs": "+", "action": "extend"} if options.takes_several(name) else {}


def _help(field: FieldInfo) -> str:
    shows_default = not field.is_required() and field.default not in (None, ())
    default = f" Default: {str(field.default).lower()}." if shows_default else ""
    return f"{field.description}{default}".replace("%", "%%")
