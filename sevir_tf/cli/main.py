"""The `sevir-tf` command: picks one of the commands, parses its settings and runs it."""

import argparse
import sys
from collections.abc import Sequence

from sevir_tf import __version__
from sevir_tf.cli.commands import COMMANDS
from sevir_tf.cli.flags import parse_flags
from sevir_tf.system.console import exit_soon, exit_status

_INTRODUCTION = """\
Weather radar from satellite imagery, adapted to each storm from its last radar frames.

example:
  sevir-tf demo
  sevir-tf train --config recommended --sevir_data sevir/ --logdir models/my_run
  sevir-tf evaluate --model models/my_run --sevir_data sevir/"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command that `arguments` name, which are those of this process by default, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = COMMANDS[_parser().parse_args(words[:1] or ["--help"]).command]
    status = exit_status(f"sevir-tf {command.name}", lambda: command.run(parse_flags(command, words[1:])))
    if arguments is None and status > 128:
        exit_soon(status)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sevir-tf",
        description=_INTRODUCTION,
        epilog="`sevir-tf COMMAND --help` lists a command's settings.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sevir-tf {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for command in COMMANDS.values():
        commands.add_parser(command.name, help=command.summary)
    return parser
