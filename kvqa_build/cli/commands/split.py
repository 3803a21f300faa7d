"""The `split` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


def _parse_ratios(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(ratio) for ratio in text.replace("/", ",").split(",")]
    except ValueError:
        raise click.BadParameter(f"expected three numbers, such as 80,10,10; got {text!r}") from None


@define_command("split", print_build_result)
@click.option(
    "--ratios",
    callback=_parse_ratios,
    metavar="A,B,C",
    help="The relative sizes of train, validation and test.  [default: the previous value, or 80,10,10]",
)
@click.option("--seed", type=int, metavar="N", help="The seed of the assignment.  [default: the previous value, or 0]")
@click.option("--fresh", is_flag=True, help="Ignore the splits that the anchors had before.")
def run_split(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Write train, validation and test files that share no anchor.

    Yes/no questions are balanced inside each split, so changing the ratios or
    the seed regenerates the questions.

    \b
    Example:
      kvqa-build split films --ratios 70,10,20
    """
    return dataset.split(**options)
