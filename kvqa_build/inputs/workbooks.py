"""Read the worksheets of an Excel or OpenDocument workbook as rows of cells."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from kvqa_build.errors import InputError
from kvqa_build.inputs.delimited import Row, is_data_row
from kvqa_build.inputs.streams import get_file_format, read_blocks

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Worksheet:
    worksheet_name: str
    cells: list[list[str]]

    def preview_rows(self) -> Iterator[tuple[int, list[str]]]:
        return ((row_number, list(cells)) for row_number, cells in enumerate(self.cells, 1) if any(cells))

    def read_rows(self, header: Sequence[str], header_line: int) -> Iterator[Row]:
        rows = islice(enumerate(self.cells, 1), header_line, None)
        return ((f"row {row_number}", cells) for row_number, cells in rows if is_data_row(cells, header))


def read_worksheets(path: Path) -> list[Worksheet]:
    """Return the non-empty worksheets of a workbook."""
    from python_calamine import CalamineError, load_workbook

    supports_merged_cells = get_file_format(path) != ".ods"
    worksheets = []
    try:
        workbook = load_workbook(io.BytesIO(b"".join(read_blocks(path))))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=supports_merged_cells)
            cells = [list(map(_format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
            merged_ranges = sheet.merged_cell_ranges if supports_merged_cells else None
            # A vertically merged cell, such as one author beside three books, applies to each of its rows.
            for (top, left), (bottom, _) in merged_ranges or ():
                for row in cells[top + 1 : bottom + 1]:
                    row[left : left + 1] = cells[top][left : left + 1]
            worksheets.append(Worksheet(name, cells))
    except CalamineError as error:
        raise InputError(path, f"the file is truncated, has a password, or is not a workbook ({error})") from None
    return [worksheet for worksheet in worksheets if any(worksheet.preview_rows())]


def _format_cell(value: object) -> str:
    """Return the value as the user typed it. A workbook stores the title 1984 as the number 1984.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value.date() if isinstance(value, datetime) else value)
