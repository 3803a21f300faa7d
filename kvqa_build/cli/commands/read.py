"""The `read` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option, device_option, scheduler_option
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


@define_command("read", print_build_result)
@click.option(
    "--ocr",
    metavar="FILE",
    help="Existing OCR output: a table of words with boxes, Rosetta JSON, or a directory of such files.",
)
@columns_option
@click.option("--visual", is_flag=True, help="Also label each image by its visual content. Requires the models extra.")
@click.option(
    "--model", metavar="NAME|DIRECTORY", help="The SigLIP model for --visual.  [default: Google's base model]"
)
@device_option
@scheduler_option
def run_read(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Run OCR on the images, and link the text to anchors.

    Results are cached in DIR/cache, so an interrupted run resumes.

    \b
    Example:
      kvqa-build read films
    """
    return dataset.read(**options)
