"""Which predictions the exact-match metric accepts."""

import json

import pytest

from tests.support.predictions import make_correct_predictions, score_each_question, write_predictions
from tests.support.questions import generate_all_questions
from tests.support.results import read_rows
from tests.support.wikidata import FILM, crawl_items, make_item, make_quantity, make_time


@pytest.mark.parametrize(
    ("relation", "correct_answers", "incorrect_answers"),
    [
        (
            "director",
            ["Zoë O'Hara", " zoe ohara. ", "Bo Lind", "ZHara", ["Bo Lind", "Z. Hara"]],
            ["Zoë", "", None, ["Bo Lind", "Cy"]],
        ),
        ("country", ["USA", "the United States"], ["United Kingdom", "Puerto Rico"]),
        (
            "release_date",
            ["1930", 1930, 1930.0, [1930], "1930\n", "1930-11-05", "5th November 1930", "Nov. 5, 1930", "May 1930"],
            ["1931", "193", "-1930", "1931-01-01", "1930-1935", "1930s", "1929 or 1930"],
        ),
        ("runtime", ["90", 90, [90], "\t90\r\n", "90 minutes", "90 min."], ["9.0", "90 hours", "900"]),
        ("genre", ["drama film", "a drama"], ["film", "melodrama"]),
    ],
)
def test_only_equivalent_forms_of_an_answer_match(dataset, tmp_path, relation, correct_answers, incorrect_answers):
    claims = {
        "P57": ["Q2", "Q3"],
        "P577": make_time("+1930-00-00", 9),
        "P2047": make_quantity("+90", "Q7727"),
        "P136": "Q4",
        "P495": "Q5",
    }
    items = [
        make_item("Q1", "Dusk", P31=FILM, **claims),
        make_item("Q5", "United States of America"),
        make_item("Q2", "Zoë O'Hara", aliases=["Z. Hara"]),
        make_item("Q3", "Bo Lind"),
        make_item("Q4", "drama film"),
    ]
    crawl_items(dataset, "movie", items)
    generate_all_questions(dataset, relation)
    dataset.split()
    (question,) = read_rows(dataset, "train")
    for answer in correct_answers + incorrect_answers:
        record = {"question_id": question["question_id"], "answer": answer}
        path = write_predictions(tmp_path / "predictions.jsonl", [record])
        assert dataset.score(path, split="train").accuracy == (answer in correct_answers), answer


def test_true_and_false_match_yes_and_no(films, tmp_path):
    records = [record | {"answer": record["answer"] != "no"} for record in make_correct_predictions(films)]
    by_kind = films.score(write_predictions(tmp_path / "predictions.jsonl", records)).by_kind
    assert (by_kind["yes_no"].accuracy, by_kind["attribute"].accuracy) == (1, 0)


def test_imported_dates_are_compared_at_their_precision(dataset, tmp_path):
    questions, answers, predictions, expected_scores = zip(
        ("When was this founded?", "1948-01-01", "1948", 1),
        ("When was this founded?", "1948-03-05", "1948", 0),
        ("When was this founded?", "1948-03-05", "March 5, 1948", 1),
        ("Which year this was founded?", "1948-03-05", "1948", 1),
        ("Which year this was founded?", "1948-03-05", "1949-03-05", 0),
        strict=True,
    )
    question_records = {
        index: {"img_id": f"Q{index}_1", "question": question, "answer": answers[index]}
        for index, question in enumerate(questions)
    }
    (tmp_path / "test.json").write_text(json.dumps(question_records))
    dataset.import_("textkvqa", {"test": tmp_path / "test.json"})
    prediction_records = [{"question_id": index, "answer": prediction} for index, prediction in enumerate(predictions)]
    path = write_predictions(tmp_path / "predictions.jsonl", prediction_records)
    _, scores = score_each_question(dataset, path, tmp_path / "scores.jsonl")
    assert tuple(scores.values()) == expected_scores


def test_number_words_match_counts_and_categories_sum_to_the_total(films, tmp_path):
    number_words = {"1": "One.", "2": "two"}
    records = [
        record | {"answer": number_words.get(record["answer"], "")}
        for record in make_correct_predictions(films, "train")
    ]
    result = films.score(write_predictions(tmp_path / "predictions.jsonl", records), split="train")
    assert result.by_kind["count"].accuracy == 1
    assert result.by_hops["0"].count == result.by_kind["identify"].count
    for categories in (result.by_kind, result.by_hops, result.by_answer_type):
        correct_count = sum(category.accuracy * category.count for category in categories.values())
        assert correct_count == pytest.approx(result.by_kind["count"].count)
