"""Give each question a score from 0 to 1 under one of the metrics."""

from collections.abc import Sequence

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.errors import KvqaError
from kvqa_build.metrics.soft_accuracy import ANNOTATOR_COUNT
from kvqa_build.scoring.exact_match import match_predictions
from kvqa_build.scoring.soft_accuracy import compute_textvqa_accuracy

METRICS = ("exact", "soft", "anls")
_MIN_ANLS_SIMILARITY = 0.5


def score_questions(
    db: Database, metric: str, *, questions_table: TableName, predictions_table: TableName, output_table: TableName
) -> None:
    """Create `output_table` with the columns that `match_predictions` creates, and each question's `score`."""
    if metric == "soft":
        _validate_annotator_count(db, questions_table)
    match_predictions(
        db, questions_table=questions_table, predictions_table=predictions_table, output_table="exact_matches"
    )
    if metric == "exact":
        db.create_table_as(output_table, "SELECT *, is_correct::DOUBLE AS score FROM exact_matches")
    else:
        compute_score = compute_textvqa_accuracy if metric == "soft" else compute_anls
        rows = db.iterate_rows(
            f"SELECT question_id, answer, answers FROM {predictions_table} JOIN {questions_table} USING (question_id)"
        )
        text_scores = ((question_id, compute_score(prediction, answers)) for question_id, prediction, answers in rows)
        db.load_records("text_scores", text_scores, question_id="VARCHAR", text_score="DOUBLE")
        # An imported question has no program, and is scored exactly as its benchmark defines. A generated question has
        # a known answer type, so ANLS gives 1931 no partial score for the year 1930.
        db.create_table_as(
            output_table,
            f"""SELECT exact_matches.*,
                       CASE WHEN program IS NULL OR $metric = 'soft' THEN coalesce(text_score, 0)
                            WHEN is_correct OR answer_type IN ('year', 'number', 'yes_no') THEN is_correct::DOUBLE
                            ELSE coalesce(text_score, 0) END AS score
                FROM exact_matches JOIN (SELECT question_id, program FROM {questions_table}) USING (question_id)
                LEFT JOIN text_scores USING (question_id)""",
            metric=metric,
        )
    db.drop_tables("exact_matches")


def compute_anls(prediction: str, answers: Sequence[str]) -> float:
    """Return the normalized Levenshtein similarity to the closest answer, or 0 if it is below 0.5.

    A similarity of exactly 0.5 counts, as it does in the evaluation code of ST-VQA.
    """
    from rapidfuzz.distance import Levenshtein

    prediction, *answers = (" ".join(text.lower().split()) for text in (prediction, *answers))
    similarity = max(Levenshtein.normalized_similarity(prediction, answer) for answer in answers)
    return similarity if similarity >= _MIN_ANLS_SIMILARITY else 0.0


def _validate_annotator_count(db: Database, questions_table: TableName) -> None:
    invalid_count = db.fetch_scalar(f"SELECT count(*) FROM {questions_table} WHERE len(answers) <> {ANNOTATOR_COUNT}")
    if invalid_count:
        raise KvqaError(
            f"--metric soft requires {ANNOTATOR_COUNT} answers per question, but {invalid_count:,} questions have "
            "a different number; use --metric exact or --metric anls"
        )
