"""Selecting Wikidata items and their neighbours. A dump and a SPARQL endpoint must produce the same KB."""

import pytest

from kvqa_build import Dataset
from tests.support.files import write_lines
from tests.support.results import read_anchors, read_fact_values, read_kb_tables, read_reject_reasons, read_rows
from tests.support.wikidata import (
    BOOK,
    BUSINESS,
    FILM,
    SAMPLE_ITEMS,
    crawl_items,
    make_item,
    make_statement,
    make_string,
)


def test_crawl_includes_entities_within_two_hops_of_anchors(dataset, make_wikidata_source):
    dataset.crawl("movie", make_wikidata_source(SAMPLE_ITEMS))
    assert [(row["label"], row["type"], row["is_anchor"]) for row in read_rows(dataset, "entities")] == [
        ("Night Train", "film", True),
        ("Inès Marlow", "person", False),
        ("Veloria", "country", False),
    ]
    assert read_anchors(dataset)["Night Train"]["external_ids"] == ["imdb:tt0000001", "wikidata:Q1"]
    facts = read_rows(dataset, "facts")
    assert {(fact["relation"], fact["value"], fact["precision"], fact["source"]) for fact in facts} == {
        ("director", "Inès Marlow", None, "wikidata"),
        ("release_date", "1990-11-05", "day", "wikidata"),
        ("citizenship", "Veloria", None, "wikidata"),
        ("birth_date", "1950", "year", "wikidata"),
    }


def test_class_statement_selects_item_unless_deprecated(dataset, make_wikidata_source):
    items = [
        make_item("Q1", "Outranked", P31=[make_statement(FILM), make_statement("Q9", "preferred")]),
        make_item("Q2", "Deprecated", P31=make_statement(FILM, "deprecated")),
    ]
    dataset.crawl("movie", make_wikidata_source(items))
    assert list(read_anchors(dataset)) == ["Outranked"]


def test_item_of_excluded_class_is_not_an_anchor(dataset, make_wikidata_source):
    items = [
        make_item("Q1", "Acme", P31=BUSINESS),
        make_item("Q2", "Springfield", P31="Q9"),
        make_item("Q9", "city", P279=[BUSINESS, "Q56061"]),
    ]
    dataset.crawl("business", make_wikidata_source(items))
    assert list(read_anchors(dataset)) == ["Acme"]
    assert read_reject_reasons(dataset, "crawl") == {
        "item of an excepted class": 1,
        "value too general to be an answer": 1,
    }


@pytest.mark.parametrize(
    ("language", "expected_labels"),
    [
        ("en", ["Everywhere", "Near"]),
        ("de", ["Everywhere", "Nah"]),
        ("de-at, fr,en,ar", ["Everywhere", "Near", "Loin"]),
    ],
)
def test_label_falls_back_to_mul_but_not_to_id(dataset, make_wikidata_source, language, expected_labels):
    item_labels = [{"ar": "في", "mul": "Everywhere"}, {"en": "Near", "de": "Nah"}, {"fr": "Loin"}, {"mul": "Q4"}]
    films = [make_item(f"Q{number}", labels, P31=FILM) for number, labels in enumerate(item_labels, 1)]
    dataset.crawl("movie", make_wikidata_source(films), language=language)
    assert list(read_anchors(dataset)) == expected_labels
    assert read_reject_reasons(dataset, "crawl") == {"anchor has no name": len(films) - len(expected_labels)}


def test_listed_anchors_need_no_class_and_missing_ids_are_rejected(dataset, make_wikidata_source, tmp_path):
    anchors_path = write_lines(tmp_path / "ids.txt", "# mine", "q4", "", "https://www.wikidata.org/wiki/Q3", "Q999")
    dataset.crawl("movie", make_wikidata_source(SAMPLE_ITEMS), anchors=anchors_path)
    assert set(read_anchors(dataset)) == {"Too Far", "Veloria"}
    assert [row["where"] for row in read_rows(dataset, "rejects/crawl")] == ["Q999"]


