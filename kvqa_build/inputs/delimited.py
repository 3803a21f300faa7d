"""Read delimited text, such as CSV or TSV, as rows of cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import read_text

_DELIMITERS = ",\t;|"
_MTURK_TRAILING_COLUMNS = ["Approve", "Reject"]  # Mechanical Turk's header ends with these, but its rows omit them.
_PREVIEW_CHARACTERS = 1 << 16
_MAX_CELL_CHARACTERS = 10_000_000

Row = tuple[str, list[str]]  # a location, such as "line 7", and one cell for each column


class TableSource(Protocol):
    """One way to read a file as a grid of cells: with one delimiter, or from one worksheet."""

    @property
    def worksheet_name(self) -> str: ...

    def preview_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the first non-empty rows with their line numbers, without validating them."""

    def read_rows(self, header: Sequence[str], header_line: int) -> Iterator[Row]:
        """Yield the data rows after the line number `header_line`."""


@dataclass(frozen=True)
class DelimitedText:
    path: Path
    text: str
    delimiter: str
    worksheet_name: str = ""

    def preview_rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = self._create_reader(io.StringIO(self.text[:_PREVIEW_CHARACTERS], newline=""), strict=False)
        return ((reader.line_num, cells) for cells in reader if any(cells))

    def read_rows(self, header: Sequence[str], header_line: int) -> Iterator[Row]:
        lines = islice(io.StringIO(self.text, newline=""), header_line, None)
        # Without `strict`, one unmatched quotation mark would silently merge all following rows into one cell.
        reader = self._create_reader(lines, strict=True)
        column_count = len(header)
        first_line = header_line + 1  # of the next row, which may span several lines
        try:
            for cells in reader:
                last_line = header_line + reader.line_num
                if is_data_row(cells, header):
                    if header[len(cells) :] == _MTURK_TRAILING_COLUMNS:
                        cells += [""] * len(_MTURK_TRAILING_COLUMNS)
                    location = f"line {first_line}"
                    if len(cells) < column_count or "".join(cells[column_count:]).strip():
                        raise InputError(self.path, _describe_cell_count(len(cells), column_count), location)
                    if last_line > first_line and any(self._contains_rows(cell, column_count) for cell in cells):
                        cause = f"a quotation mark seems to join the rows up to line {last_line} into one cell"
                        raise InputError(self.path, cause, location)
                    yield location, cells
                first_line = last_line + 1
        except csv.Error as error:
            cause = f"the file is truncated, or has an unmatched quotation mark ({error})"
            if "field limit" in str(error):
                cause = f"a cell has over {csv.field_size_limit():,} characters, or a quotation mark is not closed"
            raise InputError(self.path, cause, f"line {first_line}") from None

    def _create_reader(self, lines: Iterator[str], *, strict: bool) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))  # `csv` has no limit for each reader.
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _contains_rows(self, cell: str, column_count: int) -> bool:
        """Detect rows that became one cell between two unmatched quotation marks, as in `"Open` and `Close"`."""
        delimiter_counts = [line.count(self.delimiter) for line in cell.splitlines()]
        if len(delimiter_counts) < 2:
            return False
        is_prose = 0 < cell.count(self.delimiter) == cell.count(f"{self.delimiter} ")
        first_count, *inner_counts, last_count = delimiter_counts
        return not is_prose and {first_count + last_count, *inner_counts} == {column_count - 1}


def read_delimited_text(path: Path) -> list[DelimitedText]:
    """Return one candidate for each supported delimiter."""
    text = read_text(path)
    return [DelimitedText(path, text, delimiter) for delimiter in _DELIMITERS]


def is_data_row(cells: list[str], header: Sequence[str]) -> bool:
    """Exclude blank rows, and repeats of the header, which concatenated files contain."""
    return bool("".join(cells).strip()) and cells[: len(header)] != header


def _describe_cell_count(cell_count: int, column_count: int) -> str:
    cause = "is truncated or lacks a cell" if cell_count < column_count else "needs quoting"
    return f"{cell_count} cells where {column_count} are expected: the row {cause}"
