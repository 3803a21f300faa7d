"""The review file of unresolved anchors, and its use as the `--anchors` file of the next crawl."""

import pytest

from kvqa_build import KvqaError
from tests.support.anchors import (
    CANDIDATE_ITEMS,
    REVIEW_FILE_NAME,
    make_dated_film,
    read_anchor_item_ids,
    read_review_rows,
)
from tests.support.files import write_csv, write_lines
from tests.support.wikidata import crawl_items


def test_corrected_review_file_selects_anchors_and_is_not_overwritten(dataset, tmp_path):
    anchors_path = write_lines(tmp_path / "films.txt", "Dune", "The Night Trian", "=Equals", "=Nothing", "1984")
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path)
    review_rows = read_review_rows(dataset)
    assert [(row["name"], row["id"] or row["candidate_id"]) for row in review_rows] == [
        ("Dune", "wikidata:Q1"),
        ("Dune", "wikidata:Q2"),
        ("The Night Trian", "wikidata:Q3"),
        ("'=Nothing", ""),
        ("'=Equals", "wikidata:Q7"),
        ("1984", "wikidata:Q4"),
    ]

    review_rows[1]["id"] = review_rows[1]["candidate_id"]
    review_rows[2]["id"] = "Q3"
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=write_csv(dataset.path / REVIEW_FILE_NAME, review_rows))
    assert read_anchor_item_ids(dataset) == ["Q2", "Q3", "Q4", "Q7"]
    assert read_review_rows(dataset) == review_rows
    new_review_rows = read_review_rows(dataset, "anchors-to-check-2.csv")
    assert [row["name"] for row in new_review_rows if row["problem"]] == ["'=Nothing"]


def test_candidate_in_review_file_is_selected_only_when_marked(dataset, tmp_path):
    lines = ["title,imdb_id,year", "Salt Sea,tt0000077,", "1984,tt00O0004,", "Dune,,1999", "The Night Train,,"]
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=write_lines(tmp_path / "films.csv", *lines))
    review_rows = read_review_rows(dataset)
    assert {(row["name"], row["id"], row["problem"]) for row in review_rows} == {
        ("Salt Sea", "imdb:tt0000077", "not found in the source"),
        ("1984", "tt00O0004", "has an id that is not valid"),
        ("Dune (1999)", "", "is ambiguous"),
        ("The Night Train", "wikidata:Q3", ""),
    }

    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=dataset.path / REVIEW_FILE_NAME)
    assert read_anchor_item_ids(dataset) == ["Q3"]

    marked_rows = [row | {"id": "X"} if row["candidate_id"] == "wikidata:Q2" else row for row in review_rows]
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=write_csv(tmp_path / "marked.csv", marked_rows))
    assert read_anchor_item_ids(dataset) == ["Q2", "Q3"]


def test_review_file_of_limited_crawl_contains_all_entries(dataset, load_sparql_source, tmp_path):
    source = load_sparql_source([make_dated_film(f"Q{number}", f"Film {number}") for number in range(1, 41)])
    anchors_path = write_lines(tmp_path / "ids.txt", *(f"Q{number}" for number in range(1, 61)))
    dataset.crawl("movie", source, anchors=anchors_path, limit=2)
    dataset.crawl("movie", source, anchors=dataset.path / REVIEW_FILE_NAME)
    assert len(read_anchor_item_ids(dataset)) == 40


def test_review_file_is_written_when_no_anchor_is_resolved(dataset, tmp_path):
    with pytest.raises(KvqaError, match=r"films\.txt: no anchor is resolved .'Dune' is ambiguous.*anchors-to-check"):
        crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=write_lines(tmp_path / "films.txt", "Dune"))
    assert len(read_review_rows(dataset)) == 2
