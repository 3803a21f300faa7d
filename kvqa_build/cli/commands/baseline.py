"""The `baseline` command."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import device_option, settings_option, size_option, training_seed_option
from kvqa_build.cli.output import format_accuracy, print_indented, print_line, print_next_command, print_table
from kvqa_build.models.registry import MODELS
from kvqa_build.models.training.torchrun import is_worker_process
from kvqa_build.models.vlm.options import INPUTS_BY_GIVEN

if TYPE_CHECKING:
    from kvqa_build.baseline.run import BaselineResult
    from kvqa_build.baseline.verdict import RunResult
    from kvqa_build.dataset import Dataset
    from kvqa_build.metrics.ladder import BaselineLevel


_MAX_MODEL_COLUMNS = 4  # With more runs than this, the breakdown shows the ladder's levels instead.
_BAR_WIDTH = 20


def print_baseline_result(dataset: "Dataset", result: "BaselineResult") -> None:
    from kvqa_build.metrics.ladder import LEVEL_TITLES

    print_line(f"Accuracy on {result.runs[0].count:,} test questions, with 95% intervals", bold=True)
    print_table(
        (f"  {_format_run_title(run)}", format_accuracy(run, is_padded=True), _format_run_warning(run))
        for run in result.runs
    )
    levels = {LEVEL_TITLES[level.name]: level for level in result.ladder}
    if len(levels) > 1:
        print_line("The ladder: the best model for each set of inputs", bold=True)
        print_table(
            (f"  {title}", _format_bar(level.accuracy), format_accuracy(level, is_padded=True), level.model)
            for title, level in levels.items()
        )
    vlm_names = {run.model for run in result.runs if run.given}
    if len(result.runs) > _MAX_MODEL_COLUMNS and len(levels) > 1 and not vlm_names:
        _print_breakdown(levels)
    else:
        # The runs of a single vision-language model differ only in their inputs.
        _print_breakdown({(len(vlm_names) == 1 and run.given) or _format_run_title(run): run for run in result.runs})
    print_line(f"Predictions are in {dataset.path / 'baselines'}.")
    print_line(f"baseline: {result.verdict}", bold=True)
    print_indented([*result.failures, *result.notes])
    print_next_command(dataset, "score", "YOUR_PREDICTIONS")


def _format_run_title(run: "RunResult") -> str:
    if run.given:
        return f"{run.model}, {run.given}"
    return f"{run.model}, oracle" if run.oracle else run.model


def _format_run_warning(run: "RunResult") -> str:
    return f"{run.empty:,} empty answers; try a higher --set tokens=N" if run.given and run.empty else ""


def _format_bar(fraction: float) -> str:
    return ("#" * round(_BAR_WIDTH * fraction)).ljust(_BAR_WIDTH, ".")


def _print_breakdown(results_by_title: "Mapping[str, RunResult | BaselineLevel]") -> None:
    """Print the accuracy by kind and by relation, and the errors by cause, with one column for each result."""
    results = list(results_by_title.values())
    for heading, slices in (
        ("By kind", [result.by_kind for result in results]),
        ("By relation", [result.by_relation for result in results]),
    ):
        rows = [
            (f"  {name}", f"{first.count:,}", *(f"{accuracies[name].accuracy:.1%}" for accuracies in slices))
            for name, first in slices[0].items()
        ]
        if rows:
            print_table(rows, (heading, "Questions", *results_by_title), align_right=True)
    if error_fractions := {title: result.lost for title, result in results_by_title.items() if result.lost}:
        rows = [
            (
                f"  {category.replace('_', ' ')}",
                *(f"{fractions[category]:.1%}" for fractions in error_fractions.values()),
            )
            for category in next(iter(error_fractions.values()))
        ]
        print_table(rows, ("Errors by cause", *error_fractions), align_right=True)


@define_command("baseline", print_baseline_result)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help=f"{', '.join(MODELS)}; or a vision-language model: hf:NAME, hf:DIRECTORY or openai:NAME. May be repeated.",
)
@click.option("--endpoint", metavar="URL", help="The server of openai:NAME. Its API key is read from OPENAI_API_KEY.")
@click.option(
    "--given",
    multiple=True,
    metavar="NAME",
    help=f"The input of a vision-language model: {', '.join(INPUTS_BY_GIVEN)}. May be repeated.  [default: all]",
)
@click.option(
    "--limit", type=int, metavar="N", help="Evaluate on a sample of up to N test questions, selected by --seed."
)
@click.option("--oracle", is_flag=True, help="Give the models the true anchor instead of the linked one.")
@size_option
@settings_option
@training_seed_option
@device_option
def run_baseline(dataset: "Dataset", **options: Any) -> "BaselineResult":
    """Train reference models, and score them on the test split.

    Without --model, this runs the ladder, which shows whether the questions
    need both the image and the KB, and exits with status 1 if they do not.
    Trained models are cached, and an interrupted training resumes.

    \b
    Examples:
      kvqa-build baseline films
      kvqa-build baseline films --model ggnn-paper --set proposals=text
      kvqa-build baseline films --model HuggingFaceTB/SmolVLM-256M-Instruct
    """
    result = dataset.baseline(**options)
    if is_worker_process():  # Under torchrun, only the main process prints the result.
        raise SystemExit(0)
    return result
