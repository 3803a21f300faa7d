"""The `crawl` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option, contact_option, refresh_option, scheduler_option
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


@define_command("crawl", print_build_result)
@click.option(
    "--domain", metavar="NAME|FILE", help="movie, book, business or a YAML file.  [default: the domain of DIR]"
)
@click.option(
    "--source",
    "sources",
    required=True,
    multiple=True,
    metavar="KIND[=LOCATION]",
    help="wikidata[=URL], wikidata-dump=FILE, imdb=DIRECTORY, catalogue=FILE, openlibrary=DIRECTORY, rdf=FILE or "
    "nsi=FILE. May be repeated: the sources are merged, and the first one determines the labels.",
)
@click.option(
    "--anchors", metavar="FILE", help="The ids or names of the anchors, one on each line or in a table.  [default: all]"
)
@click.option("--limit", type=int, metavar="N", help="Crawl only N anchors, and report the coverage of each relation.")
@click.option(
    "--language",
    default="en",
    metavar="CODE",
    help="The language of the labels, followed by any fallbacks, as in pt-br,pt.",
)
@columns_option
@contact_option
@refresh_option
@scheduler_option
def run_crawl(dataset: "Dataset", **options: Any) -> "BuildResult":
    """Build the knowledge base from one or more sources.

    \b
    Examples:
      kvqa-build crawl books --domain book --source catalogue=books.csv
      kvqa-build crawl brands --domain business --anchors names.txt \\
          --source wikidata --source nsi=nsi.json --contact you@example.org
      kvqa-build crawl films --domain movie --source imdb=downloads/imdb \\
          --source wikidata-dump=latest-all.json.gz
    """
    return dataset.crawl(**options)
