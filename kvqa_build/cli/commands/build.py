"""The `build` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import contact_option, refresh_option, scheduler_option
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


@define_command("build", print_build_result)
@click.option("--keep-kb", is_flag=True, help="Skip the crawl, even if its sources have changed or no longer exist.")
@contact_option
@refresh_option
@scheduler_option
def run_build(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Rerun the stale stages with their recorded settings.

    \b
    Example, after editing films/templates.yaml:
      kvqa-build build films
    """
    return dataset.build(**options)
