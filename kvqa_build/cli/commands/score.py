"""The `score` command."""

from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.options import columns_option
from kvqa_build.cli.output import format_accuracy, print_indented, print_line, print_table

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.scoring.score import ScoreResult


def print_score_result(dataset: "Dataset", result: "ScoreResult") -> None:
    summary = f"{format_accuracy(result)} on {result.count:,} questions, with a 95% interval"
    print_line(f"{result.split} split, {result.metric}: {summary}", bold=True)
    for heading, slices in (("kind", result.by_kind), ("hops", result.by_hops), ("relation", result.by_relation)):
        if len(slices) > 1:
            rows = (
                (f"  {name}", f"{score.count:,}", format_accuracy(score, is_padded=True))
                for name, score in slices.items()
            )
            print_table(rows, (f"By {heading}", "Questions", "Accuracy"), align_right=True)
    _print_comparison(result)
    if result.release:
        print_line(f"The ids match a release, so only its questions are scored: {result.release}", indent=2)
    if result.missing:
        print_line(f"Questions with no prediction, counted as wrong: {result.missing:,}", indent=2)
    if result.other_splits:
        scope = "other splits or outside the release" if result.release else "other splits"
        print_line(f"Predictions for {scope}, not scored: {result.other_splits:,}", indent=2)


def _print_comparison(result: "ScoreResult") -> None:
    if not (comparison := result.comparison):
        return
    other_accuracy = format_accuracy(comparison.other)
    print_line(f"The other file: {other_accuracy}, with {comparison.missing:,} unanswered", bold=True)
    difference, low, high = (100 * fraction for fraction in (comparison.difference, *comparison.interval))
    print_indented(
        [
            f"First minus other: {difference:+.1f} points ({low:+.1f} to {high:+.1f}), p={comparison.p_value:.4f}",
            f"The first file is better on {comparison.better:,} questions, and worse on {comparison.worse:,}.",
        ]
    )


@define_command("score", print_score_result)
@click.argument("predictions")
@click.option("--split", default="test", metavar="NAME", help="train, validation or test.")
@click.option("--metric", default="exact", metavar="NAME", help="exact, soft (TextVQA's accuracy) or anls.")
@click.option("--against", metavar="FILE", help="A second predictions file, for a paired comparison.")
@click.option("--marks", metavar="FILE", help="A .jsonl file to write each question's score to.")
@columns_option
def run_score(dataset: "Dataset", **options: Any) -> "ScoreResult":
    """Score a file of predictions.

    PREDICTIONS contains records with a question_id and an answer, as JSON
    Lines, a JSON array or CSV.

    \b
    Example:
      kvqa-build score films answers.jsonl --json
    """
    return dataset.score(**options)
