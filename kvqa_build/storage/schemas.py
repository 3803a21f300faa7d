"""The schemas of the Parquet tables in a dataset directory. `docs/dataset.md` describes the columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

TEXT = "VARCHAR"
TEXT_LIST = "VARCHAR[]"
BOOLEAN = "BOOLEAN"


@dataclass(frozen=True)
class StoredTable:
    name: str
    path: str
    columns: Mapping[str, str]
    sort_order: str  # an ORDER BY clause without ties, so that equal content gives identical files
    is_optional: bool = False  # read as empty if the file does not exist


ENTITIES = StoredTable(
    "entities",
    "kb/entities.parquet",
    {
        "entity_id": TEXT,
        "label": TEXT,
        "short_name": TEXT,
        "aliases": TEXT_LIST,
        "description": TEXT,
        "type": TEXT,
        "is_anchor": BOOLEAN,
        "external_ids": TEXT_LIST,
        "shared_ids": TEXT_LIST,
    },
    sort_order="entity_id",
)

FORMER_IDS = StoredTable(
    "former_ids",
    "kb/former_ids.parquet",
    {"entity_id": TEXT, "external_ids": TEXT_LIST, "is_anchor": BOOLEAN},
    sort_order="entity_id",
)

FACTS = StoredTable(
    "facts",
    "kb/facts.parquet",
    {
        "fact_id": TEXT,
        "subject_id": TEXT,
        "relation": TEXT,
        "object_id": TEXT,
        "value": TEXT,
        "datatype": TEXT,
        "precision": TEXT,
        "unit": TEXT,
        "current": BOOLEAN,
        "source": TEXT,
        "source_ref": TEXT,
        "sources": TEXT_LIST,
    },
    sort_order="subject_id, relation, fact_id",
)

# Facts that reviewers rejected.
WITHDRAWN_FACTS = StoredTable("withdrawn", "kb/withdrawn.parquet", FACTS.columns, FACTS.sort_order, is_optional=True)

GAPS = StoredTable(
    "gaps",
    "kb/gaps.parquet",
    {"subject_id": TEXT, "relation": TEXT, "object_id": TEXT, "current": BOOLEAN, "reason": TEXT},
    sort_order="ALL",
)

IMAGE_REFS = StoredTable(
    "picture_refs",
    "kb/picture_refs.parquet",
    {"anchor_id": TEXT, "kind": TEXT, "ref": TEXT, "source": TEXT},
    sort_order="ALL",
    is_optional=True,
)

IMAGES = StoredTable(
    "images",
    "images.parquet",
    {
        "image_id": TEXT,
        "anchor_id": TEXT,
        "path": TEXT,
        "sha256": TEXT,
        "width": "INTEGER",
        "height": "INTEGER",
        "url": TEXT,
        "licence": TEXT,
        "credit": TEXT,
        "phash": TEXT,
        "source_ref": TEXT,
    },
    sort_order="ALL",
    is_optional=True,
)

LINKS = StoredTable(
    "links",
    "links.parquet",
    {"image_id": TEXT, "anchor_id": TEXT, "rank": "INTEGER", "score": "DOUBLE"},
    sort_order="image_id, rank",
    is_optional=True,
)

WORDS = StoredTable(
    "words",
    "reading/words.parquet",
    {
        "image_id": TEXT,
        "position": "INTEGER",
        "text": TEXT,
        "line": "INTEGER",
        **dict.fromkeys(("left", "top", "right", "bottom", "size", "confidence"), "DOUBLE"),
    },
    sort_order="image_id, position",
    is_optional=True,
)

WORD_PROPOSALS = StoredTable(
    "word_proposals",
    "reading/word_proposals.parquet",
    {"image_id": TEXT, "anchor_id": TEXT, "rank": "INTEGER", "score": "DOUBLE", "name": TEXT, "text": TEXT},
    sort_order="image_id, rank",
    is_optional=True,
)

VISUAL_PROPOSALS = StoredTable(
    "visual_proposals",
    "reading/visual_proposals.parquet",
    {"image_id": TEXT, "entity_id": TEXT, "rank": "INTEGER", "score": "DOUBLE", "label": TEXT},
    sort_order="image_id, rank",
    is_optional=True,
)

LEGIBILITY = StoredTable(
    "legibility",
    "reading/legibility.parquet",
    {
        "image_id": TEXT,
        "anchor_id": TEXT,
        "found_raw": BOOLEAN,
        "found_corrected": BOOLEAN,
        "score": "DOUBLE",
        "name": TEXT,
        "text": TEXT,
    },
    sort_order="ALL",
    is_optional=True,
)

ASSIGNMENT = StoredTable(
    "splits",
    "splits/anchors.parquet",
    {"anchor_id": TEXT, "group_id": TEXT, "split": TEXT},
    sort_order="anchor_id",
)

HISTORY = StoredTable("history", "splits/history.parquet", {"key": TEXT, "split": TEXT}, sort_order="key")

QUESTIONS = StoredTable(
    "questions",
    "questions.parquet",
    {
        "question_id": TEXT,
        "anchor_id": TEXT,
        "image_id": TEXT,
        "question": TEXT,
        "answers": TEXT_LIST,
        "answer_type": TEXT,
        "kind": TEXT,
        "relation": TEXT,
        "value": TEXT,
        "template_id": TEXT,
        "wording_id": TEXT,
        "paraphrased": BOOLEAN,
        "pair_id": TEXT,
        "fact_ids": TEXT_LIST,
        "program": TEXT,
    },
    sort_order="anchor_id, question_id",
)

# Questions that reviewers rejected.
REJECTED_QUESTIONS = StoredTable("struck", "struck.parquet", QUESTIONS.columns, QUESTIONS.sort_order, is_optional=True)

KINDS = ("identify", "attribute", "multi_hop", "count", "yes_no", "compare")
PAIRED_KINDS = ("compare", "yes_no")  # answered Yes or No, and generated in balanced pairs

SPLIT_FILES = {
    split: StoredTable(split, f"splits/{split}.parquet", QUESTIONS.columns, QUESTIONS.sort_order)
    for split in ("train", "validation", "test")
}

KB_TABLES = (ENTITIES, FACTS, GAPS)
# The tables that the audit, the scorer and the exports read.
TABLES = {table.name: table for table in (*KB_TABLES, IMAGES, LINKS, LEGIBILITY, ASSIGNMENT, QUESTIONS)}
TABLES |= SPLIT_FILES

REJECT_COLUMNS = {"reason": TEXT, "where": TEXT, "detail": TEXT, "count": "BIGINT"}


def get_rejects_table(stage_name: str) -> StoredTable:
    return StoredTable(f"rejects/{stage_name}", f"rejects/{stage_name}.parquet", REJECT_COLUMNS, sort_order="ALL")


# A release key lists the questions of one export. `number` is the id that replaces `question_id` there, if any.
RELEASE_KEYS_DIRECTORY = "releases"
RELEASE_KEY = replace(QUESTIONS, columns={**QUESTIONS.columns, "split": TEXT, "number": TEXT})
