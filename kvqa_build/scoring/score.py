"""Score a predictions file: its overall accuracy, and its accuracy on each category of question."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.metrics.intervals import Accuracy, measure_accuracy
from kvqa_build.scoring.comparison import Comparison, compare_scores
from kvqa_build.scoring.metrics import score_questions
from kvqa_build.scoring.predictions import load_predictions
from kvqa_build.scoring.question_set import QuestionSet


@dataclass(frozen=True)
class ScoreResult(Accuracy):
    split: str
    metric: str
    release: str | None  # the path of the release key, if the predictions were scored on a release's questions
    missing: int  # the number of questions without a prediction, which score 0
    other_splits: int  # the number of unscored predictions, for questions of other splits or excluded from the release
    by_kind: dict[str, Accuracy]
    by_relation: dict[str, Accuracy]
    by_hops: dict[str, Accuracy]
    by_answer_type: dict[str, Accuracy]
    comparison: Comparison | None


def score_predictions(
    workspace: Workspace,
    predictions_path: Path,
    question_set: QuestionSet,
    *,
    output_table: TableName,
    metric: str,
    columns: Mapping[str, str],
    other_predictions_path: Path | None = None,
    scores_path: Path | None = None,
) -> ScoreResult:
    """Create `output_table` as `score_questions` does, and return its summary.

    `other_predictions_path` is a second file to compare with. `scores_path` receives the score of each question.
    """
    db, questions_table = workspace.db, question_set.questions_table
    _validate_questions_answered(workspace, question_set)
    if other_predictions_path:
        load_predictions(db, other_predictions_path, question_set, columns=columns, output_table="predictions")
        score_questions(
            db, metric, questions_table=questions_table, predictions_table="predictions", output_table="other_scores"
        )
    unscored_count = load_predictions(db, predictions_path, question_set, columns=columns, output_table="predictions")
    score_questions(
        db, metric, questions_table=questions_table, predictions_table="predictions", output_table=output_table
    )
    comparison = None
    if other_predictions_path:
        comparison = compare_scores(db, scores_table=output_table, other_scores_table="other_scores")
    result = ScoreResult(
        **vars(measure_accuracy(db, f"SELECT anchor_id, score FROM {output_table}")),
        split=question_set.split,
        metric=metric,
        release=question_set.release,
        missing=db.fetch_scalar(f"SELECT count(*) FROM {output_table} WHERE NOT is_predicted"),
        other_splits=unscored_count,
        by_kind=_measure_accuracy_by(db, output_table, "kind"),
        by_relation=_measure_accuracy_by(db, output_table, "relation"),
        by_hops=_measure_accuracy_by(db, output_table, "hops"),
        by_answer_type=_measure_accuracy_by(db, output_table, "answer_type"),
        comparison=comparison,
    )
    if scores_path:
        _write_question_scores(workspace, output_table, scores_path)
    return result


def _validate_questions_answered(workspace: Workspace, question_set: QuestionSet) -> None:
    db, root = workspace.db, workspace.directory.root
    split, questions_table = question_set.split, question_set.questions_table
    if not db.fetch_scalar(f"SELECT count(*) FROM {questions_table}"):
        raise KvqaError(f"{root}: the {split} split has no questions")
    if unanswered_count := db.fetch_scalar(f"SELECT count(*) FROM {questions_table} WHERE len(answers) = 0"):
        cause = f"{unanswered_count:,} questions of the {split} split have no answers to score against"
        raise KvqaError(f"{root}: {cause}; import a file with answers as that split")


def _measure_accuracy_by(db: Database, scores_table: TableName, column: str) -> dict[str, Accuracy]:
    """Return the accuracy for each distinct value of `column`."""
    values = db.fetch_all(f"SELECT DISTINCT {column} FROM {scores_table} WHERE {column} IS NOT NULL ORDER BY 1")
    scores_query = f"SELECT anchor_id, score FROM {scores_table} WHERE {column} = $value"
    return {str(value): measure_accuracy(db, scores_query, value=value) for (value,) in values}


def _write_question_scores(workspace: Workspace, scores_table: TableName, path: Path) -> None:
    temp_path = workspace.temp_directory / "scores.jsonl"
    workspace.db.execute(
        f"""COPY (SELECT question_id, answer, score FROM {scores_table} LEFT JOIN predictions USING (question_id)
                  ORDER BY question_id) TO $path (FORMAT json)""",
        path=str(temp_path),
    )
    shutil.move(temp_path, path)
