"""Read the KB and the question files of text-KVQA.

A question file has one record for each image in the original release, and one for each question in KaLMA's version.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from math import isnan
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from kvqa_build.domain.builtin import BUILTIN_DOMAINS
from kvqa_build.domain.loader import load_domain
from kvqa_build.domain.schema import NAME_RELATION, Domain
from kvqa_build.errors import InputError
from kvqa_build.importers.records import ImportedQuestion, KvqaMetadata, apply_metadata
from kvqa_build.inputs.records import read_json_document

_TITLE_RELATION = "has title"
_Value = str | int | float
_RecordType = TypeVar("_RecordType")


class _PerImageRecord(Struct):
    questions: list[str]
    answers: list[_Value | None]  # None if the answer is withheld
    image_file: str | None = None
    image_url: str | None = None
    kvqa: list[KvqaMetadata] = []


class _PerQuestionRecord(Struct):
    img_id: str | int
    question: str
    answer: _Value
    image_path: str | None = None


class _JsonObject(dict[str, Any]):
    """A JSON object whose `entries` also include those with a duplicate key."""

    def __init__(self, entries: list[tuple[str, Any]]) -> None:
        super().__init__(entries)
        self.entries = entries


def read_questions(path: Path) -> Iterator[ImportedQuestion]:
    for key, raw_record in _read_entries(path):
        if isinstance(raw_record, dict) and "questions" in raw_record:
            yield from _parse_image_questions(raw_record, path, key)
        else:
            record = _convert_record(raw_record, _PerQuestionRecord, path, key)
            image_id = str(record.img_id)
            yield ImportedQuestion(
                question_id=key,
                anchor_id=_parse_anchor_id(image_id),
                image_id=image_id,
                question=record.question,
                answers=[str(record.answer)],
                path=record.image_path,
            )


def read_kb(path: Path) -> Iterator[tuple[str, str, str | None]]:
    """Yield (subject id, relation name, value) for each value in the file. An empty value is None."""
    for subject_id, record in _read_entries(path):
        _convert_record(record, dict[str, _Value | list[_Value] | None], path, subject_id)  # only to validate it
        for source_name, raw_value in record.entries:
            relation = NAME_RELATION if source_name == _TITLE_RELATION else source_name
            for value in _parse_value_list(raw_value) or [None]:
                is_missing = value is None or (isinstance(value, float) and isnan(value))  # The release contains a NaN.
                yield subject_id, relation, None if is_missing else str(value).strip() or None


def map_relation_names(domain: Domain) -> dict[str, str]:
    """Map each relation name that a KB file may use to the name of the domain's relation."""
    return {
        source_name: canonical_name
        for canonical_name in domain.relations
        for source_name in (canonical_name, *domain.textkvqa.get(canonical_name, ()))
    }


def infer_domain(kb_path: Path) -> str | None:
    """Return the built-in domain that maps the most relations of the KB file, or None if it maps fewer than half."""
    used_relations = {relation for _, relation, _ in read_kb(kb_path)}
    mapped_counts = {
        name: len(used_relations & map_relation_names(load_domain(path)).keys())
        for name, path in BUILTIN_DOMAINS.items()
    }
    best_domain = max(mapped_counts, key=mapped_counts.__getitem__)
    relation_count = len(used_relations - {NAME_RELATION})
    return best_domain if 0 < relation_count <= 2 * mapped_counts[best_domain] else None


def _parse_image_questions(raw_record: object, path: Path, image_id: str) -> Iterator[ImportedQuestion]:
    record = _convert_record(raw_record, _PerImageRecord, path, image_id)
    question_count, location = len(record.questions), f"record {image_id!r}"
    if len(record.answers) != question_count:
        raise InputError(path, f"has {question_count} questions and {len(record.answers)} answers", location)
    if record.kvqa and len(record.kvqa) != question_count:
        raise InputError(path, f"has {question_count} questions and {len(record.kvqa)} entries under `kvqa`", location)
    for index, (text, answer) in enumerate(zip(record.questions, record.answers, strict=True)):
        question = ImportedQuestion(
            question_id=f"{image_id}_{index}",
            anchor_id=_parse_anchor_id(image_id),
            image_id=image_id,
            question=text,
            answers=[] if answer is None else [str(answer)],
            path=record.image_file,
            url=record.image_url,
        )
        yield apply_metadata(question, record.kvqa[index] if record.kvqa else None)


def _read_entries(path: Path) -> list[tuple[str, Any]]:
    """Return the (key, record) pairs of the file's top-level object, including those with a duplicate key."""
    content = read_json_document(path, _JsonObject)
    if not (isinstance(content, _JsonObject) and content):
        raise InputError(path, "expected a JSON object with a record under each id")
    return content.entries


def _convert_record(raw_record: object, record_type: type[_RecordType], path: Path, key: str) -> _RecordType:
    try:
        return msgspec.convert(raw_record, record_type)
    except msgspec.ValidationError as error:
        raise InputError(path, f"is not in the text-KVQA format ({error})", f"record {key!r}") from None


def _parse_anchor_id(image_id: str) -> str:
    """Return the first part of an image id of the form `<anchor id>_<number>`. Return any other id unchanged."""
    anchor_id, _, number = image_id.rpartition("_")
    return anchor_id if anchor_id and number.isdigit() else image_id


def _parse_value_list(raw_value: object) -> list[object]:
    """Return the values as a list. The release stores several values as a string that contains a Python list."""
    if isinstance(raw_value, str) and raw_value.startswith("["):
        with suppress(ValueError, SyntaxError):
            raw_value = ast.literal_eval(raw_value)
    return raw_value if isinstance(raw_value, list) else [raw_value]
