"""What the `textkvqa` and `textvqa` formats share: one JSON file for each split, and the KB in text-KVQA's layout.

Data for which a layout has no field is stored under the key `kvqa`, which `import` reads back.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.card import CREDIT_FILES, CardContext, write_credits
from kvqa_build.export.contents import list_nonempty_splits
from kvqa_build.export.formats.base import ExportFormat
from kvqa_build.export.formats.jsonl import write_jsonl_table
from kvqa_build.export.images import EXPORTED_IMAGES_DIRECTORY, copy_images
from kvqa_build.export.release import Release
from kvqa_build.storage.schemas import GAPS, SPLIT_FILES

_QUESTION_METADATA_COLUMNS = ("question_id", "answers", "kind", "answer_type", "relation", "template_id", "pair_id")
_IMAGE_METADATA_COLUMNS = ("anchor_id", "image_id", "width", "height", "licence", "credit")
_METADATA_COLUMNS = (*_QUESTION_METADATA_COLUMNS, *_IMAGE_METADATA_COLUMNS)
_ROW_COLUMNS = (*_METADATA_COLUMNS, "question", "number", "export_path", "url")

QuestionRow = dict[str, Any]  # the `_ROW_COLUMNS` of an exported question and its image
encode_json = msgspec.json.Encoder().encode


class SplitJsonFormat(ExportFormat):
    output_names = (
        *(f"{split}.json" for split in SPLIT_FILES),
        "kb.json",
        "gaps.jsonl",
        EXPORTED_IMAGES_DIRECTORY,
        *CREDIT_FILES,
    )

    @abstractmethod
    def write_split(self, path: Path, release: Release, split: str, rows: Iterator[QuestionRow]) -> None:
        """Write the questions of one split. `rows` is sorted by anchor and image."""

    def write_files(self, workspace: Workspace, release: Release, output_directory: Path) -> dict[str, int]:
        db = workspace.db
        for split in list_nonempty_splits(db):
            self.write_split(output_directory / f"{split}.json", release, split, _iterate_question_rows(db, split))
        write_json_object(output_directory / "kb.json", _iterate_kb_records(db, release.domain))
        write_jsonl_table(db, replace(GAPS, path="gaps"), "FROM gaps", output_directory)
        copy_images(workspace, output_directory)
        write_credits(db, CardContext.from_workspace(workspace, release), output_directory)
        neighbour_fact_count = db.fetch_scalar(
            """SELECT count(*) FROM facts ANTI JOIN (FROM entities WHERE is_anchor) ON entity_id = subject_id
               WHERE current"""
        )
        if neighbour_fact_count:
            workspace.notes.append(
                f"kb.json contains only facts about anchors. It omits {neighbour_fact_count:,} facts about their "
                "neighbours."
            )
        return {"facts": db.fetch_scalar("SELECT count(*) FROM facts WHERE current") - neighbour_fact_count}


def write_json_items(path: Path, encoded_items: Iterable[bytes], *, prefix: bytes, suffix: bytes) -> None:
    """Stream a JSON document that has one comma-separated item on each line between `prefix` and `suffix`."""
    with path.open("wb") as file:
        file.write(prefix)
        file.writelines((b",\n" if index else b"\n") + item for index, item in enumerate(encoded_items))
        file.write(b"\n" + suffix + b"\n")


def write_json_object(path: Path, members: Iterable[tuple[str, object]]) -> None:
    """Stream a JSON object that has one (key, value) of `members` on each line."""
    encoded_members = (encode_json(key) + b":" + encode_json(value) for key, value in members)
    write_json_items(path, encoded_members, prefix=b"{", suffix=b"}")


def build_kvqa_metadata(row: QuestionRow) -> dict[str, Any]:
    """Return the value of the key `kvqa`."""
    return {name: row[name] for name in _METADATA_COLUMNS if row[name] is not None}


def get_grouping_id(row: QuestionRow) -> str:
    """Return the anchor id. A withheld question has none, so it uses the image id, or else its own id."""
    return str(row["anchor_id"] or row["image_id"] or row["question_id"])


def _iterate_question_rows(db: Database, split: str) -> Iterator[QuestionRow]:
    rows = db.iterate_rows(
        f"""SELECT {", ".join(_ROW_COLUMNS)}
            FROM exported_questions LEFT JOIN (SELECT * EXCLUDE (anchor_id) FROM exported_images) USING (image_id)
            WHERE split = $split ORDER BY anchor_id, image_id, question_id""",
        split=split,
    )
    return (dict(zip(_ROW_COLUMNS, row, strict=True)) for row in rows)


def _iterate_kb_records(db: Database, domain: Domain) -> Iterator[tuple[str, dict[str, str | list[str]]]]:
    """Yield each anchor's id with its current facts, under the relation names of text-KVQA."""
    textkvqa_names = {relation: names[0] for relation, names in domain.textkvqa.items() if names}
    rows = db.iterate_rows(
        """SELECT entity_id, label, relation, value
           FROM entities LEFT JOIN (FROM facts WHERE current) ON subject_id = entity_id
           WHERE is_anchor ORDER BY entity_id, relation, value"""
    )
    for (anchor_id, label), anchor_rows in groupby(rows, itemgetter(0, 1)):
        values_by_relation = {"has title": [label]} if label != anchor_id else {}
        for *_, relation, value in anchor_rows:
            if relation:
                values_by_relation.setdefault(textkvqa_names.get(relation, relation), []).append(value)
        yield anchor_id, {relation: _unwrap_single_value(values) for relation, values in values_by_relation.items()}


def _unwrap_single_value(values: list[str]) -> str | list[str]:
    """text-KVQA writes lists as strings such as "['a', 'b']", so a value that starts with `[` must stay in a list."""
    return values if len(values) > 1 or values[0].startswith("[") else values[0]
