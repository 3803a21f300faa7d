"""The `textkvqa` format: the layout of text-KVQA, which has one record for each image."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from kvqa_build.export.formats.split_json import (
    QuestionRow,
    SplitJsonFormat,
    build_kvqa_metadata,
    get_grouping_id,
    write_json_object,
)
from kvqa_build.export.release import Release


class TextKvqaFormat(SplitJsonFormat):
    def write_split(self, path: Path, release: Release, split: str, rows: Iterator[QuestionRow]) -> None:
        write_json_object(path, _iterate_image_records(rows))


def _iterate_image_records(rows: Iterator[QuestionRow]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each record with its key, `<anchor id>_<index of the image among the anchor's images>`."""
    for grouping_id, anchor_rows in groupby(rows, get_grouping_id):
        for image_index, (_, image_rows) in enumerate(groupby(anchor_rows, itemgetter("image_id"))):
            yield f"{grouping_id}_{image_index}", _build_image_record(list(image_rows))


def _build_image_record(rows: list[QuestionRow]) -> dict[str, Any]:
    image_locations = {"image_file": rows[0]["export_path"], "image_url": rows[0]["url"]}
    return {
        "questions": [row["question"] for row in rows],
        "answers": [row["answers"][0] if row["answers"] else None for row in rows],
        **{key: location for key, location in image_locations.items() if location is not None},
        "kvqa": [build_kvqa_metadata(row) for row in rows],
    }
