"""The root click group, which is the entry point of `kvqa-build`."""

import click

from kvqa_build import __version__
from kvqa_build.cli.commands import (
    ask,
    audit,
    baseline,
    build,
    crawl,
    demo,
    export,
    images,
    import_,
    init,
    paraphrase,
    questions,
    read,
    review,
    score,
    serve,
    split,
)

# In the order of a typical workflow, which `--help` keeps.
_COMMANDS = [
    demo.run_demo,
    init.run_init,
    crawl.run_crawl,
    images.run_images,
    read.run_read,
    questions.run_questions,
    split.run_split,
    build.run_build,
    audit.run_audit,
    paraphrase.PARAPHRASE_GROUP,
    review.REVIEW_GROUP,
    serve.run_serve,
    baseline.run_baseline,
    ask.run_ask,
    score.run_score,
    export.run_export,
    import_.run_import,
]


class _OrderedGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_OrderedGroup,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="kvqa-build")
def main() -> None:
    """Build knowledge-based visual question answering datasets.

    \b
    Example:
      kvqa-build crawl films --domain movie --source imdb=downloads/imdb
      kvqa-build questions films
      kvqa-build split films
      kvqa-build audit films
      kvqa-build baseline films
    """
