"""Read tables whose records name their own fields: JSON Lines, a JSON array or Parquet."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from kvqa_build.errors import InputError, NoHeaderError
from kvqa_build.inputs.delimited import Row
from kvqa_build.inputs.streams import get_file_format, read_blocks, read_text

LIST_SEPARATOR = "|"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_records(path: Path) -> tuple[list[str], Iterator[Row]] | None:
    """Return the field names and the rows, or None if the file is neither JSON nor Parquet."""
    if get_file_format(path) in JSON_SUFFIXES:
        records = read_json_records(path)
    elif get_file_format(path) == ".parquet":
        records = _read_parquet_records(path)
    else:
        return None
    for location, record in records:
        if not isinstance(record, dict):
            raise NoHeaderError(path, "expected a record with named fields", location)
    names = list(dict.fromkeys(name for _, record in records for name in record))
    return names, ((location, [_format_value(record.get(name)) for name in names]) for location, record in records)


def read_json_records(path: Path) -> list[tuple[str, Any]]:
    """Return (location, value) for each item of a JSON array, or for each line of a JSON Lines file."""
    text = read_text(path)
    location = ""
    try:
        if text.lstrip().startswith("["):
            return [(f"record {number}", item) for number, item in enumerate(msgspec.json.decode(text), 1)]
        records = []
        for line_number, line in enumerate(io.StringIO(text, newline=None), 1):
            location = f"line {line_number}"
            if line.strip():
                records.append((location, msgspec.json.decode(line)))
    except msgspec.DecodeError as error:
        cause = f"the file is truncated, or is neither JSON Lines nor a JSON array ({error})"
        raise InputError(path, cause, location) from None
    return records


def read_json_document(path: Path, object_pairs_hook: Callable[[list[tuple[str, Any]]], object] | None = None) -> Any:
    """Decode one JSON value. This avoids msgspec, which rejects NaN, drops duplicate keys and gives no line numbers."""
    try:
        return json.loads(read_text(path, strict=True), object_pairs_hook=object_pairs_hook)
    except json.JSONDecodeError as error:
        location = f"line {error.lineno}, column {error.colno}"
        raise InputError(path, f"is truncated or is not JSON ({error.msg})", location) from None


def _read_parquet_records(path: Path) -> list[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(pa.BufferReader(b"".join(read_blocks(path)))).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(path, f"the file is truncated or is not Parquet ({error})") from None
    return [(f"row {row_number}", record) for row_number, record in enumerate(table.to_pylist(), 1)]


def _format_value(value: object) -> str:
    if isinstance(value, list):
        # A trailing line break marks a list of one item, so that ["Earth, Wind & Fire"] is not split later.
        single_item_marker = "\n" if len(value) == 1 else ""
        return LIST_SEPARATOR.join(map(_format_value, value)) + single_item_marker
    if isinstance(value, dict) and "name" in value:
        return _format_value(value["name"])
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    is_missing = value is None or value != value  # pandas writes a missing value as NaN
    return "" if is_missing else str(value)
