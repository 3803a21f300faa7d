"""Read submitted paraphrases from a spreadsheet, a Label Studio export or a Mechanical Turk results file.

Fields that identify the author of a paraphrase are ignored.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kvqa_build.errors import InputError
from kvqa_build.inputs.csv_writer import unescape_formula
from kvqa_build.inputs.records import JSON_SUFFIXES, read_json_records
from kvqa_build.inputs.streams import get_file_format
from kvqa_build.inputs.tables import normalize_column_name, read_table, validate_renames_known, validate_renames_used

_CANONICAL_COLUMNS = ("wording_id", "question_id", "text", "paraphrase")
_MECHANICAL_TURK_COLUMNS = ("HITId", "AssignmentStatus", "Input.wording_id", "Input.question_id", "Answer.paraphrase")
# A Mechanical Turk task with several items numbers their columns: Input.text2, Answer.Paraphrase2-1.
_ORIGINAL_FIELD_PATTERN = re.compile(
    r"(?:input[\W_]*)?(?:wording[\W_]*id|question[\W_]*id|id|text|question|sentence|q|example)[\W_]*(?P<item>\d*)"
)
_PARAPHRASE_FIELD_PATTERN = re.compile(
    r"(?:answer[\W_]*)?(?:paraphrase|rewrite|rewording)s?[\W_]*(?P<item>\d*)[\W_\d]*"
)


class SubmittedParaphrase(NamedTuple):
    location: str
    original_keys: list[str]  # the ids, followed by the texts, that identify the paraphrased wording or question
    text: str
    is_assignment_rejected: bool  # whether the file itself marks the annotator's work as rejected


def read_submitted_paraphrases(path: Path, columns: Mapping[str, str]) -> list[SubmittedParaphrase]:
    """`columns` maps canonical column names to the names in the file."""
    validate_renames_known(columns, _CANONICAL_COLUMNS)
    read_records = _read_json_file if get_file_format(path) in JSON_SUFFIXES else _read_table_file
    records = list(read_records(path, columns))
    field_names = {name.casefold().strip() for _, record in records for name in record}
    for pattern, column in ((_PARAPHRASE_FIELD_PATTERN, "paraphrase"), (_ORIGINAL_FIELD_PATTERN, "wording_id")):
        if records and not any(map(pattern.fullmatch, field_names)):
            cause = f"has no column or field `{column}`; if it has another name, pass --column {column}=NAME"
            raise InputError(path, cause)
    return [submission for location, record in records for submission in _extract_submissions(location, record)]


def _read_table_file(path: Path, columns: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (location, record) for each row."""
    table = read_table(path, (*_CANONICAL_COLUMNS, *_MECHANICAL_TURK_COLUMNS), columns)
    validate_renames_used(columns, table.renamed_columns)
    for location, cells in table.rows:
        record: dict[str, Any] = dict(zip(table.header, cells, strict=False))
        for answers in _decode_json_cell(record.pop("Answer.taskAnswers", "")):
            if isinstance(answers, dict):
                record |= answers
        yield location, record


def _read_json_file(path: Path, columns: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield (location, record) for each flat record, and for each annotation of a Label Studio task."""
    canonical_names = {normalize_column_name(source_name): name for name, source_name in columns.items()}
    for location, item in read_json_records(path):
        try:
            for record in _flatten_label_studio_task(item) if "data" in item else [item]:
                renamed_record = {
                    canonical_names.get(normalize_column_name(name), name): value for name, value in record.items()
                }
                yield location, renamed_record
        except (AttributeError, KeyError, TypeError):
            raise InputError(path, "is neither a flat record nor a Label Studio task", location) from None


def _flatten_label_studio_task(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield one record for each submitted annotation. Drafts and predictions are unfinished, and so are ignored."""
    yield task["data"] | {"paraphrase": None}  # so that a task without annotations still has the required fields
    for annotation in task.get("annotations") or task.get("completions") or ():
        if not annotation.get("was_cancelled"):
            texts = [result["value"]["text"] for result in annotation["result"] if result.get("type") == "textarea"]
            yield task["data"] | {"paraphrase": texts, "AssignmentStatus": annotation.get("last_action")}


def _extract_submissions(location: str, record: Mapping[str, Any]) -> Iterator[SubmittedParaphrase]:
    fields = {name.casefold().strip(): value for name, value in record.items()}
    has_rejected_status = str(fields.get("assignmentstatus")).casefold() == "rejected"
    has_reject_comment = bool(str(fields.get("reject") or "").strip())
    keys_by_item = _group_original_keys_by_item(fields)
    for name, value in fields.items():
        if match := _PARAPHRASE_FIELD_PATTERN.fullmatch(name):
            original_keys = keys_by_item.get(match["item"]) or keys_by_item.get("", [])
            for text in _split_paraphrase_texts(value):
                yield SubmittedParaphrase(location, original_keys, text, has_rejected_status or has_reject_comment)


def _group_original_keys_by_item(fields: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the ids and then the texts for each item number. Unnumbered fields have the item number ''."""
    keys_by_item: dict[str, list[str]] = {}
    for name in sorted(fields, key=lambda name: "id" not in name):
        match = _ORIGINAL_FIELD_PATTERN.fullmatch(name)
        if match and (key := unescape_formula(str(fields[name] or "").strip())):
            keys_by_item.setdefault(match["item"], []).append(key)
    return keys_by_item


def _split_paraphrase_texts(value: object) -> Iterator[str]:
    """A cell may contain several paraphrases, on separate lines or as the JSON that Label Studio writes into a CSV."""
    if isinstance(value, dict):
        yield from _split_paraphrase_texts(value.get("text"))
    elif isinstance(value, list):
        for item in value:
            yield from _split_paraphrase_texts(item)
    elif isinstance(value, str) and (decoded_items := _decode_json_cell(value)):
        yield from _split_paraphrase_texts(decoded_items)
    elif value is not None:
        lines = re.split(r"(?<=[?.])\s*[\r\n]\s*", str(value).strip())
        yield from (unescape_formula(line) for line in lines if line)


def _decode_json_cell(cell: str) -> list[Any]:
    """Return the JSON array or object in `cell` as a non-empty list, or an empty list if `cell` is not JSON."""
    with suppress(ValueError):
        if cell.lstrip().startswith(("[", "{")):
            content = json.loads(cell)
            return content if isinstance(content, list) and content else [content]
    return []
