"""Which questions are rejected as ambiguous, unsafe or answerable without the KB."""

from tests.support.catalogue import crawl_records
from tests.support.questions import generate_all_questions, generate_questions
from tests.support.results import read_answers, read_reject_reasons, read_rows
from tests.support.wikidata import FILM, crawl_items, make_item, make_statement, make_time


def make_year(year):
    return make_time(f"+{year}-00-00", 9)


def make_film_items(directors_by_title):
    return [
        make_item(f"Q{number}", title, P31=FILM, P57=directors)
        for number, (title, directors) in enumerate(directors_by_title.items(), 10)
    ]


def test_path_requires_one_intermediate_entity_and_no_gap(dataset):
    people = [
        make_item("Q1", "Ines Marlow", P569=make_year(1950)),
        make_item("Q2", "Tom Okri", P569=make_year(1960)),
        make_item("Q3", "Una Vale", P569=[make_year(1970), make_year(1980)]),
    ]
    directors_by_title = {
        "One": "Q1",
        "Two": ["Q1", "Q2"],
        "Unknown": ["Q1", "somevalue"],
        "Ambiguous": "Q3",
        "Replaced": ["Q2", make_statement("Q1", end="somevalue")],
    }
    crawl_items(dataset, "movie", people + make_film_items(directors_by_title))
    template = {"ask": ["director", "birth_date"], "wordings": "When was its director born?"}
    questions = generate_questions(dataset, template)
    assert {row["label"]: row["answers"] for row in questions} == {"One": ["1950"], "Replaced": ["1960"]}
    assert {(row["kind"], row["relation"], len(row["fact_ids"])) for row in questions} == {
        ("multi_hop", "director/birth_date", 2)
    }


def test_count_requires_a_complete_list(dataset):
    people = [make_item("Q1", "Ines Marlow"), make_item("Q2", "Tom Okri")]
    directors_by_title = {"Solo": "Q1", "Duo": ["Q1", "Q2"], "Unknown": ["Q1", "somevalue"], "Nameless": ["Q1", "Q404"]}
    crawl_items(dataset, "movie", people + make_film_items(directors_by_title))
    questions = generate_questions(dataset, {"count": "director", "wordings": "How many directed it?"})
    assert {row["label"]: row["answers"] for row in questions} == {"Solo": ["1"], "Duo": ["2"]}


def test_question_is_rejected_if_anchor_name_reveals_answer(dataset):
    names = ["Bank of Ireland", "Irish Life", "Ford", "Tayto", "Irelander", "Ireland's Own"]
    crawl_records(
        dataset, "business", [{"name": name, "country": "Ireland", "founder": "Henry Ford"} for name in names]
    )
    generate_all_questions(dataset, "country", "founder")
    assert set(read_answers(dataset, "country")) == {"Ford", "Tayto"}
    assert set(read_answers(dataset, "founder")) == set(names) - {"Ford"}


def test_question_is_rejected_if_word_of_anchor_name_starts_with_answer_stem(dataset):
    products = {"Oxfam Bookshop": "books", "SHOE PLAZA": "shoes", "Carter": "cars", "Facebook": "books"}
    crawl_records(dataset, "business", [{"name": name, "product": product} for name, product in products.items()])
    generate_all_questions(dataset, "product")
    assert set(read_answers(dataset, "product")) == {"Carter", "Facebook"}


def test_namesakes_keep_only_questions_with_the_same_answer(dataset):
    remakes = [{"title": title, "year": year, "genre": "horror"} for title, year in (("Fog", 1980), ("FOG!", 2005))]
    crawl_records(dataset, "movie", remakes)
    generate_all_questions(dataset, "release_date", "genre")
    assert [row["answers"] for row in read_rows(dataset, "questions")] == [["horror"], ["horror"]]
    assert read_reject_reasons(dataset, "questions") == {"a namesake has another answer": 2}


def test_question_is_rejected_if_wording_contains_anchor_name(dataset):
    crawl_records(dataset, "movie", [{"title": title, "genre": "horror"} for title in ("What Is", "Dusk")])
    generate_all_questions(dataset, "genre")
    assert list(read_answers(dataset, "genre")) == ["Dusk"]
