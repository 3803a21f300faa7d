"""Merging the values that several sources have for one entity, and detecting conflicts between them."""

import pytest

from tests.support.catalogue import make_film_records
from tests.support.invariants import assert_dataset_invariants
from tests.support.merge import DUSK_ITEMS, make_film_with_imdb_id
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_answers, read_fact_values, read_reject_reasons, read_rows
from tests.support.wikidata import BUSINESS, make_item, make_quantity, make_statement, make_time


def test_equivalent_values_become_one_fact_with_all_sources(dataset, imdb_source, write_sources):
    dataset.crawl("movie", [imdb_source, *write_sources(DUSK_ITEMS)])
    assert [(label, anchor["external_ids"]) for label, anchor in read_anchors(dataset).items()] == [
        ("Dusk", ["imdb:tt0000001", "wikidata:Q1"])
    ]
    assert {row["value"]: row["sources"] for row in read_rows(dataset, "facts") if row["relation"] == "genre"} == {
        "Drama": ["imdb", "wikidata"],
        "Sci-Fi": ["imdb", "wikidata"],
        "road movie": ["wikidata"],
    }
    assert read_fact_values(dataset, "citizenship") == {"Andrey Volkovskiy": ["Veloria"]}
    generate_all_questions(dataset, "director", "release_date")
    assert read_answers(dataset, "director") == {"Dusk": ["Andrey Volkovskiy", "The Duke"]}
    assert read_answers(dataset, "release_date") == {"Dusk": ["1990"]}


def test_first_source_determines_spelling(dataset, imdb_source, write_sources):
    dataset.crawl("movie", [*write_sources(DUSK_ITEMS), imdb_source])
    assert read_fact_values(dataset, "director") == {"Dusk (film)": ["Andrei Volkovsky", "Bo Lind"]}
    assert read_fact_values(dataset, "genre") == {"Dusk (film)": ["drama film", "road movie", "science fiction film"]}
    assert "Dusk" in read_anchors(dataset)["Dusk (film)"]["aliases"]


def test_genre_with_two_wikidata_items_is_one_value(dataset, imdb_source, write_sources):
    films = [
        make_film_with_imdb_id(f"Q{number}", "Dusk", f"tt000000{number}", P136=genre_id)
        for number, genre_id in enumerate(["Q5", "Q4", "Q4"], 1)
    ]
    genres = [make_item("Q4", "drama film"), make_item("Q5", "drama")]
    dataset.crawl("movie", [imdb_source, *write_sources(films + genres)])
    film_facts = [fact for fact in read_rows(dataset, "facts") if fact["subject_id"] == "imdb:tt0000001"]
    assert sorted(fact["value"] for fact in film_facts if fact["relation"] == "genre") == ["Drama", "Sci-Fi"]


@pytest.mark.parametrize(
    ("relation", "column", "compatible_pairs", "conflicting_pairs"),
    [
        (
            "director",
            "director",
            [
                ("Inès Marlow", "Ines MARLOW"),
                ("J.J. Roth", "J. J. Roth"),
                ("Roth Alan", "Alan Roth"),
                ("Al B. Roth", "Al Roth"),
                ("Al Roth|Bo Lind", "Bo Lind|Al Roth"),
                ("Al Devgan", "Al Devgn"),
                ("Bo Lind", "Bo Lind Marlow"),
            ],
            [
                ("Al Roth", "Bo Lind"),
                ("Joel Roth", "Ethan Roth"),
                ("Al Roth", "Al Roth|Bo Lind"),
                ("Al Roth Jr.", "Al Roth Sr."),
                ("Al B. Roth", "Al C. Roth"),
                ("Paul Roth", "Paula Roth"),
                ("Al Roth", "Al Roth Jr."),
            ],
        ),
        ("release_date", "year", [("1990", "1990-11-05"), ("1990", "")], [("1990", "1991")]),
        ("runtime", "runtime", [("90", "90 min")], [("90", "104")]),
        ("country", "country", [("USA", "United States"), ("France", "France|Italy")], [("France", "Italy")]),
        ("cast", "cast", [("Al Roth", "Bo Lind")], []),
    ],
)
def test_conflict_is_rejected_and_has_no_question(
    dataset, write_sources, relation, column, compatible_pairs, conflicting_pairs
):
    left_records, right_records = [], []
    for number, (left_value, right_value) in enumerate(compatible_pairs + conflicting_pairs, 1):
        film = {"imdb_id": number, "title": f"Film {number}"}
        left_records.append(film | {column: left_value})
        right_records.append(film | {column: right_value})
    dataset.crawl("movie", write_sources(left_records, right_records))
    assert read_reject_reasons(dataset, "crawl")["no question: the sources disagree"] == len(conflicting_pairs)
    generate_all_questions(dataset, relation)
    assert set(read_answers(dataset, relation)) == {f"Film {index + 1}" for index in range(len(compatible_pairs))}


def test_conflict_detail_lists_value_of_each_source(dataset, write_sources):
    items = [make_film_with_imdb_id("Q1", "Dusk", "tt0000001", P2047=make_quantity("+2", "Q25235"))]
    dataset.crawl("movie", write_sources(items, [{"imdb_id": 1, "runtime": 90}]))
    details = [row["detail"] for row in read_rows(dataset, "rejects/crawl")]
    assert details == ["runtime: catalogue has 90; wikidata has 120"]
    assert read_fact_values(dataset, "runtime") == {"Dusk": ["120", "90"]}


def test_value_with_end_date_in_one_source_is_not_current(dataset, write_sources):
    former_ceo = make_statement("Q2", end=make_time("+2001-00-00", 9))
    items = [make_item("Q1", "Acme", P31=BUSINESS, P169=former_ceo), make_item("Q2", "Al Roth")]
    dataset.crawl("business", write_sources(items, [{"wikidata_id": "Q1", "ceo": "Al Roth"}]))
    generate_all_questions(dataset, "ceo")
    assert not read_answers(dataset, "ceo")


def test_negative_answer_contradicts_no_source(dataset, write_sources):
    films = make_film_records(200)
    extra_director = films[0]["director"]
    conflicting_films = [
        {"imdb_id": film["imdb_id"], "director": f"{film['director']}|{extra_director}"} for film in films[::2]
    ]
    dataset.crawl("movie", write_sources(films, conflicting_films))
    dataset.split()
    assert_dataset_invariants(dataset)