def test_edition_is_merged_into_its_work(dataset, make_wikidata_source, tmp_path):
    items = [
        make_item("Q1", "Tides", P31=BOOK, P50="Q9"),
        make_item("Q2", "Tides (paperback)", P629="Q3", P212=make_string("978-0-563-52207-2"), P123="Q8", P50="Q8"),
        make_item("Q3", "Marées", P629="Q1", P957=make_string("0-8044-2957-X")),
        make_item("Q8", "Gull Books"),
        make_item("Q9", "Al Roth"),
    ]
    anchors_path = write_lines(tmp_path / "isbns.txt", "0563522070", "9780804429573")
    dataset.crawl("book", make_wikidata_source(items), anchors=anchors_path)
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"]}
    assert read_fact_values(dataset, "publisher") == {"Tides": ["Gull Books"]}
    expected_ids = ["isbn:9780563522072", "isbn:9780804429573", "wikidata:Q1", "wikidata:Q2", "wikidata:Q3"]
    assert read_anchors(dataset)["Tides"]["external_ids"] == expected_ids


def test_limited_crawl_is_deterministic_and_reports_coverage(dataset, make_wikidata_source, tmp_path):
    films = [
        make_item(f"Q{number}", f"Film {number}", P31=FILM, P57="Q999", P86=["Q999"] if number % 2 else [])
        for number in range(1, 100)
    ]
    items = [*films, make_item("Q999", "Al Roth")]
    coverage = dataset.crawl("movie", make_wikidata_source(items), limit=4).stages[0].coverage
    dump_dataset = Dataset(tmp_path / "from_dump")
    crawl_items(dump_dataset, "movie", items, limit=4)
    assert read_kb_tables(dataset) == read_kb_tables(dump_dataset)

    film_numbers = [int(label.removeprefix("Film ")) for label in read_anchors(dataset)]
    composer_count = sum(number % 2 for number in film_numbers)
    assert len(film_numbers) == 4
    assert (coverage["director"], coverage["composer"], coverage["cast"]) == (1, composer_count / 4, 0)


def test_redirected_item_and_its_target_are_one_anchor(dataset, load_sparql_source, tmp_path):
    items = [make_item("Q1", "Dusk", P57=["Q7", "Q8"]), make_item("Q8", "Al Roth")]
    anchors_path = write_lines(tmp_path / "ids.txt", "Q1", "Q2")
    source = load_sparql_source(items, redirects={"Q2": "Q1", "Q7": "Q6", "Q6": "Q8"})
    dataset.crawl("movie", source, anchors=anchors_path)
    assert [row["external_ids"] for row in read_anchors(dataset).values()] == [["wikidata:Q1", "wikidata:Q2"]]
    assert read_fact_values(dataset, "director") == {"Dusk": ["Al Roth"]}
    assert not read_reject_reasons(dataset, "crawl")

    dump_dataset = Dataset(tmp_path / "from_dump")  # A dump contains no redirects.
    crawl_items(dump_dataset, "movie", items, anchors=anchors_path)
    rejects = {(row["reason"], row["where"]) for row in read_rows(dump_dataset, "rejects/crawl")}
    assert ("listed anchor not found in the source", "Q2") in rejects


def test_anchor_keeps_its_id_when_its_item_becomes_redirect(dataset, load_sparql_source):
    dataset.crawl("movie", load_sparql_source([make_item("Q2", "Dusk", P31=FILM)]))
    load_sparql_source([make_item("Q1", "Dusk", P31=FILM)], redirects={"Q2": "Q1"})
    dataset.build(refresh=True)
    (film,) = read_anchors(dataset).values()
    assert film["entity_id"] == "wikidata:Q2"
    assert film["external_ids"] == ["wikidata:Q1", "wikidata:Q2"]
