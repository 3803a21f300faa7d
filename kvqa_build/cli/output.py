"""Printing that several commands share. Text for people goes to standard error, and JSON to standard output."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kvqa_build.storage.descriptions import describe_count_label, describe_reject_reason

if TYPE_CHECKING:
    from kvqa_build.dataset import Dataset
    from kvqa_build.inputs.csv_writer import TaskExportResult
    from kvqa_build.metrics.intervals import Accuracy
    from kvqa_build.metrics.ladder import BaselineLevel
    from kvqa_build.pipeline.runner import BuildResult, StageSummary

_MAX_TABLE_WIDTH = 1000  # so that rich never wraps or truncates a cell


def escape_control_characters(text: str) -> str:
    """Text from a user's file must not reach the terminal as control codes."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


def print_line(text: str, *, indent: int = 0, bold: bool = False) -> None:
    click.secho(" " * indent + escape_control_characters(text), err=True, bold=bold)


def print_indented(lines: Iterable[object]) -> None:
    for line in lines:
        print_line(str(line), indent=2)


def print_json(result: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(result, enc_hook=str))


def print_table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), *, align_right: bool = False) -> None:
    """Print aligned columns. With `align_right`, every column but the first is right-aligned."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=bool(header), pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(escape_control_characters(title)), justify="right" if align_right and index else "left")
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))  # `Text` is never parsed as markup.
    Console(stderr=True, width=_MAX_TABLE_WIDTH).print(table)


def print_next_command(dataset: "Dataset", command: str, arguments: str = "") -> None:
    print_line(f"Next: kvqa-build {command} {shlex.quote(str(dataset.path))} {arguments}".rstrip())


def format_accuracy(result: "Accuracy | BaselineLevel", *, is_padded: bool = False) -> str:
    """Return the accuracy and its interval. With `is_padded`, the numbers of consecutive lines align."""
    low, high = result.interval
    width = len("100.0%") if is_padded else 0
    return f"{result.accuracy:{width}.1%} ({low:{width}.1%} to {high:{width}.1%})"


def format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {describe_count_label(label)}" for label, count in counts.items())


def print_rejects_heading(dataset: "Dataset", table_name: str) -> None:
    path = dataset.path / Path("rejects", f"{table_name}.parquet")
    print_line(f"Rejected (details are in {path}):", indent=2)


def print_reject_count(reason: str, count: int) -> None:
    print_line(f"{count:>11,}  {describe_reject_reason(reason)}", indent=2)


def print_task_export(dataset: "Dataset", result: "TaskExportResult") -> None:
    print_line(f"Wrote {result.count:,} tasks:", bold=True)
    print_indented(result.files)


def print_build_result(dataset: "Dataset", result: "BuildResult") -> None:
    for stage in result.stages:
        print_stage_summary(dataset, stage)
    print_next_command(dataset, result.next_command)


def print_stage_summary(dataset: "Dataset", stage: "StageSummary") -> None:
    if stage.ran_because:
        print_line(f"{stage.stage}: {format_counts(stage.counts)}", bold=True)
        if stage.is_rerun:
            print_line(f"It ran again because {stage.ran_because}.", indent=2)
        if stage.left_out:
            print_rejects_heading(dataset, stage.stage)
        for reason, count in stage.left_out.items():
            print_reject_count(reason, count)
        print_indented(stage.notes)
    else:
        print_line(f"{stage.stage}: up to date ({format_counts(stage.counts)})")
    if stage.coverage:
        print_line("Coverage (the fraction of anchors that have a current fact):", indent=2)
        print_indented(f"{fraction:>11.0%}  {relation}" for relation, fraction in stage.coverage.items())
