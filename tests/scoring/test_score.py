"""Reading and validating a predictions file, and the totals that `score` reports."""

import json

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records, make_word
from tests.support.cli import run_cli
from tests.support.files import write_csv
from tests.support.predictions import make_correct_predictions, write_predictions
from tests.support.questions import generate_all_questions


def test_every_file_format_gives_the_same_score(films, tmp_path):
    records = make_correct_predictions(films)
    (tmp_path / "predictions.json").write_text(json.dumps(records))
    for path in (
        tmp_path / "predictions.json",
        write_predictions(tmp_path / "predictions.jsonl", records),
        write_csv(tmp_path / "predictions.csv", records),
    ):
        result = json.loads(run_cli("score", films.path, path, "--json").stdout)
        assert (result["accuracy"], result["count"], result["interval"][1]) == (1, len(records), 1)


def test_missing_predictions_score_zero_and_other_splits_are_ignored(films, tmp_path):
    test_records, train_records = make_correct_predictions(films), make_correct_predictions(films, "train")
    result = films.score(write_predictions(tmp_path / "predictions.jsonl", test_records[10:] + train_records))
    assert result.accuracy == 1 - 10 / len(test_records)
    assert (result.missing, result.other_splits) == (10, len(train_records))


def test_invalid_predictions_are_rejected(films, tmp_path):
    valid_record = make_correct_predictions(films)[0]
    for records, expected_message in (
        ([valid_record, {"question_id": "q1", "answer": "x"}], "line 2: 'q1' is not a question"),
        ([valid_record, valid_record], "line 2: .* has more than one prediction"),
        (make_correct_predictions(films, "train"), "no prediction for the test split"),
        ([{"id": "q1", "answer": "x"}], "a record with a `question_id`"),
    ):
        with pytest.raises(KvqaError, match=rf"predictions\.jsonl.*{expected_message}"):
            films.score(write_predictions(tmp_path / "predictions.jsonl", records))


def test_interval_uses_the_anchor_count_when_errors_are_fully_correlated(dataset, tmp_path):
    films = [{"title": make_word(index), "year": 1990, "genre": "drama"} for index in range(100)]
    crawl_records(dataset, "movie", films)
    generate_all_questions(dataset, "release_date", "genre")
    dataset.split(ratios=(0, 0, 100))
    result = dataset.score(write_predictions(tmp_path / "predictions.jsonl", make_correct_predictions(dataset)[:100]))
    # This is the Wilson interval for 50 of 100 anchors, and not for 100 of 200 questions.
    assert result.interval == pytest.approx((0.4038, 0.5962), abs=1e-4)
