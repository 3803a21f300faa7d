"""The `serve` command."""

import signal
from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import (
    print_line,
)

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.web.server import ServeResult


def print_serve_result(dataset: "Dataset", result: "ServeResult") -> None:
    print_line("Stopped. Run `kvqa-build build` to apply the saved changes." if result.has_waiting else "Stopped.")


@define_command("serve", print_serve_result)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="The address to listen on. Any address other than loopback adds an access token to the URL.",
)
@click.option("--port", default=8765, metavar="N", help="The port to listen on. 0 selects a free one.")
def run_serve(dataset: "Dataset", **options: Any) -> "ServeResult":
    """Browse, review and paraphrase in a local web interface.

    Verdicts and paraphrases are saved immediately. Ctrl-C stops the server.

    \b
    Example:
      kvqa-build serve films
    """
    # Treat SIGTERM like Ctrl-C, so that the temporary copy of the tables is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return dataset.serve(**options)
