"""Write CSV files that a person opens in a spreadsheet, fills in and returns."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from kvqa_build.errors import InputError

# A cell that already looks escaped is escaped again, so that unescaping restores it exactly.
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class TaskExportResult:
    count: int  # of rows or tasks
    files: list[Path]


def escape_formula(cell: str | None) -> str | None:
    """Prefix an apostrophe if a spreadsheet would evaluate the cell as a formula."""
    return f"'{cell}" if cell and _FORMULA_PREFIX.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell, 1) else cell


def encode_csv(header: Sequence[str], rows: Iterable[Iterable[str | None]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(map(escape_formula, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel detects UTF-8 only by the byte order mark.


def validate_suffix(output_path: Path, suffix: str) -> None:
    if output_path.suffix.lower() != suffix:
        raise InputError(output_path, f"the file name must end in {suffix}")


def write_task_files(
    task_count: int, output_path: Path, content: bytes, companion_files: Mapping[str, bytes]
) -> TaskExportResult:
    """Write `content`, and each companion file as `<stem>-<name>`. Never overwrite a file with other content."""
    files = {output_path: content}
    for name, companion_content in companion_files.items():
        files[output_path.with_name(f"{output_path.stem}-{name}")] = companion_content
    for path, file_content in files.items():
        if path.exists() and path.read_bytes() != file_content:
            raise InputError(path, "already exists and may contain annotations; choose another name")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    for path, file_content in files.items():
        path.write_bytes(file_content)
    return TaskExportResult(task_count, list(files))


def write_numbered_csv(directory: Path, stem: str, header: Sequence[str], rows: Iterable[Iterable[str | None]]) -> Path:
    """Write `<stem>.csv`, or else `<stem>-2.csv` and so on, because an existing file may contain the user's edits.

    The file is written immediately, outside the command's transaction.
    """
    content = encode_csv(header, rows)
    names = chain([f"{stem}.csv"], (f"{stem}-{number}.csv" for number in count(2)))
    paths = (directory / name for name in names)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    path.write_bytes(content)
    return path
