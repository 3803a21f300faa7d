"""Converting the rows of a catalogue to entities."""

import pytest

from tests.support.catalogue import crawl_records
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_fact_values, read_reject_reasons, read_rows


@pytest.mark.parametrize(("author", "expected_titles"), [("", {"Tides"}), ("Bo Lind", {"Tides", "Total"})])
def test_final_totals_row_is_not_an_anchor(dataset, author, expected_titles):
    crawl_records(dataset, "book", [{"title": "Tides", "pages": 9}, {"title": "Total", "pages": 9, "author": author}])
    assert set(read_anchors(dataset)) == expected_titles


def test_year_in_title_is_default_release_date(dataset):
    crawl_records(
        dataset, "movie", [{"title": "Dusk (1995)"}, {"title": "Dawn (1995)", "year": 1996}, {"title": "2001"}]
    )
    assert read_fact_values(dataset, "release_date") == {"Dusk": ["1995"], "Dawn": ["1996"]}


def test_rounded_isbn_does_not_merge_rows(dataset):
    crawl_records(dataset, "book", [{"isbn": "9.78147E+12", "title": title} for title in ("Tides", "Embers")])
    assert [row["external_ids"] for row in read_anchors(dataset).values()] == [[], []]
    assert read_reject_reasons(dataset, "crawl") == {"id destroyed by a spreadsheet's rounding (the row is kept)": 2}


def test_rows_with_same_id_are_one_anchor(dataset):
    book = {"asin": "B000000001", "title": "Tides", "author": "Al Roth", "category": "Law", "year": "1990"}
    duplicate = book | {"title": "Tides: A Novel", "category": "Art", "year": "1995"}
    conflicting_books = [{"asin": "B000000002", "title": title} for title in ("Dusk", "Dusk 2")]
    crawl_records(dataset, "book", [book, duplicate, *conflicting_books, {"asin": "B000000003"}])
    assert read_reject_reasons(dataset, "crawl") == {
        "no question: records of one anchor disagree": 1,
        "one id with several names": 2,
        "anchor has no name": 1,
    }
    generate_all_questions(dataset, "author", "genre", "publication_date")
    assert {row["relation"]: row["answers"] for row in read_rows(dataset, "questions")} == {
        "author": ["Al Roth"],
        "genre": ["Art", "Law"],
    }


@pytest.mark.parametrize(
    ("shared_fields", "differing_fields", "expected_anchor_count"),
    [
        ({}, {}, 1),
        ({}, {"product": "tap"}, 2),
        ({"country": "Peru"}, {"product": "tap"}, 1),
        ({"country": "Peru"}, {"product": "tap", "industry": "plumbing"}, 2),
    ],
)
def test_rows_without_id_are_merged_by_name_and_identifying_facts(
    dataset, shared_fields, differing_fields, expected_anchor_count
):
    record = {"name": "Delta", "industry": "aviation", "product": "flight", **shared_fields}
    result = crawl_records(dataset, "business", [record, record | differing_fields])
    assert result.stages[0].counts["anchors"] == expected_anchor_count


def test_country_aliases_are_one_entity(dataset):
    records = [{"name": f"Shop {index}", "country": name} for index, name in enumerate(["USA", "America", "USA"])]
    crawl_records(dataset, "business", records)
    assert list(read_fact_values(dataset, "country").values()) == [["USA"]] * 3


def test_shortened_titles_become_aliases(dataset):
    crawl_records(dataset, "book", [{"title": "Tides: A Novel (Sea Tales) (2nd Edition)"}])
    (book,) = read_anchors(dataset).values()
    assert book["short_name"] == "Tides"
    assert book["aliases"] == ["Tides", "Tides: A Novel"]
