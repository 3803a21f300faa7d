"""The score command: match prediction files to the dataset or to one of its releases, and score them."""

from collections.abc import Mapping
from pathlib import Path

from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError
from kvqa_build.inputs.csv_writer import validate_suffix
from kvqa_build.scoring.predictions import read_question_ids
from kvqa_build.scoring.question_set import QuestionSet
from kvqa_build.scoring.release_keys import open_matching_release
from kvqa_build.scoring.score import ScoreResult, score_predictions


def score_prediction_files(
    workspace: Workspace,
    predictions_path: Path,
    *,
    split: str,
    metric: str,
    columns: Mapping[str, str],
    other_predictions_path: Path | None,
    scores_path: Path | None,
) -> ScoreResult:
    if scores_path:
        _validate_scores_path(scores_path)
    paths = (path for path in (predictions_path, other_predictions_path) if path)
    release_questions = open_matching_release(workspace, split, (read_question_ids(path, columns) for path in paths))
    return score_predictions(
        workspace,
        predictions_path,
        release_questions or QuestionSet.from_split(split),
        output_table="question_scores",
        metric=metric,
        columns=columns,
        other_predictions_path=other_predictions_path,
        scores_path=scores_path,
    )


def _validate_scores_path(path: Path) -> None:
    validate_suffix(path, ".jsonl")
    if path.exists():
        raise InputError(path, "already exists; choose another path for --marks")
