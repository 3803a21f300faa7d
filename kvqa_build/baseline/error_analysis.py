"""Attribute each error of a model that uses the KB to the first step of its pipeline that failed."""

from collections.abc import Iterable, Mapping

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.metrics.ladder import ERROR_CATEGORIES
from kvqa_build.models.types import Prediction


def compute_error_breakdown(
    db: Database, predictions: Mapping[str, Prediction], *, questions_table: TableName, scores_table: TableName
) -> dict[str, float]:
    """Return the fraction of all the questions that is in each of `ERROR_CATEGORIES`."""
    error_counts = dict.fromkeys(ERROR_CATEGORIES, 0)
    for question_id, anchor_id, supporting_fact_ids, answers in db.fetch_all(
        f"""SELECT question_id, questions.anchor_id, if(questions.answer_type = 'yes_no', [], fact_ids), answers
            FROM {scores_table} JOIN {questions_table} questions USING (question_id) WHERE NOT is_correct"""
    ):
        error_counts[_categorize_error(predictions[question_id], anchor_id, supporting_fact_ids, answers)] += 1
    return {category: count / len(predictions) for category, count in error_counts.items()}


def _categorize_error(
    prediction: Prediction, true_anchor_id: str, supporting_fact_ids: list[str] | None, answers: list[str] | None
) -> str:
    retrieved_fact_ids, candidates = prediction.retrieved_fact_ids, prediction.candidates
    if prediction.anchor_id != true_anchor_id:
        return "linking"
    if (
        supporting_fact_ids
        and retrieved_fact_ids is not None
        and set(supporting_fact_ids).isdisjoint(retrieved_fact_ids)
    ):
        return "fact_recall"
    if candidates is not None and _casefold_all(answers or ()).isdisjoint(_casefold_all(candidates)):
        return "candidates"
    return "reasoning"


def _casefold_all(texts: Iterable[str]) -> set[str]:
    return set(map(str.casefold, texts))
