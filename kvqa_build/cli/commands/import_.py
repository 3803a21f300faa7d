"""The `import` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import print_build_result

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.runner import BuildResult


@define_command("import", print_build_result)
@click.option(
    "--format", required=True, metavar="NAME", help="textkvqa, or textvqa, which is also the format of ST-VQA."
)
@click.option("--kb", metavar="FILE", help="The dataset's knowledge base.")
@click.option(
    "--domain",
    metavar="NAME|FILE",
    help="The domain that defines the KB's relations.  [default: the built-in domain that matches best]",
)
@click.option(
    "--questions",
    required=True,
    multiple=True,
    metavar="SPLIT=FILE",
    help="A file of questions and its split. May be repeated.",
)
@click.option(
    "--images",
    multiple=True,
    metavar="DIRECTORY",
    help="A directory that contains the images, at any depth. May be repeated.",
)
@click.argument("extra_questions", nargs=-1, metavar="[SPLIT=FILE]...")
def run_import(
    dataset: "Dataset", questions: tuple[str, ...], extra_questions: tuple[str, ...], **options: Any
) -> "BuildResult":
    """Import another project's dataset, to audit it, train on it or score on it.

    \b
    Example:
      kvqa-build import scenes --format textkvqa --kb KB-business.json \\
          --questions validation=val.json test=test.json
      kvqa-build import textvqa --format textvqa --images train_images \\
          --questions train=train.json test=val.json
    """
    split_files = []
    for argument in (*questions, *extra_questions):
        split, _, path = argument.partition("=")
        if not path:
            message = f"expected SPLIT=FILE, such as test=questions.json; got {argument!r}"
            raise click.BadParameter(message, param_hint="--questions")
        split_files.append((split, path))
    return dataset.import_(questions=split_files, **options)
