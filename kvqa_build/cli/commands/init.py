"""The `init` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import (
    print_indented,
    print_line,
    print_next_command,
)

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset


def print_copied_files(dataset: "Dataset", result: dict[str, list[Path]]) -> None:
    print_line("Copied these files for you to edit:", bold=True)
    print_indented(dataset.path / path.name for path in result["files"])
    print_next_command(dataset, "crawl", "--source KIND=LOCATION")


@define_command("init", print_copied_files)
@click.option("--domain", required=True, metavar="NAME|FILE", help="movie, book, business or a YAML file.")
def run_init(dataset: "Dataset", domain: str) -> dict[str, list[Path]]:
    """Copy a domain's definition and templates into DIR for editing.

    \b
    Example:
      kvqa-build init films --domain movie
    """
    return {"files": dataset.init(domain)}
