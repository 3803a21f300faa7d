"""The `questions` command."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


def _parse_fraction(text: str) -> float:
    return float(text.removesuffix("%")) / 100 if text.endswith("%") else float(text)


def _parse_mix(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, float]:
    pairs = [pair.partition("=") for pair in text.split(",")] if text else []
    with suppress(ValueError):
        fractions = {kind.strip(): _parse_fraction(fraction) for kind, _, fraction in pairs}
        if len(fractions) == len(pairs):
            return fractions
    raise click.BadParameter(
        f"expected KIND=FRACTION once for each kind, such as yes_no=0.3,multi_hop=0.2; got {text!r}"
    )


@define_command("questions", print_build_result)
@click.option("--per-image", default=5, metavar="N", help="The maximum number of questions for each image.")
@click.option("--seed", default=0, metavar="N", help="The seed of every random choice.")
@click.option("--templates", metavar="FILE", help="The question templates.  [default: those of the domain]")
@click.option(
    "--recipe",
    default="checked",
    metavar="NAME",
    help="checked, or paper to reproduce the original method with its defects.",
)
@click.option(
    "--mix",
    callback=_parse_mix,
    metavar="KIND=FRACTION,...",
    help="The fraction of the questions for identify, attribute, multi_hop, count, yes_no or compare.  "
    "[default: yes_no=0.2,compare=0.02]",
)
@click.option(
    "--thin/--no-thin", default=True, help="Downsample the questions with frequent answers, such as English or Drama."
)
def run_questions(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Generate questions from templates.

    \b
    Example:
      kvqa-build questions films --per-image 8 --mix yes_no=0.3
    """
    return dataset.questions(**options)
