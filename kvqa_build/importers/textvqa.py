"""Read the question files of TextVQA 0.5.1 and ST-VQA. Each image is its own anchor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from kvqa_build.errors import InputError
from kvqa_build.importers.records import ImageDimension, ImportedQuestion, KvqaMetadata, apply_metadata
from kvqa_build.inputs.records import read_json_document

_Id = Annotated[str, Meta(min_length=1)] | int


class _TextVqaRecord(Struct):
    question_id: _Id
    question: str
    answers: list[str | int | float] | None = None
    image_id: _Id | None = None
    file_path: str | None = None
    file_name: str | None = None
    flickr_original_url: str | None = None
    image_width: ImageDimension | None = None
    image_height: ImageDimension | None = None
    kvqa: KvqaMetadata | None = None


def read_questions(path: Path) -> Iterator[ImportedQuestion]:
    content = read_json_document(path)
    raw_records = content.get("data") if isinstance(content, dict) else content
    if not (isinstance(raw_records, list) and raw_records):
        raise InputError(path, "has no questions; the TextVQA format has a list of them under the key `data`")
    for record_number, raw_record in enumerate(raw_records, 1):
        location = f"record {record_number}"
        try:
            # Not strict, because pandas writes an integer such as a width as 1024.0.
            record = msgspec.convert(raw_record, _TextVqaRecord, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(path, f"is not in the TextVQA format ({error})", location) from None
        # ST-VQA has no image ids. It combines several collections, so a path is unique where a file name may not be.
        image_path = record.file_path or record.file_name
        image_id = image_path if record.image_id is None else str(record.image_id)
        if not image_id:
            raise InputError(path, "has no `image_id`, `file_path` or `file_name`", location)
        question = ImportedQuestion(
            question_id=str(record.question_id),
            anchor_id=image_id,
            image_id=image_id,
            question=record.question,
            answers=[str(answer) for answer in record.answers or ()],
            path=image_path,
            url=record.flickr_original_url or None,
            width=record.image_width or None,
            height=record.image_height or None,
        )
        yield apply_metadata(question, record.kvqa)
