"""The `review export` and `review import` commands."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option
from kvqa_build.cli.output import print_build_result, print_indented, print_line, print_task_export

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.inputs.csv_writer import TaskExportResult
    from kvqa_build.pipeline.annotate import ReviewImportResult


def print_review_import(dataset: "Dataset", result: "ReviewImportResult") -> None:
    verdict_counts = "".join(f"{count:,} {verdict}, " for verdict, count in result.verdicts.items())
    print_line(f"review: {verdict_counts}{result.known:,} already stored", bold=True)
    print_indented(result.notes)
    print_build_result(dataset, result.build)


@define_command("export", print_task_export)
@click.option("--out", required=True, metavar="FILE", help="A CSV file. The guidelines are written beside it.")
@click.option("--sample", default=200, metavar="N", help="The number of questions.")
def run_review_export(dataset: "Dataset", **options: Any) -> "TaskExportResult":
    """Write a stratified sample of the questions for reviewers.

    \b
    Example:
      kvqa-build review export films --out sample.csv
    """
    return dataset.review_export(**options)


@define_command("import", print_review_import)
@click.argument("file")
@click.option("--reviewer", metavar="NAME", help="The reviewer of the rows that name none.")
@click.option(
    "--random",
    is_flag=True,
    help="Declare your own table a random sample, so that it counts in the audit's correctness rate.",
)
@columns_option
def run_review_import(dataset: "Dataset", **options: Any) -> "ReviewImportResult":
    """Store reviewers' verdicts, and remove what they reject.

    \b
    Example:
      kvqa-build review import films sample.csv --reviewer first
    """
    return dataset.review_import(**options)


REVIEW_GROUP = click.Group(
    "review", [run_review_export, run_review_import], help="Collect verdicts on a sample of the questions."
)
