"""Soft accuracy and ANLS."""

import csv
import gzip
import json
from statistics import fmean

import pytest
from anls import anls_score

from kvqa_build import Dataset, KvqaError
from kvqa_build.scoring.metrics import compute_anls
from kvqa_build.scoring.soft_accuracy import compute_textvqa_accuracy, normalize_textvqa_answer
from tests.support.predictions import make_correct_predictions, score_each_question, write_predictions
from tests.support.results import read_rows


@pytest.fixture(scope="module")
def textvqa(real_data_directory, tmp_path_factory):
    dataset = Dataset(tmp_path_factory.mktemp("textvqa"))
    dataset.import_("textvqa", {"test": real_data_directory / "textvqa/TextVQA_0.5.1_val.json.gz"})
    return dataset


@pytest.mark.parametrize(("model", "expected_accuracy"), [("tap", 0.4994), ("m4c", 0.3898)])
def test_published_predictions_get_their_published_scores(
    textvqa, real_data_directory, tmp_path, model, expected_accuracy
):
    data_directory = real_data_directory / "textvqa"
    [predictions_path] = (path for path in data_directory.glob("predictions-*") if model in path.name.lower())
    result, soft_scores = score_each_question(textvqa, predictions_path, tmp_path / "soft.jsonl", metric="soft")
    expected_rows = csv.DictReader((data_directory / "expected-accuracy.csv").read_text().splitlines())
    assert soft_scores == pytest.approx({row["question_id"]: float(row[f"accu_{model}"]) for row in expected_rows})
    assert round(result.accuracy, 4) == expected_accuracy

    _, anls_scores = score_each_question(textvqa, predictions_path, tmp_path / "anls.jsonl", metric="anls")
    answers = {row["question_id"]: row["answers"] for row in read_rows(textvqa, "test")}
    records = json.loads(gzip.decompress(predictions_path.read_bytes()))
    predictions = {str(record["question_id"]): record["answer"] for record in records}
    # The `anls` package differs from ST-VQA's code for a similarity that equals the threshold.
    comparable_scores = {question_id: score for question_id, score in anls_scores.items() if score != 0.5}
    assert comparable_scores == pytest.approx(
        {question_id: anls_score(predictions[question_id], answers[question_id]) for question_id in comparable_scores}
    )
    assert len(comparable_scores) > 0.9 * len(anls_scores)


def test_soft_accuracy_averages_over_leaving_out_each_annotator():
    scores = [compute_textvqa_accuracy("X", ["x"] * count + ["b"] * (10 - count)) for count in range(6)]
    assert scores == pytest.approx([0, 0.3, 0.6, 0.9, 1, 1])


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The Two Towers?", "2 towers"),
        ("1,000.50 U.S.", "1000.50 us"),
        ("Bob's", "bob 's"),
        ("coca-cola", "coca cola"),
        ("coca-cola - light", "cocacola light"),
        ("dont stop, cant", "don't stop can't"),
        ("café: a & b", "café: & b"),
    ],
)
def test_answers_are_normalized_as_in_textvqa(answer, expected):
    assert normalize_textvqa_answer(answer) == expected


@pytest.mark.parametrize(
    ("prediction", "answers", "expected"),
    [("ab", ["ax"], 0.5), ("abc", ["axy"], 0), ("", [""], 1), (" A  b", ["x", "a b"], 1)],
)
def test_anls_handles_the_threshold_empty_text_and_whitespace(prediction, answers, expected):
    assert compute_anls(prediction, answers) == expected


def test_anls_scores_a_near_year_as_zero_and_soft_accuracy_requires_ten_answers(films, tmp_path):
    records = [record | {"answer": record["answer"][:-1] + "x"} for record in make_correct_predictions(films)]
    path = write_predictions(tmp_path / "predictions.jsonl", records)
    by_answer_type = films.score(path, metric="anls").by_answer_type
    assert (by_answer_type["year"].accuracy, by_answer_type["yes_no"].accuracy) == (0, 0)
    titles = [row["answers"][0] for row in read_rows(films, "test") if row["kind"] == "identify"]
    assert by_answer_type["film"].accuracy == pytest.approx(fmean(1 - 1 / len(title) for title in titles))
    with pytest.raises(KvqaError, match="--metric soft requires 10 answers per question"):
        films.score(path, metric="soft")
