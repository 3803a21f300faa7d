"""Load the predictions in `baselines/`, and score them in the same way as the `score` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.scoring.exact_match import match_predictions
from kvqa_build.scoring.predictions import read_predictions
from kvqa_build.web.tables import SCORED_PREDICTIONS

PREDICTIONS_DIRECTORY = "baselines"


def load_scored_predictions(workspace: Workspace) -> dict[str, float | None]:
    """Create `SCORED_PREDICTIONS`. Return the accuracy of each model, in descending order but with oracle runs last."""
    db = workspace.db
    db.create_empty_table(SCORED_PREDICTIONS, SCORED_PREDICTIONS.columns)
    for path in sorted(workspace.directory.root.glob(f"{PREDICTIONS_DIRECTORY}/*.jsonl")):
        with db.use_schema("prediction_scoring"):
            try:
                _score_predictions_file(db, path)
            except InputError as error:
                workspace.notes.append(f"Ignoring an invalid predictions file: {error}")
        db.execute("DROP SCHEMA prediction_scoring CASCADE")
    return dict(
        db.fetch_all(
            """SELECT model, avg(is_correct::INTEGER) AS accuracy FROM scored_predictions
               GROUP BY model ORDER BY contains(model, 'oracle'), accuracy DESC, model"""
        )
    )


def read_scored_predictions(db: Database, question_indices: Sequence[int]) -> dict[int, list[dict[str, Any]]]:
    """Return the predictions of all models, by question index."""
    return dict(
        db.fetch_all(
            """SELECT question_index, list({'model': model, 'answer': answer, 'is_correct': is_correct} ORDER BY model)
               FROM scored_predictions WHERE question_index IN $question_indices GROUP BY question_index""",
            question_indices=question_indices,
        )
    )


def _score_predictions_file(db: Database, path: Path) -> None:
    """Unlike the `score` command, ignore predictions for questions that are no longer in the dataset."""
    answers = {question_id: answer for _, question_id, answer in read_predictions(path, {})}
    db.load_records("model_answers", answers.items(), question_id="VARCHAR", answer="VARCHAR")
    db.create_table_as(
        "answered_questions",
        "SELECT DISTINCT ON (question_id) * FROM questions SEMI JOIN model_answers USING (question_id)",
    )
    match_predictions(
        db, questions_table="answered_questions", predictions_table="model_answers", output_table="answer_matches"
    )
    db.execute(
        """INSERT INTO scored_predictions
           SELECT $model, question_index, answer, if(len(answers) > 0, is_correct, NULL)
           FROM displayed_questions JOIN answer_matches USING (question_id) JOIN model_answers USING (question_id)
           ORDER BY question_index""",
        model=path.stem,
    )
