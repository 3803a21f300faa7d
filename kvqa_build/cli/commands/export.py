"""The `export` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import define_mapping_option
from kvqa_build.cli.output import format_counts, print_indented, print_line

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.export.run import ExportResult


def print_export_result(dataset: "Dataset", result: "ExportResult") -> None:
    print_line(f"export: {format_counts(result.counts)}", bold=True)
    print_indented([*result.files, *result.notes])


@define_command("export", print_export_result)
@click.option("--format", required=True, metavar="NAME", help="hf, jsonl, textkvqa, textvqa or rdf.")
@click.option(
    "--out",
    required=True,
    metavar="PATH",
    help="The output directory. For rdf, it may also be a file that ends in .nt or .ttl.",
)
@define_mapping_option(
    "--licence",
    "licences",
    metavar="SOURCE=LICENCE",
    example="catalogue=CC-BY-4.0",
    help="Declare the licence of your own source or, with pictures=LICENCE, of the images that have none.",
)
@click.option(
    "--public/--private",
    default=None,
    help="Include only what may be republished, or everything.  [default: --public for hf, otherwise --private]",
)
@click.option("--withhold-test", is_flag=True, help="Omit the test answers, and everything that would reveal them.")
def run_export(dataset: "Dataset", **options: Any) -> "ExportResult":
    """Write a release for the Hugging Face Hub, or files for other programs.

    A public release omits the facts and images without a free licence, and is
    audited. The command exits with status 1 if that audit fails.

    \b
    Examples:
      kvqa-build export films --format hf --out release --licence catalogue=CC0-1.0
      kvqa-build export films --format rdf --out films-rdf
    """
    return dataset.export(**options)
