"""Build predictions files, and read the scores of their questions."""

import json

from tests.support.results import read_rows


def make_correct_predictions(dataset, split="test"):
    return [{"question_id": row["question_id"], "answer": row["answers"][-1]} for row in read_rows(dataset, split)]


def write_predictions(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def score_each_question(dataset, predictions_path, scores_path, **options):
    """Return the result of `Dataset.score`, and the score that it writes to `scores_path` for each question id."""
    result = dataset.score(predictions_path, marks=scores_path, **options)
    records = map(json.loads, scores_path.read_text().splitlines())
    return result, {record["question_id"]: record["score"] for record in records}
