"""Create the tables that the formats write. They contain nothing that is withheld, so no format can reveal it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.export.images import create_image_tables
from kvqa_build.export.question_ids import renumber_questions, save_release_key
from kvqa_build.export.release import Release
from kvqa_build.export.tables import CORPUS, EXPORTED_QUESTIONS, RETRIEVAL_QUESTIONS, SELECTED_QUESTIONS
from kvqa_build.knowledge.passages import create_passage_views
from kvqa_build.knowledge.splits import create_split_union_view
from kvqa_build.storage.schemas import (
    ENTITIES,
    FACTS,
    GAPS,
    IMAGES,
    QUESTIONS,
    SPLIT_FILES,
    TEXT,
    TEXT_LIST,
    StoredTable,
)

# DuckDB cannot spill the lists of an aggregation to disk, so such queries process one range of ids at a time.
ROWS_PER_ID_RANGE = 250_000

_FACT_COLUMNS = {name: sql_type for name, sql_type in FACTS.columns.items() if name != "source_ref"}
_IMAGE_COLUMNS = {
    name: IMAGES.columns[name]
    for name in ("image_id", "anchor_id", "url", "sha256", "width", "height", "licence", "credit")
}


@dataclass(frozen=True)
class ExportTable:
    schema: StoredTable  # Its `path` has no suffix, because each format adds its own.
    query: str
    description: str  # for the dataset card and the Croissant metadata


# What the `hf` and `jsonl` formats write in addition to the questions.
SUPPORTING_TABLES = (
    ExportTable(
        replace(FACTS, name="kb", path="kb/facts", columns=_FACT_COLUMNS),
        "FROM facts",
        "The facts of the knowledge base",
    ),
    ExportTable(
        replace(ENTITIES, path="kb/entities"),
        "FROM entities",
        "The entities that the facts are about, with their names",
    ),
    ExportTable(
        replace(GAPS, path="kb/gaps"),
        "FROM gaps",
        "The subjects and relations whose facts are incomplete or unreliable",
    ),
    ExportTable(
        StoredTable("corpus", "corpus", CORPUS.columns, sort_order="passage_id"),
        "FROM corpus",
        "The knowledge base as text, with one passage for each entity. Each question lists its relevant passages",
    ),
    ExportTable(
        StoredTable("pictures", "pictures", _IMAGE_COLUMNS, sort_order="ALL"),
        "FROM exported_images",
        "The URL, hash, licence and credit of each image",
    ),
)


def create_release_tables(workspace: Workspace, release: Release, *, requires_integer_ids: bool) -> None:
    """Create `SELECTED_QUESTIONS`, `EXPORTED_QUESTIONS` and the image tables, and save the release key."""
    db = workspace.db
    create_split_union_view(db, has_split_files=True, output_view=SELECTED_QUESTIONS)
    if release.withholds_test and not db.fetch_scalar("SELECT count(*) FROM test"):
        raise KvqaError(f"{workspace.directory.root}: --withhold-test was given, but the release has no test questions")
    renumber_questions(db, _list_splits_to_renumber(db, release, requires_integer_ids=requires_integer_ids))
    save_release_key(workspace, release)
    db.execute_script(__package__)
    db.execute(f"CREATE MACRO is_withheld_split(split) AS split = 'test' AND {release.withholds_test}")
    db.create_view(
        EXPORTED_QUESTIONS,
        """SELECT selected_questions.*, coalesce(number, try_cast(question_id AS BIGINT)) AS number
           FROM selected_questions LEFT JOIN question_numbers USING (question_id) WHERE NOT is_withheld_split(split)
           UNION ALL BY NAME
           SELECT number::TEXT AS question_id, number, split, question, obfuscate_image_id(image_id) AS image_id
           FROM selected_questions JOIN question_numbers USING (question_id) WHERE is_withheld_split(split)""",
    )
    create_image_tables(workspace, release)


def create_retrieval_tables(db: Database) -> None:
    """Create `CORPUS` and `RETRIEVAL_QUESTIONS`."""
    _create_corpus(db)
    _create_cited_neighbours(db)
    db.create_view(
        RETRIEVAL_QUESTIONS,
        """SELECT exported_questions.*, export_path, stored_path, url AS image_url, sha256 AS image_sha256,
                  if(is_withheld_split(split), NULL,
                     to_sorted_set(list_append(neighbour_ids, exported_questions.anchor_id))) AS passage_ids
           FROM exported_questions
           LEFT JOIN cited_neighbours USING (question_id) LEFT JOIN exported_images USING (image_id)""",
    )


def build_questions_schema(db: Database, **extra_image_columns: str) -> StoredTable:
    """Return the columns to write from `RETRIEVAL_QUESTIONS`. A release without images gets no image columns."""
    columns = {**QUESTIONS.columns, "passage_ids": TEXT_LIST}
    if db.fetch_scalar("SELECT count(*) FROM exported_images"):
        columns |= {"image_url": TEXT, "image_sha256": TEXT, **extra_image_columns}
    return StoredTable("default", "data", columns, sort_order="anchor_id, image_id, question_id")


def list_nonempty_splits(db: Database) -> list[str]:
    return [split for split in SPLIT_FILES if db.fetch_scalar(f"SELECT count(*) FROM {split}")]


def _list_splits_to_renumber(db: Database, release: Release, *, requires_integer_ids: bool) -> list[str]:
    has_integer_ids_query = """SELECT bool_and(regexp_full_match(question_id, '0|[1-9][0-9]{0,17}'))
                               FROM selected_questions"""
    if requires_integer_ids and not db.fetch_scalar(has_integer_ids_query):
        return list(SPLIT_FILES)
    return ["test"] if release.withholds_test else []


def _create_corpus(db: Database) -> None:
    # A view cannot have parameters, so these read the bounds from variables.
    bounds = "getvariable('lower_id'), getvariable('upper_id')"
    create_passage_views(
        db,
        entities=f"(FROM entities WHERE is_in_id_range(entity_id, {bounds}))",
        facts=f"(FROM facts WHERE is_in_id_range(subject_id, {bounds}))",
        gaps=f"(FROM gaps WHERE is_in_id_range(subject_id, {bounds}))",
    )
    db.create_empty_table(CORPUS, CORPUS.columns)
    for lower_id, upper_id in _iterate_id_ranges(db, "facts", "subject_id"):
        db.execute("SET VARIABLE lower_id = $lower_id::VARCHAR", lower_id=lower_id)
        db.execute("SET VARIABLE upper_id = $upper_id::VARCHAR", upper_id=upper_id)
        db.execute("INSERT INTO corpus SELECT entity_id, title, text FROM passages")


def _create_cited_neighbours(db: Database) -> None:
    """Create `cited_neighbours(question_id, neighbour_ids)`: the subjects of the cited facts, except for the anchor.

    The anchor is excluded to keep the table small, because most questions cite only facts about their anchor.
    """
    db.create_table_as(
        "neighbour_citations",
        """SELECT question_id, subject_id
           FROM (SELECT question_id, anchor_id, unnest(fact_ids) AS fact_id
                 FROM selected_questions WHERE NOT is_withheld_split(split))
           JOIN facts USING (fact_id) WHERE current AND subject_id IS DISTINCT FROM anchor_id ORDER BY question_id""",
    )
    db.create_empty_table("cited_neighbours", {"question_id": TEXT, "neighbour_ids": TEXT_LIST})
    for lower_id, upper_id in _iterate_id_ranges(db, "neighbour_citations", "question_id"):
        db.execute(
            """INSERT INTO cited_neighbours SELECT question_id, list(subject_id) FROM neighbour_citations
               WHERE is_in_id_range(question_id, $lower_id, $upper_id::VARCHAR) GROUP BY question_id""",
            lower_id=lower_id,
            upper_id=upper_id,
        )


def _iterate_id_ranges(db: Database, table: str, id_column: str) -> Iterator[tuple[str, str | None]]:
    """Return the bounds, for `is_in_id_range`, of ranges that cover all ids and have about `ROWS_PER_ID_RANGE` rows.

    The tables are sorted by id, so a query on one range skips almost all other rows.
    """
    rows = db.fetch_all(
        f"SELECT {id_column} FROM {table} QUALIFY row_number() OVER (ORDER BY {id_column}) % {ROWS_PER_ID_RANGE} = 0"
    )
    boundary_ids = sorted({boundary_id for (boundary_id,) in rows})
    return zip(["", *boundary_ids], [*boundary_ids, None], strict=True)
