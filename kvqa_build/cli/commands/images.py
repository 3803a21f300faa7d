"""The `images` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option, contact_option, scheduler_option
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


@define_command("images", print_build_result)
@click.option(
    "--from",
    "origins",
    required=True,
    multiple=True,
    metavar="ORIGIN",
    help="A directory of files named by anchor id, a table of ids with paths or URLs, commons[=API_URL] for the "
    "files that Wikidata lists, or urls for the URLs in the KB's sources. May be repeated.",
)
@columns_option
@contact_option
@click.option("--allow-private", is_flag=True, help="Allow URLs that resolve to this machine or to a private network.")
@click.option("--retry", is_flag=True, help="Also repeat the downloads that failed permanently, such as with HTTP 404.")
@click.option(
    "--placeholder-from", default=5, metavar="N", help="Reject an image that at least N unrelated anchors have."
)
@scheduler_option
def run_images(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Attach and verify images, replacing those attached before.

    \b
    Examples:
      kvqa-build images films --from posters
      kvqa-build images books --from covers.csv --column image=Datei
      kvqa-build images brands --from commons --contact you@example.org
    """
    return dataset.images(**options)
