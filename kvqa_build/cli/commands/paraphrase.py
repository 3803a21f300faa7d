"""The `paraphrase export` and `paraphrase import` commands."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option
from kvqa_build.cli.output import (
    print_build_result,
    print_line,
    print_reject_count,
    print_rejects_heading,
    print_task_export,
)

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.inputs.csv_writer import TaskExportResult
    from kvqa_build.pipeline.annotate import ParaphraseImportResult


_MAX_LISTED_PARAPHRASES = 20
_MAX_EXAMPLE_CHARACTERS = 100


def print_paraphrase_import(dataset: "Dataset", result: "ParaphraseImportResult") -> None:
    rejected_count = sum(result.rejected.values())
    print_line(
        f"paraphrase: {result.accepted:,} accepted, {result.known:,} already stored, {rejected_count:,} rejected",
        bold=True,
    )
    if rejected_count:
        print_rejects_heading(dataset, "paraphrases")
    for reason, count in result.rejected.items():
        example = next(rejection for rejection in result.rejections if rejection.reason == reason)
        print_reject_count(reason, count)
        print_line(f"{example.where}: {example.text[:_MAX_EXAMPLE_CHARACTERS]}", indent=15)
    if result.to_check:
        count = len(result.to_check)
        print_line(f"Accepted, but the checks cannot confirm their meaning ({count:,}):", indent=2, bold=True)
        for line in result.to_check[:_MAX_LISTED_PARAPHRASES]:
            print_line(line, indent=4)
        print_line(
            "Review them in the Paraphrase tab of `kvqa-build serve`, and withdraw any that are wrong.", indent=2
        )
    print_build_result(dataset, result.build)


@define_command("export", print_task_export)
@click.option("--format", default="csv", metavar="NAME", help="csv or label-studio.")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="The task file. The guidelines and any Label Studio form are written beside it.",
)
@click.option("--sample", type=int, metavar="N", help="Export N individual questions instead of the wordings.")
@click.option("--seed", default=0, metavar="N", help="The seed of the sample.")
def run_paraphrase_export(dataset: "Dataset", **options: Any) -> "TaskExportResult":
    """Write the wordings as tasks for annotators to paraphrase.

    \b
    Example:
      kvqa-build paraphrase export films --format csv --out wordings.csv
    """
    return dataset.paraphrase_export(**options)


@define_command("import", print_paraphrase_import)
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--rate",
    type=float,
    metavar="FRACTION",
    help="The fraction of the questions to paraphrase.  [default: the previous value, or 0.5]",
)
@click.option(
    "--test-only",
    type=float,
    metavar="FRACTION",
    help="The fraction of the paraphrases reserved for the test split.  [default: the previous value, or 0]",
)
@columns_option
def run_paraphrase_import(dataset: "Dataset", **options: Any) -> "ParaphraseImportResult":
    """Validate paraphrases, and apply the valid ones.

    FILE is a completed task spreadsheet, a Label Studio export, or a Mechanical
    Turk results file. Without FILE, only --rate and --test-only change.

    \b
    Example:
      kvqa-build paraphrase import films wordings.xlsx
    """
    return dataset.paraphrase_import(**options)


PARAPHRASE_GROUP = click.Group(
    "paraphrase", [run_paraphrase_export, run_paraphrase_import], help="Collect paraphrases of the questions."
)
