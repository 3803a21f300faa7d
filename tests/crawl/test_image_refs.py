"""The image references that a crawl records for each anchor."""

import json

import pytest

from tests.support.commons import make_media_statement
from tests.support.files import write_csv, write_lines
from tests.support.results import read_rows
from tests.support.wikidata import BOOK, FILM, crawl_items, make_item, make_statement, make_string


def read_image_refs(dataset):
    return [(row["anchor_id"], row["kind"], row["ref"]) for row in read_rows(dataset, "picture_refs")]


def test_merged_anchor_has_image_refs_of_all_sources(dataset, make_wikidata_source, tmp_path):
    posters = [
        make_media_statement("Nuit & jour é.jpg"),
        make_media_statement("Wrong.jpg", rank="deprecated"),
        make_statement("somevalue"),
    ]
    logos = [make_media_statement("Old.svg", end="somevalue")]
    film = make_item("Q1", "Night", P31=FILM, P345=make_string("tt0000001"), P3383=posters, P154=logos)
    records = [{"imdb_id": "1", "title": "Night", "poster_url": "N/A", "Poster": "http://a.test/1,2.jpg"}]
    dataset.crawl("movie", [f"catalogue={write_csv(tmp_path / 'films.csv', records)}", make_wikidata_source([film])])
    assert read_image_refs(dataset) == [
        ("imdb:tt0000001", "commons", "Nuit & jour é.jpg"),
        ("imdb:tt0000001", "url", "http://a.test/1,2.jpg"),
    ]


def test_cover_of_edition_belongs_to_work(dataset, tmp_path):
    work = make_item("Q1", "Tides", P31=BOOK)
    edition = make_item("Q2", "Tides", P629="Q1", P18=make_media_statement("Tides.jpg"))
    crawl_items(dataset, "book", [work, edition], anchors=write_lines(tmp_path / "anchors.txt", "Q2"))
    assert read_image_refs(dataset) == [("wikidata:Q1", "commons", "Tides.jpg")]


def test_open_library_uses_first_valid_cover_of_each_record(dataset, tmp_path):
    work_reference = {"works": [{"key": "/works/OL1W"}]}
    records = [
        ("work", "/works/OL1W", {"covers": [-1, 7, 8]}),
        ("edition", "/books/OL1M", work_reference | {"covers": [9]}),
        ("edition", "/books/OL2M", work_reference | {"covers": [-1, None]}),
        ("work", "/works/OL2W", {}),
    ]
    lines = [
        f"/type/{record_type}\t{key}\t1\t2020\t{json.dumps(fields | {'title': 'Tides'})}"
        for record_type, key, fields in records
    ]
    dataset.crawl("book", f"openlibrary={write_lines(tmp_path / 'ol_dump_latest.txt', *lines)}")
    expected_urls = [f"https://covers.openlibrary.org/b/id/{cover_id}-L.jpg?default=false" for cover_id in (7, 9)]
    assert read_image_refs(dataset) == [("openlibrary:OL1W", "url", url) for url in expected_urls]


@pytest.mark.parametrize(
    ("domain", "relative_path"),
    [("book", "uchida-book-dataset/book30-listing-test.csv"), ("movie", "kaggle-movie-genre/MovieGenre.head.csv")],
)
def test_real_catalogue_has_image_url_for_each_anchor(dataset, real_data_directory, domain, relative_path):
    result = dataset.crawl(domain, f"catalogue={real_data_directory / relative_path}")
    anchors_with_url = {anchor_id for anchor_id, _, url in read_image_refs(dataset) if url.startswith("http")}
    assert len(anchors_with_url) == result.stages[0].counts["anchors"]
