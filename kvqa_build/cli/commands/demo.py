"""The `demo` command."""

from typing import TYPE_CHECKING

import click

from kvqa_build.cli.commands.audit import print_audit_summary
from kvqa_build.cli.commands.baseline import print_baseline_result
from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import print_indented, print_line, print_stage_summary

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.pipeline.demo import DemoResult


def print_demo_result(dataset: "Dataset", result: "DemoResult") -> None:
    for stage in result.build.stages:
        print_stage_summary(dataset, stage)
    print_line(f"The demo generated synthetic images, which are in {dataset.path / 'sample-pictures'}.")
    labels = {entity["entity_id"]: entity["label"] for entity in dataset.table("entities").to_pylist()}
    questions = dataset.table("test").sort_by("question_id").to_pylist()  # The ids are hashes, so this shuffles them.
    examples_by_template = {question["template_id"]: question for question in questions}
    print_line("Some test questions", bold=True)
    print_indented(
        f"[{labels[question['anchor_id']]}] {question['question']}  {'; '.join(question['answers'])}"
        for question in examples_by_template.values()
    )
    print_audit_summary(dataset, result.audit)
    print_baseline_result(dataset, result.baseline)
    print_line("To try another sample, run the demo in a new directory with --domain movie, book or business.")


@define_command("demo", print_demo_result, default_directory="kvqa-demo")
@click.option("--domain", default="movie", metavar="NAME", help="The sample to use: movie, book or business.")
@click.option("--models", is_flag=True, help="Also train the reference models, which downloads 193 MB.")
def run_demo(dataset: "Dataset", domain: str, models: bool) -> "DemoResult":
    """Run the whole pipeline on a bundled sample, offline.

    DIR defaults to kvqa-demo.

    \b
    Example:
      kvqa-build demo brands --domain business
    """
    return dataset.demo(domain, models=models)
