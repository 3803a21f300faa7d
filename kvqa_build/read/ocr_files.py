"""Parse the OCR results that a user supplies: a table of words with boxes, or TextVQA's Rosetta JSON."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from kvqa_build.errors import InputError
from kvqa_build.inputs.streams import get_file_format, read_text
from kvqa_build.inputs.tables import TextTable, read_table, validate_renames_known, validate_renames_used
from kvqa_build.ocr.words import WordBox

_COLUMN_ALIASES = {
    "image_id": ("image_id", "image", "path", "file", "file_name", "sha256"),
    "text": ("text", "word"),
    "left": ("left", "x", "x_min"),
    "top": ("top", "y", "y_min"),
    "right": ("right", "x_max"),
    "bottom": ("bottom", "y_max"),
    "width": ("width", "w"),
    "height": ("height", "h"),
    "confidence": ("confidence", "conf", "score"),
}
# A table needs one column of each tuple.
_REQUIRED_COLUMNS = (("image_id",), ("text",), ("left",), ("top",), ("right", "width"), ("bottom", "height"))
_AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[1-9]\d{0,2},\d{3}")
_NUMBER_PATTERN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?")

# The location in the file, the name by which the file refers to the image, and the box in the file's own units.
ParsedWord = tuple[str, str, WordBox]


class _RosettaBox(Struct):
    top_left_x: float
    top_left_y: float
    width: float
    height: float


class _RosettaWord(Struct):
    word: str
    bounding_box: _RosettaBox


class _RosettaImage(Struct):
    image_id: str | int
    ocr_info: list[_RosettaWord]


class _RosettaFile(Struct):
    data: list[_RosettaImage]


def parse_ocr_file(path: Path, column_renames: Mapping[str, str], notes: list[str]) -> Iterator[ParsedWord]:
    """Return the words in `path`, and append any notes about how a table was read to `notes`."""
    text = read_text(path) if get_file_format(path) == ".json" else ""
    if re.match(r"\s*\{", text) and '"ocr_info"' in text:
        return _parse_rosetta(path, text)
    return _parse_table(path, column_renames, notes)


def _parse_rosetta(path: Path, text: str) -> Iterator[ParsedWord]:
    try:
        images = msgspec.json.decode(text, type=_RosettaFile).data
    except msgspec.DecodeError as error:
        raise InputError(path, f"is truncated, or is not in TextVQA's Rosetta OCR format ({error})") from None
    return (
        (f"record {record_number}", str(image.image_id), _convert_rosetta_word(word))
        for record_number, image in enumerate(images, 1)
        for word in image.ocr_info
    )


def _convert_rosetta_word(word: _RosettaWord) -> WordBox:
    left, top, width, height = msgspec.structs.astuple(word.bounding_box)
    return WordBox(left, top, left + width, top + height, size=height, text=word.word.strip(), confidence=1.0)


def _parse_table(path: Path, column_renames: Mapping[str, str], notes: list[str]) -> Iterator[ParsedWord]:
    known_columns = [alias for aliases in _COLUMN_ALIASES.values() for alias in aliases]
    validate_renames_known(column_renames, _COLUMN_ALIASES)
    table = read_table(path, known_columns, column_renames)
    validate_renames_used(column_renames, table.renamed_columns)
    notes.extend(table.notes)
    column_indices = _find_column_indices(path, table)
    numeric_columns = {name: index for name, index in column_indices.items() if name not in ("image_id", "text")}
    for location, cells in table.rows:
        if not (text := cells[column_indices["text"]].strip()):  # Tesseract also lists blocks and lines, without text.
            continue
        values = {name: _parse_number(path, location, name, cells[index]) for name, index in numeric_columns.items()}
        left, top = values["left"], values["top"]
        right = values["right"] if "right" in values else left + values["width"]
        bottom = values["bottom"] if "bottom" in values else top + values["height"]
        box = WordBox(left, top, right, bottom, size=bottom - top, text=text, confidence=values.get("confidence", 1))
        yield location, cells[column_indices["image_id"]].strip(), box


def _find_column_indices(path: Path, table: TextTable) -> dict[str, int]:
    column_indices = {
        name: indices[0] for name, aliases in _COLUMN_ALIASES.items() if (indices := table.find_column_indices(aliases))
    }
    for alternatives in _REQUIRED_COLUMNS:
        if column_indices.keys().isdisjoint(alternatives):
            cause = f"there is no column {' or '.join(map(repr, alternatives))}"
            raise InputError(path, f"{cause}; map your column with --column {alternatives[0]}=YOURS", "header")
    return column_indices


def _parse_number(path: Path, location: str, column: str, cell: str) -> float:
    """Accept a decimal point or a decimal comma. An empty confidence is NaN, which is loaded as NULL."""
    cell = cell.strip()
    if column == "confidence" and not cell:
        return math.nan
    if _AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell):
        cause = f"column {column!r} has the ambiguous number {cell!r}; write it without a comma"
        raise InputError(path, cause, location)
    if not _NUMBER_PATTERN.fullmatch(cell):
        raise InputError(path, f"column {column!r} must be a number, got {cell[:40]!r}", location)
    return float(cell.replace(",", "."))
