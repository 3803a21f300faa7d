"""Parse one chunk of a Wikidata dump, and project each entity onto the fields that the domain uses.

Every worker process imports this module, so it must import no other part of the package and no heavy library.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import cache
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import msgspec
from msgspec import Struct, defstruct, field

MAX_LINE_BYTES = 64 << 20  # Wikidata's largest entities are about 5 MB.
_WRITE_BUFFER_BYTES = 1 << 16

_EmptyMap = tuple[()]  # Old dumps write an empty map as [].


class ChunkSummary(Struct):
    """Line numbers are relative to the chunk. The files from which a scan resumes use the encoded field names."""

    line_count: int = field(default=0, name="lines")  # If there is an `error`, it is on the last line counted.
    brackets: list[tuple[int, str]] = []  # each bracket of the enclosing JSON array, with its line number
    error: str | None = field(default=None, name="flaw")


class _Projection(Struct, omit_defaults=True, gc=False):
    """A subset of the fields of a JSON object. msgspec validates the syntax of the others without building them."""


class _Term(_Projection):
    value: str


class _ValueFields(_Projection):
    id: str | None = None
    numeric_id: int | None = field(default=None, name="numeric-id")
    time: str | None = None
    precision: int | float | None = None
    amount: str | None = None
    unit: str | None = None
    text: str | None = None
    language: str | None = None


class _DataValue(_Projection):
    type: str
    value: _ValueFields | str | float | list[Any] | None


class _MainSnak(_Projection):
    snaktype: str
    datavalue: _DataValue | None = None


class _QualifierSnak(_Projection):
    snaktype: str


class _Qualifiers(_Projection):
    end_times: list[_QualifierSnak] = field(default_factory=list, name="P582")
    sourcing_circumstances: list[_QualifierSnak] = field(default_factory=list, name="P1480")


class _Statement(_Projection):
    mainsnak: _MainSnak
    id: str | None = None
    rank: str = "normal"
    qualifiers: _Qualifiers | _EmptyMap = ()


def parse_chunk(properties: tuple[str, ...], languages: tuple[str, ...], chunk_path: Path) -> tuple[ChunkSummary, Path]:
    """Write the projected entities to a new JSON Lines file, up to the first error. Return a summary and that path.

    The chunk has one entity per line, and may be part of a JSON array.
    """
    decode_entity, encode_entity = _build_entity_decoder(properties, languages), msgspec.json.Encoder().encode
    summary = ChunkSummary()
    with NamedTemporaryFile(buffering=_WRITE_BUFFER_BYTES, dir=chunk_path.parent, delete=False) as output_file:
        write = output_file.file.write
        try:
            for line in _iterate_lines(chunk_path):
                summary.line_count += 1
                if len(line) > MAX_LINE_BYTES:
                    summary.error = f"is longer than {MAX_LINE_BYTES >> 20} MiB; a dump must have one entity per line"
                    break
                if bytes(line[:1]) + bytes(line[-2:]) == b"{},":  # Nearly every line has this form, and needs no copy.
                    write(encode_entity(decode_entity(line[:-1])) + b"\n")
                elif (text := bytes(line).removeprefix(BOM_UTF8).strip(b" \t\r,")) in (b"[", b"]", b"[]"):
                    summary.brackets.append((summary.line_count, text.decode()))
                elif text:
                    write(encode_entity(decode_entity(text)) + b"\n")
        except msgspec.ValidationError as error:
            summary.error = f"is not a Wikidata entity; a dump must have one entity per line ({error})"
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            summary.error = f"the line is truncated or is not JSON ({error})"
    return summary, Path(output_file.name)


@cache
def _build_entity_decoder(
    properties: tuple[str, ...], languages: tuple[str, ...]
) -> Callable[[bytes | memoryview], Struct]:
    fields: list[Any] = [
        ("id", str),
        ("lastrevid", int, 0),
        _define_map_field("labels", languages, _Term),
        _define_map_field("descriptions", languages, _Term),
        _define_map_field("aliases", languages, list[_Term]),
        _define_map_field("claims", properties, list[_Statement]),
    ]
    return msgspec.json.Decoder(defstruct("Entity", fields, bases=(_Projection,))).decode


def _define_map_field(name: str, keys: tuple[str, ...], value_type: Any) -> tuple[str, Any, Any]:
    """Return (name, type, default) for a JSON object of which only `keys` are decoded."""
    keys_by_attribute = {f"field_{index}": key for index, key in enumerate(keys)}  # `pt-br` is not an identifier.
    fields = [(attribute, value_type | None, None) for attribute in keys_by_attribute]
    return name, defstruct(name, fields, bases=(_Projection,), rename=keys_by_attribute) | _EmptyMap, ()


def _iterate_lines(path: Path) -> Iterator[memoryview]:
    with path.open("rb") as file:
        content = mmap(file.fileno(), 0, access=ACCESS_READ)
    view, line_start = memoryview(content), 0
    while (line_end := content.find(b"\n", line_start)) >= 0:
        yield view[line_start:line_end]
        line_start = line_end + 1
    if line_start < len(view):
        yield view[line_start:]
