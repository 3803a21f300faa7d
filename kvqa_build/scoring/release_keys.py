"""Find the release that predictions were made for, so that they are scored on exactly its questions.

A release key is a Parquet file that `export` writes. It has the exported questions with their `split`, and the `number`
that replaces each `question_id` if the release renumbers its questions.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.scoring.question_set import QuestionSet
from kvqa_build.storage.schemas import RELEASE_KEYS_DIRECTORY, TEXT


class _MismatchScore(NamedTuple):
    """A sort key that is lowest for the release key that matches the predictions best."""

    has_no_matching_numbers: bool
    distance: int  # minus the number of matching numbers or, without any, the number of unanswered questions


def open_matching_release(
    workspace: Workspace, split: str, question_ids_by_file: Iterable[Iterable[str]]
) -> QuestionSet | None:
    """Return `split` of the release that one of the predictions files was made for, or None if there is none."""
    db = workspace.db
    key_paths = sorted((workspace.directory.root / RELEASE_KEYS_DIRECTORY).glob("*.parquet"))
    if not key_paths:
        return None
    records = (
        (file_index, question_id)
        for file_index, question_ids in enumerate(question_ids_by_file)
        for question_id in question_ids
    )
    db.load_records("predicted_ids", records, file_index="INTEGER", question_id=TEXT)
    mismatch_scores = {path: score for path in key_paths if (score := _compute_mismatch_score(db, path, split))}
    db.drop_tables("predicted_ids")
    if not mismatch_scores:
        return None
    return _open_release(db, min(mismatch_scores, key=mismatch_scores.__getitem__), split)


def _compute_mismatch_score(db: Database, key_path: Path, split: str) -> _MismatchScore | None:
    """Return None if the predictions were not made for the release.

    Any prediction that has one of the release's numbers is a match. Otherwise, a file must answer none of the questions
    that the release excluded, and must omit fewer released questions than the release excluded.
    """
    db.create_parquet_view("candidate_key", key_path)
    matching_number_count = db.fetch_scalar(
        "SELECT count(*) FROM predicted_ids SEMI JOIN candidate_key ON number = predicted_ids.question_id"
    )
    if matching_number_count:
        return _MismatchScore(has_no_matching_numbers=False, distance=-matching_number_count)
    missing_count = db.fetch_scalar(
        f"""WITH released_ids AS (SELECT question_id FROM candidate_key WHERE split = '{split}' AND number IS NULL),
                 excluded_ids AS (SELECT question_id FROM {split} ANTI JOIN released_ids USING (question_id))
            SELECT min(missing_count) FROM (
                SELECT (SELECT count(*) FROM released_ids) - count(*) FILTER (question_id IN (FROM released_ids))
                           AS missing_count
                FROM predicted_ids GROUP BY file_index HAVING NOT bool_or(question_id IN (FROM excluded_ids)))
            WHERE missing_count < least((SELECT count(*) FROM excluded_ids), (SELECT count(*) FROM released_ids))"""
    )
    return None if missing_count is None else _MismatchScore(has_no_matching_numbers=True, distance=missing_count)


def _open_release(db: Database, key_path: Path, split: str) -> QuestionSet:
    db.create_parquet_view("release_key", key_path)
    db.create_view(
        "release_questions",
        f"""SELECT * EXCLUDE (split, number) REPLACE (coalesce(number, question_id) AS question_id)
            FROM release_key WHERE split = '{split}'""",
    )
    # A prediction for a question that the release excluded is valid, though it is not scored.
    db.create_view(
        "release_valid_ids",
        """SELECT coalesce(number, question_id) AS question_id FROM release_key
           UNION ALL SELECT question_id FROM questions ANTI JOIN release_key USING (question_id)""",
    )
    db.create_table_as("release_id_mapping", "SELECT question_id, number FROM release_key WHERE number IS NOT NULL")
    return QuestionSet(
        split,
        questions_table="release_questions",
        valid_ids_table="release_valid_ids",
        release=f"{RELEASE_KEYS_DIRECTORY}/{key_path.name}",
        id_mapping_table="release_id_mapping",
    )
