"""How the questions of an image are selected: the mix, downsampling and answer leakage."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kvqa_build.storage.schemas import IMAGES
from tests.support.catalogue import crawl_records, make_film_records, make_word
from tests.support.cli import run_cli
from tests.support.invariants import assert_dataset_invariants
from tests.support.questions import generate_questions
from tests.support.results import read_anchors, read_reject_reasons, read_rows

COUNTRY_TEMPLATE = {"ask": "country", "wordings": "Where is it from?"}


def compute_kind_fractions(dataset):
    counts = Counter(row["kind"] for row in read_rows(dataset, "questions"))
    return {kind: count / counts.total() for kind, count in counts.items()}


def crawl_film_countries(dataset, countries):
    records = [{"title": make_word(number), "country": country} for number, country in enumerate(countries, 100)]
    crawl_records(dataset, "movie", records)


def count_first_answers(questions):
    return Counter(row["answers"][0] for row in questions)


def test_mix_sets_the_fraction_of_each_kind(dataset):
    crawl_records(dataset, "movie", make_film_records(400))
    dataset.questions(per_image=3)
    assert compute_kind_fractions(dataset)["yes_no"] == pytest.approx(0.2, abs=0.03)
    assert run_cli("questions", dataset.path, "--per-image=3", "--mix", "yes_no=40%, identify=0").returncode == 0
    fractions = compute_kind_fractions(dataset)
    assert fractions["yes_no"] == pytest.approx(0.4, abs=0.1)
    assert "identify" not in fractions


def test_frequent_answer_is_downsampled(dataset):
    crawl_film_countries(dataset, ["France"] * 300 + [make_word(index % 20) for index in range(100)])
    answer_counts = count_first_answers(generate_questions(dataset, COUNTRY_TEMPLATE))
    assert 0.05 < answer_counts["France"] / answer_counts.total() <= 0.07
    assert answer_counts.total() - answer_counts["France"] == 100
    assert read_reject_reasons(dataset, "questions")["the answer is too common"] == 300 - answer_counts["France"]
    assert len(generate_questions(dataset, COUNTRY_TEMPLATE, thin=False)) == 400


def test_downsampling_keeps_the_rarer_answers_of_a_template_with_few_answers(dataset):
    crawl_film_countries(dataset, ["France"] * 300 + [make_word(index % 4) for index in range(200)])
    answer_counts = count_first_answers(generate_questions(dataset, COUNTRY_TEMPLATE))
    assert answer_counts.total() - answer_counts["France"] == 200
    assert answer_counts["France"] / answer_counts.total() <= 0.25


def test_name_of_many_anchors_is_downsampled(dataset):
    titles = ["Homecoming"] * 100 + [make_word(index) for index in range(100)]
    records = [{"imdb_id": f"tt{number:07}", "title": title} for number, title in enumerate(titles, 1)]
    crawl_records(dataset, "movie", records)
    dataset.questions()
    answer_counts = count_first_answers(read_rows(dataset, "questions"))
    assert len(answer_counts) == 101
    assert answer_counts["Homecoming"] <= answer_counts.total() / 4


def test_yes_no_question_does_not_reveal_another_answer(dataset):
    crawl_records(dataset, "movie", [record | {"writer": record["director"]} for record in make_film_records(100)])
    dataset.questions(per_image=20)
    questions = read_rows(dataset, "questions")
    slot_values = {(row["anchor_id"], row["value"]) for row in questions if row["template_id"] == "is_directed_by"}
    answers = {(row["anchor_id"], answer) for row in questions for answer in row["answers"]}
    assert slot_values
    assert not slot_values & answers


def test_given_value_does_not_reveal_another_answer(dataset):
    types = ["bank", "hotel", "airline", "pharmacy"]
    crawl_records(dataset, "business", [{"name": make_word(index), "type": types[index % 4]} for index in range(200)])
    dataset.questions(thin=False, mix={"attribute": 0.2})
    questions = read_rows(dataset, "questions")
    anchors_with_given_type = {row["anchor_id"] for row in questions if row["template_id"] == "name_of_type"}
    assert "Which bank is this?" in {row["question"] for row in questions}
    assert not anchors_with_given_type & {row["anchor_id"] for row in questions if row["relation"] == "type"}


def test_images_of_one_anchor_get_different_questions(dataset):
    crawl_records(dataset, "movie", make_film_records(200))
    anchor_ids = [row["entity_id"] for row in read_anchors(dataset).values()][:150]
    images = [
        {"image_id": f"{anchor_id}#{index}", "anchor_id": anchor_id} for anchor_id in anchor_ids for index in range(2)
    ]
    schema = pa.schema(dict.fromkeys(IMAGES.columns, pa.string()))
    pq.write_table(pa.Table.from_pylist(images, schema), dataset.path / IMAGES.path)
    dataset.questions(per_image=2, thin=False)
    dataset.split()
    assert_dataset_invariants(dataset)
    questions = read_rows(dataset, "questions")
    assert {row["image_id"] for row in questions} == {image["image_id"] for image in images}
    assert len({(row["anchor_id"], row["template_id"], row["value"]) for row in questions}) > 0.9 * len(questions)
    assert read_reject_reasons(dataset, "questions")["anchor with no picture"] == 50
