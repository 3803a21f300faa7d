"""What all commands share: the DIR argument, `--threads`, `--json`, error reporting and the exit status."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

import kvqa_build
from kvqa_build.cli.output import escape_control_characters, print_json
from kvqa_build.errors import KvqaError

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset

Result = TypeVar("Result")

_CHECK_FAILED_STATUS = 1
_INTERRUPTED_STATUS = 130


class _InvalidInputError(click.ClickException):
    exit_code = 2


def define_command(
    name: str, print_result: Callable[["Dataset", Result], None], default_directory: str | None = None
) -> Callable[[Callable[..., Result]], click.Command]:
    """Return a decorator that turns a function of a `Dataset` and its click options into the command `name`."""

    def create_command(function: Callable[..., Result]) -> click.Command:
        @wraps(function)
        def invoke_command(
            directory: Path, threads: int | None, as_json: bool, scheduler: str | None = None, **options: object
        ) -> None:
            try:
                dataset = kvqa_build.Dataset(directory, threads=threads, scheduler=scheduler, progress=True)
                result = function(dataset, **options)
                print_result(dataset, result)
            except KvqaError as error:
                raise _InvalidInputError(escape_control_characters(str(error))) from error
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                raise SystemExit(_INTERRUPTED_STATUS) from None
            if as_json:
                print_json(result)
            if not getattr(result, "passed", True):
                raise SystemExit(_CHECK_FAILED_STATUS)

        command = click.command(name, short_help=(function.__doc__ or "").partition("\n")[0])(invoke_command)
        default: dict[str, Any] = {"default": default_directory} if default_directory else {}
        command.params = [
            click.Argument(["directory"], type=Path, metavar="[DIR]" if default else "DIR", **default),
            *command.params,
            click.Option(["--threads"], type=int, metavar="N", help="The number of cores to use.  [default: all]"),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the result as one JSON object."),
        ]
        return command

    return create_command
