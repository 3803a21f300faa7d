"""Split shell code into commands, and parse kvqa-build commands with click without running them."""

import re
import shlex
from importlib.metadata import entry_points
from itertools import groupby

import click

CLI_GROUP = entry_points(group="console_scripts")["kvqa-build"].load()

_PROGRAM_PREFIX = re.compile(r"^(?:\S*/)?kvqa-build(?= )|^.* -m kvqa_build(?= )")


def split_commands(code: str) -> list[str]:
    """Return one normalized string per command, without comments, line continuations or `$` prompts."""
    commands = []
    for line in code.replace("\\\n", " ").splitlines():
        tokens = shlex.split(line.removeprefix("$ "), comments=True)
        commands += [shlex.join(group) for is_operator, group in groupby(tokens, "&&".__eq__) if not is_operator]
    return commands


def is_kvqa_command(command: str) -> bool:
    return bool(_PROGRAM_PREFIX.match(command))


def get_arguments(command: str) -> list[str]:
    """Return the arguments that follow `kvqa-build` or `-m kvqa_build` in `command`."""
    return shlex.split(_PROGRAM_PREFIX.sub("", command))


def parse_command(command: str) -> None:
    """Raise `click.UsageError` if `command` has an invalid subcommand, option or argument."""
    click_command, arguments = CLI_GROUP, get_arguments(command)
    while isinstance(click_command, click.Group) and arguments and not arguments[0].startswith("-"):
        _, click_command, arguments = click_command.resolve_command(click.Context(click_command), arguments)
    try:
        click_command.make_context(click_command.name, arguments)
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError):
        return  # --help, --version, or the name of a group
