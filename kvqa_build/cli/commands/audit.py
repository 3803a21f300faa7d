"""The `audit` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kvqa_build.cli.decorator import define_command
from kvqa_build.cli.output import format_accuracy, print_indented, print_line, print_next_command

if TYPE_CHECKING:
    from kvqa_build.audit.results import CheckResult
    from kvqa_build.audit.run import AuditResult
    from kvqa_build.dataset import Dataset


def print_audit_result(dataset: "Dataset", result: "AuditResult") -> None:
    print_audit_summary(dataset, result)
    if result.passed:
        print_next_command(dataset, "baseline")


def print_audit_summary(dataset: "Dataset", result: "AuditResult") -> None:
    print_line(f"audit: {'passed' if result.passed else 'failed'}, on {result.questions:,} questions", bold=True)
    for name, check in result.checks.items():
        _print_check(name, check)
    print_indented([*_describe_ocr(result), *_describe_review(result), *result.notes])
    print_line(f"Charts, examples and advice are in {dataset.path / result.report.name}.", indent=2)


def _print_check(name: str, check: "CheckResult") -> None:
    status = {True: "passed", False: "FAILED", None: "not run"}[check.passed]
    measurement = "" if check.value is None else f"{check.value:6.1%} {check.meaning}"
    print_line(f"{status:<8} {name:<15} {measurement}".rstrip(), indent=2, bold=check.passed is False)
    for finding in check.findings:
        print_line(f"{finding.what}: {finding.count:,}", indent=13)
        if finding.examples:
            print_line(finding.examples[0], indent=15)
    for skipped_part in check.not_run:
        print_line(skipped_part, indent=13)


def _describe_ocr(result: "AuditResult") -> Iterator[str]:
    if not (ocr := result.reading):
        return
    yield (
        f"OCR finds the anchor's name exactly in {ocr.recall_raw:.1%} of the {ocr.pictures:,} images, and at least "
        f"approximately in {ocr.recall_corrected:.1%}. {ocr.linked:.1%} are linked to the correct anchor."
    )
    if ocr.to_check or ocr.dropped:
        yield f"Exports omit {ocr.to_check:,} images that await a verdict, and {ocr.dropped:,} dropped ones."


def _describe_review(result: "AuditResult") -> Iterator[str]:
    if not (review := result.review):
        return
    yield f"Reviewers judged {review.correct.count:,} questions. Correct: {format_accuracy(review.correct)}."
    if review.agreement is not None:
        alpha = "" if review.alpha is None else f" (Krippendorff's alpha {review.alpha:.2f})"
        yield f"Agreement is {review.agreement:.1%} on the {review.shared:,} questions with several reviewers{alpha}."
    if review.unreviewed:
        yield f"These figures exclude the kinds without any verdict: {', '.join(review.unreviewed)}."


@define_command("audit", print_audit_result)
@click.option("--full", is_flag=True, help="Verify every answer instead of a sample of 100,000.")
@click.option("--seed", default=0, metavar="N", help="The seed of the samples.")
def run_audit(dataset: "Dataset", **options: Any) -> "AuditResult":
    """Check the dataset, and write DIR/report.html.

    Exits with status 1 if an answer is wrong, can be guessed without the
    image, or leaks between splits.

    \b
    Example:
      kvqa-build audit films
    """
    return dataset.audit(**options)
