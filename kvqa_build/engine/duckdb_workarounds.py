"""Code that depends on DuckDB's path handling or on the text of its errors. Check it when DuckDB is upgraded."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb


def escape_glob(path: Path) -> str:
    """DuckDB treats every path as a glob pattern, so an unescaped `x[1].csv` would open `x1.csv`."""
    return glob.escape(str(path.absolute()))


@contextmanager
def translate_interrupt() -> Iterator[None]:
    """DuckDB reports Ctrl-C as a `RuntimeError`. Raise `KeyboardInterrupt` instead."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


def parse_csv_error(error: duckdb.InvalidInputException, column_count: int) -> tuple[str, int | None]:
    """Return the cause and the line number of an error from `read_csv`. DuckDB gives both only as text."""
    message = str(error)
    if "Invalid unicode" in message:
        cause = "is not UTF-8 text"
    elif "Maximum line size" in message:
        cause = "is longer than 2 MB"
    else:
        cause = f"the row is truncated or does not have {column_count} columns"
    line_match = re.search(r"Line: (\d+)", message)
    return cause, int(line_match[1]) if line_match else None
