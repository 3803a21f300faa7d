"""The `textvqa` format: the layout of TextVQA, which has one record for each question."""

import re
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from kvqa_build import __version__
from kvqa_build.export.formats.split_json import (
    QuestionRow,
    SplitJsonFormat,
    build_kvqa_metadata,
    encode_json,
    get_grouping_id,
    write_json_items,
)
from kvqa_build.export.release import Release

_ANSWERS_PER_QUESTION = 10  # TextVQA's evaluator requires exactly this many.
_TOKEN_PATTERN = re.compile(r"\w+")


class TextVqaFormat(SplitJsonFormat):
    requires_integer_ids = True

    def write_split(self, path: Path, release: Release, split: str, rows: Iterator[QuestionRow]) -> None:
        set_name = "val" if split == "validation" else split
        header = encode_json({"dataset_name": release.name, "dataset_type": set_name, "dataset_version": __version__})
        encoded_records = (encode_json(_build_question_record(row, set_name)) for row in rows)
        write_json_items(path, encoded_records, prefix=header.removesuffix(b"}") + b',"data":[', suffix=b"]}")


def _build_question_record(row: QuestionRow, set_name: str) -> dict[str, Any]:
    record = {
        "question_id": row["number"],
        "question": row["question"],
        "question_tokens": _TOKEN_PATTERN.findall(row["question"].lower()),
        "image_id": row["image_id"] or get_grouping_id(row),
        "image_width": row["width"],
        "image_height": row["height"],
        "image_classes": [],
        "flickr_original_url": row["url"],
        "flickr_300k_url": row["url"],
        "file_path": row["export_path"],
        "set_name": set_name,
    }
    if row["answers"]:
        record["answers"] = list(islice(cycle(row["answers"]), _ANSWERS_PER_QUESTION))
    record["kvqa"] = build_kvqa_metadata(row)
    return record
