"""Read a predictions file, and check that its question ids belong to the dataset."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.errors import InputError
from kvqa_build.inputs.tables import read_table, validate_renames_known, validate_renames_used
from kvqa_build.scoring.question_set import QuestionSet

_REQUIRED_COLUMNS = ("question_id", "answer")
_MAX_QUOTED_ID_CHARACTERS = 40


def read_predictions(path: Path, columns: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Return (location, question_id, answer) for each record. `columns` maps those names to the file's own."""
    validate_renames_known(columns, _REQUIRED_COLUMNS)
    table = read_table(path, _REQUIRED_COLUMNS, columns)
    validate_renames_used(columns, table.renamed_columns)
    column_indices = table.find_column_indices(_REQUIRED_COLUMNS)
    if len(column_indices) < len(_REQUIRED_COLUMNS):
        cause = "each prediction must be a record with a `question_id` and an `answer`; map other names with --column"
        raise InputError(path, cause)
    id_index, answer_index = column_indices
    return ((location, cells[id_index].strip(), cells[answer_index]) for location, cells in table.rows)


def read_question_ids(path: Path, columns: Mapping[str, str]) -> Iterator[str]:
    return (question_id for _, question_id, _ in read_predictions(path, columns))


def load_predictions(
    db: Database, path: Path, question_set: QuestionSet, *, columns: Mapping[str, str], output_table: TableName
) -> int:
    """Create `output_table(row_index, location, question_id, answer)` from the file at `path`.

    Return the number of predictions that are not scored, because their questions are outside `question_set`.
    """
    db.load_records(
        output_table,
        ((row_index, *record) for row_index, record in enumerate(read_predictions(path, columns))),
        row_index="INTEGER",
        location="VARCHAR",
        question_id="VARCHAR",
        answer="VARCHAR",
    )
    if question_set.id_mapping_table:
        db.execute(
            f"""UPDATE {output_table} predictions SET question_id = number
                FROM {question_set.id_mapping_table} id_mapping
                WHERE id_mapping.question_id = predictions.question_id"""
        )
    unknown_ids_query = f"FROM {output_table} ANTI JOIN {question_set.valid_ids_table} USING (question_id)"
    _raise_for_invalid_rows(db, path, unknown_ids_query, "is not a question of the current dataset")
    duplicate_ids_query = f"FROM {output_table} QUALIFY row_index > min(row_index) OVER (PARTITION BY question_id)"
    _raise_for_invalid_rows(db, path, duplicate_ids_query, "has more than one prediction")

    [(total_count, scored_count)] = db.fetch_all(
        f"""SELECT count(*), count(*) FILTER (question_id IN (SELECT question_id FROM {question_set.questions_table}))
            FROM {output_table}"""
    )
    if not scored_count:
        cause = f"has no prediction for the {question_set.split} split; select another split with --split"
        raise InputError(path, cause)
    return int(total_count - scored_count)


def _raise_for_invalid_rows(db: Database, path: Path, invalid_rows_query: str, cause: str) -> None:
    """If the query returns any predictions, raise an error that names the first and counts the others."""
    rows = db.fetch_all(
        f"SELECT location, question_id, count(*) OVER () FROM ({invalid_rows_query}) ORDER BY row_index LIMIT 1"
    )
    if rows:
        [(location, question_id, invalid_count)] = rows
        suffix = f" (and {invalid_count - 1:,} more with the same error)" if invalid_count > 1 else ""
        raise InputError(path, f"{question_id[:_MAX_QUOTED_ID_CHARACTERS]!r} {cause}{suffix}", location)
