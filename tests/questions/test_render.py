"""How slot values are written in question texts."""

import pytest

from kvqa_build.engine.database import Database
from kvqa_build.knowledge.english import load_english_rules
from tests.support.catalogue import crawl_records, make_word
from tests.support.invariants import assert_dataset_invariants
from tests.support.questions import generate_questions
from tests.support.results import read_rows


@pytest.fixture
def english_database(tmp_path):
    db = Database(tmp_path, threads=1)
    load_english_rules(db)
    return db


def make_records(count, column, values):
    """Return `count` records with distinct titles, whose `column` cycles through `values`."""
    return [{"title": make_word(index), column: values[index % len(values)]} for index in range(count)]


def test_slot_value_gets_article_and_case_and_repeats_no_word(dataset):
    crawl_records(dataset, "movie", make_records(300, "director", ["Irish Pub", "Shoe Shop", "European Bank"]))
    wordings = ["Is this {value:a-lower} shop?", 'Is it "{value}", for $10?']
    texts = {row["question"] for row in generate_questions(dataset, {"verify": "director", "wordings": wordings})}
    assert {"Is this an Irish pub shop?", "Is this a shoe shop?", "Is this a European bank shop?"} < texts
    assert dataset.audit().checks["wording"].passed


def test_name_ending_in_an_is_not_reported_as_a_wrong_article(dataset):
    crawl_records(dataset, "movie", make_records(99, "director", ["Ali Do\u011fan", "Ian Okri"]))
    assert generate_questions(dataset, {"verify": "director", "wordings": "Is {value} credited?"})
    assert dataset.audit().checks["wording"].passed


def test_country_gets_its_demonym_and_definite_article(dataset):
    crawl_records(dataset, "business", make_records(900, "country", ["Netherlands", "Italy", "Atlantis"]))
    dataset.questions()
    texts = {row["question"] for row in read_rows(dataset, "questions")}
    assert {
        "Is this a Dutch brand?",
        "Is this an Italian brand?",
        "Does this brand come from the Netherlands?",
    } < texts
    assert {text for text in texts if "Atlantis" in text} == {
        "Does this brand come from Atlantis?",
        "Is Atlantis the home country of this business?",
    }


def test_sql_and_template_syntax_in_values_is_not_interpreted(dataset):
    names = ["O'Hara') OR (1=1) --", "{value} \\1 $seed", "<b>=1+1</b>"]
    crawl_records(dataset, "book", make_records(200, "author", names))
    dataset.split()
    assert_dataset_invariants(dataset)
    questions_with_slot = [row for row in read_rows(dataset, "questions") if row["value"]]
    assert {row["value"] for row in questions_with_slot} == set(names)
    assert all(row["value"] in row["question"] for row in questions_with_slot)


def test_country_keys_are_unique(english_database):
    assert english_database.fetch_all("SELECT key FROM countries GROUP BY key HAVING count(*) > 1") == []


def test_indefinite_article_follows_pronunciation(english_database):
    expected_phrases = ["an action", "a European", "a Ukrainian", "a Uruguayan", "an urban", "an hour", "a horror"]
    expected_phrases += ["an LGBT-related", "a US", "an Émigré", "an 1890s", "a 1980s", "a one-man"]
    for expected in expected_phrases:
        assert english_database.fetch_scalar("SELECT add_article($text)", text=expected.partition(" ")[2]) == expected
