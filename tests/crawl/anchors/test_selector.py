"""Resolving listed names and ids to the entities of a source."""

import pytest

from kvqa_build import KvqaError
from tests.support.anchors import CANDIDATE_ITEMS, make_dated_film, read_anchor_item_ids, read_review_rows
from tests.support.catalogue import crawl_records
from tests.support.files import write_lines
from tests.support.results import read_anchors, read_reject_reasons
from tests.support.wikidata import BOOK, BUSINESS, crawl_items, make_item, make_string, make_time


def test_name_is_resolved_only_if_one_candidate_matches(dataset, make_wikidata_source, tmp_path):
    unresolvable = ["Dune", "Dune (1999)", "Sahara", "Nowhere"]
    resolvable = ["Dune (2021)", "night train (1990)", "1984", "Birdman (or Not)", "Sel et mer", "tt0000001"]
    anchors_path = write_lines(tmp_path / "films.txt", *unresolvable, *resolvable)
    notes = dataset.crawl("movie", make_wikidata_source(CANDIDATE_ITEMS), anchors=anchors_path).stages[0].notes
    assert read_anchor_item_ids(dataset) == ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6"]
    assert "4 of 10 listed anchors are unresolved" in notes[-2]
    review_rows = read_review_rows(dataset)
    assert [(row["name"], row["problem"], row["candidate_id"]) for row in review_rows if not row["id"]] == [
        ("Dune", "is ambiguous", "wikidata:Q1"),
        ("Dune", "is ambiguous", "wikidata:Q2"),
        ("Dune (1999)", "is ambiguous", "wikidata:Q1"),
        ("Dune (1999)", "is ambiguous", "wikidata:Q2"),
        ("Sahara", "is not of the domain's class", "wikidata:Q9"),
        ("Nowhere", "not found in the source", ""),
    ]
    assert review_rows[1]["candidate"] == "Dune; director: Bo Lind; release_date: 2021"


def test_brand_is_resolved_by_label_or_alias(dataset, make_wikidata_source, tmp_path):
    items = [
        make_item("Q1", "subway", P31="Q80"),
        make_item("Q2", "Subway", P31=BUSINESS),
        make_item("Q3", "Target Corporation", aliases=["Target"], P31=BUSINESS),
    ]
    anchors_path = write_lines(tmp_path / "brands.txt", "Subway", "TARGET")
    dataset.crawl("business", make_wikidata_source(items), anchors=anchors_path)
    assert read_anchor_item_ids(dataset) == ["Q2", "Q3"]


@pytest.mark.parametrize("listed_name", ["Night Train", "Tides", "Dune (2021; Al Roth)"])
def test_inexact_match_or_wrong_hint_is_unresolved(dataset, tmp_path, listed_name):
    items = [
        make_item("Q1", "The Night Train", P31=BOOK),
        make_item("Q2", "Tides: The Return", P31=BOOK),
        make_item("Q3", "Dune", P31=BOOK, P577=make_time("+2021-00-00", 9), P50="Q4"),
        make_item("Q4", "Bo Lind"),
    ]
    with pytest.raises(KvqaError, match="no anchor is resolved"):
        crawl_items(dataset, "book", items, anchors=write_lines(tmp_path / "books.txt", listed_name))
    assert [row["problem"] for row in read_review_rows(dataset)] == ["is not confirmed by the facts"]


def test_notes_report_name_only_matches_and_name_mismatches(dataset, tmp_path):
    anchors_path = write_lines(tmp_path / "films.csv", "title,wikidata_id", "Jaws,Q1", "Dune,Q2", "1984,")
    notes = crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path).stages[0].notes
    assert notes[:2] == [
        "Anchors selected by name alone: 1. Add a year or author to rule out a namesake.",
        "Listed ids with another name in the source: 1, such as Jaws, which is Dune.",
    ]


def test_id_shared_by_two_items_is_ambiguous(dataset, make_wikidata_source, tmp_path):
    items = [*CANDIDATE_ITEMS, make_dated_film("Q10", "Dune: Extended", 1988, P345=make_string("tt0000001"))]
    dataset.crawl("movie", make_wikidata_source(items), anchors=write_lines(tmp_path / "ids.txt", "tt0000001", "Q3"))
    assert read_anchor_item_ids(dataset) == ["Q3"]
    assert read_reject_reasons(dataset, "crawl") == {"listed anchor is ambiguous": 1}


def test_books_are_resolved_by_isbn_or_by_title_and_author(dataset, tmp_path):
    books = [
        {"title": "Tides", "author": "Al Roth", "isbn": "9780060750718"},
        {"title": "Embers: A Novel", "author": "Al Roth"},
        {"title": "Embers", "author": "Bo Lind"},
    ]
    anchors_path = write_lines(tmp_path / "books.txt", "60750715", "9.78147E+12", "Embers (Roth)")
    crawl_records(dataset, "book", books, anchors=anchors_path)
    assert set(read_anchors(dataset)) == {"Tides", "Embers: A Novel"}
    assert read_reject_reasons(dataset, "crawl") == {"listed anchor has an id destroyed by rounding": 1}
