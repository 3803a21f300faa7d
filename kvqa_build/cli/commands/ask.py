"""The `ask` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import device_option, settings_option, size_option, training_seed_option
from kvqa_build.cli.output import print_indented, print_line

if TYPE_CHECKING:
    from kvqa_build.baseline.ask import AskResult
    from kvqa_build.dataset import Dataset


_MAX_OCR_CHARACTERS = 200


def print_ask_result(dataset: "Dataset", result: "AskResult") -> None:
    print_line(f"Answer: {result.answer or 'none'}", bold=True)
    print_line(f"OCR text: {result.text[:_MAX_OCR_CHARACTERS] or 'none'}", indent=2)
    if result.anchor_id:
        print_line(f"Anchor: {result.anchor} ({result.anchor_id}), score {result.score or 0:.2f}", indent=2)
    print_indented(f"Fact: {fact.subject} | {fact.relation} | {fact.value}" for fact in result.facts)
    print_indented(result.notes)


@define_command("ask", print_ask_result)
@click.argument("image")
@click.argument("question")
@click.option(
    "--model", default="ggnn", metavar="NAME", help="A model that baseline has trained with the same options."
)
@size_option
@settings_option
@training_seed_option
@device_option
def run_ask(dataset: "Dataset", **options: Any) -> "AskResult":
    """Answer a question about any image, and show the supporting facts.

    \b
    Example:
      kvqa-build ask films poster.jpg "Who directed this movie?"
    """
    return dataset.ask(**options)
