"""Properties of the complete questions stage."""

import hashlib
import random
from collections import Counter

import pytest

from tests.support.catalogue import crawl_records, make_film_records, make_word
from tests.support.invariants import assert_dataset_invariants
from tests.support.results import read_reject_reasons, read_rows


@pytest.mark.parametrize("seed", range(5))
def test_random_dataset_satisfies_invariants(dataset, seed):
    rng = random.Random(seed)
    per_image = rng.choice([1, 2, 5, 20])
    records = [
        {column: cell for column, cell in record.items() if column == "title" or rng.random() < 0.8}
        for record in make_film_records(rng.randint(100, 300), seed)
    ]
    crawl_records(dataset, "movie", records)
    dataset.questions(per_image=per_image, seed=seed)
    dataset.split(ratios=rng.choice([(80, 10, 10), (40, 30, 30)]), seed=seed)
    assert_dataset_invariants(dataset)
    questions = read_rows(dataset, "questions")
    assert max(Counter(row["anchor_id"] for row in questions).values()) <= per_image
    assert max(Counter((row["anchor_id"], row["relation"], row["kind"] == "count") for row in questions).values()) == 1


def test_seed_changes_selection_but_not_meaning_of_question_ids(films):
    def read_questions_by_id():
        return {
            row["question_id"]: (row["anchor_id"], row["value"], row["answers"])
            for row in read_rows(films, "questions")
        }

    before = read_questions_by_id()
    films.questions(seed=1)
    after = read_questions_by_id()
    common_ids = before.keys() & after.keys()
    assert before != after
    assert len(common_ids) > 200
    assert all(before[question_id] == after[question_id] for question_id in common_ids)


def test_question_id_is_an_md5_hash_independent_of_library_versions(films):
    row = next(row for row in read_rows(films, "questions") if row["template_id"] == "director")
    assert row["question_id"] == "q" + hashlib.md5(f"{row['anchor_id']}||director|".encode()).hexdigest()[:16]


def test_every_candidate_question_is_generated_or_rejected(films):
    open_programs = ["title", "director", "director count", "year", "genre", "country"]
    paired_programs = ["is director", "is year", "is genre", "before year", "after year", "before another film"]
    expected_count = 120 * (len(open_programs) + len(paired_programs))
    assert len(read_rows(films, "questions")) + read_reject_reasons(films, "questions").total() == expected_count


def test_notes_give_the_reason_for_each_unused_template(dataset):
    records = [{"title": make_word(index), "country": "France", "genre": "drama"} for index in range(50)]
    crawl_records(dataset, "movie", records)
    notes = "\n".join(dataset.questions().stages[-1].notes)
    assert "because the answer is so frequent that it could be guessed (see --no-thin): genre, country" in notes
    assert "because the list of values may be incomplete, so the answer No could be wrong: is_of_genre" in notes
    assert "because the KB has no matching facts: director," in notes
    assert "because their `value` is not in the KB: is_animated," in notes


def test_paper_recipe_fails_audit_and_does_not_update_split_history(dataset):
    records = [record | {"series": f"s{index // 4}"} for index, record in enumerate(make_film_records(400))]
    crawl_records(dataset, "movie", records)
    dataset.split()
    expected_tables = read_rows(dataset, "splits"), read_rows(dataset, "questions")
    dataset.questions(recipe="paper")
    failed_checks = {name for name, check in dataset.audit().checks.items() if check.passed is False}
    assert failed_checks >= {"answers", "balance", "blind_open", "leakage"}
    dataset.questions()
    assert (read_rows(dataset, "splits"), read_rows(dataset, "questions")) == expected_tables
