"""Directories and tables as image sources, and the matching of their ids to anchors."""

import hashlib
import os

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records
from tests.support.cli import run_cli
from tests.support.files import write_lines
from tests.support.images import make_film_id, make_jpeg, read_attached_anchor_ids, read_image_rejects, write_files
from tests.support.results import read_directory_files, read_reject_reasons, read_rows


def test_directory_source_accepts_every_naming_convention(dataset, attach_files):
    paths = ["tt0000001.jpg", "tt0000001_2.JPG", "tt0000002/7.jpg", "3.jpg", "4/a/b.jpg", "2015/TT0000005_0.jpeg"]
    unmatched_files = {"tt0999999.jpg": make_jpeg(90), "notes.txt": b"to do"}
    attach_files({path: make_jpeg(path) for path in paths} | unmatched_files)
    assert read_attached_anchor_ids(dataset) == [make_film_id(number) for number in (1, 1, 2, 3, 4, 5)]
    assert read_image_rejects(dataset) == {
        "tt0999999.jpg": "anchor is not in the KB",
        "notes.txt": "no id says whose picture it is",
    }
    assert len({row["image_id"] for row in read_rows(dataset, "images")}) == 6
    for row in read_rows(dataset, "images"):
        assert hashlib.sha256((dataset.path / row["path"]).read_bytes()).hexdigest() == row["sha256"]
        assert "000000" not in row["image_id"] + row["path"]


def test_table_source_provides_ids_licences_and_credits(dataset, tmp_path):
    isbns = ["9780060750718", "9780563522072", "9780575048003"]
    crawl_records(dataset, "book", [{"title": f"Book {isbn}", "isbn": isbn} for isbn in isbns])
    write_files(tmp_path / "scans", {f"{name}.jpg": make_jpeg(name) for name in "abcde"} | {"diary.txt": b"private"})
    os.mkfifo(tmp_path / "scans/pipe")
    table_path = write_lines(
        tmp_path / "covers.csv",
        "Datei;ISBN;isbn13;License;Credit",
        "scans/a.jpg;60750715;;CC BY 4.0;Inès Marlow",
        "scans\\b.jpg;0-563-52207-0;;;",
        "scans/c.jpg;9.78147E+12;;;",
        "scans/d.jpg;60750715;9780575048003;;",
        *(f"scans/{name};057504800X;;;" for name in ("missing.jpg", "diary.txt", "pipe")),
        "file:///scans/e.jpg;057504800X;;;",
        ";057504800X;;;",
    )
    assert run_cli("images", dataset.path, "--from", table_path, "--column", "image=Datei").returncode == 0
    assert {row["anchor_id"]: (row["licence"], row["credit"]) for row in read_rows(dataset, "images")} == {
        "isbn:9780060750718": ("CC BY 4.0", "Inès Marlow"),
        "isbn:9780563522072": (None, None),
    }
    assert read_image_rejects(dataset) == {
        "c.jpg": "id cannot be read",
        "d.jpg": "ids name several anchors",
        "missing.jpg": "no such file",
        "pipe": "no such file",
        "diary.txt": "file is not a picture",
        "e.jpg": "not a valid http(s) URL",
        "covers.csv": "row has no path or URL",
    }
    assert b"private" not in read_directory_files(dataset.path).values()


def test_former_id_matches_the_merged_anchor(dataset, tmp_path):
    imdb_record = {"title": "Tides", "imdb_id": "tt0000001"}
    wikidata_record = {"title": "Tides", "wikidata_id": "Q77"}
    crawl_records(dataset, "movie", [imdb_record, wikidata_record])
    crawl_records(dataset, "movie", [imdb_record | wikidata_record])
    dataset.images(write_files(tmp_path / "posters", {"Q77.jpg": make_jpeg(1), "tt0000001.jpg": make_jpeg(2)}))
    assert read_attached_anchor_ids(dataset) == [make_film_id(1)] * 2


def test_plain_number_in_id_column_requires_a_column_mapping(dataset, poster_directory):
    write_files(poster_directory, {"a.jpg": make_jpeg(1)})
    table_path = write_lines(poster_directory / "list.csv", "id,image", "1,a.jpg")
    with pytest.raises(KvqaError, match=r"no image could be attached\n  1  the anchor id is invalid, such as a.jpg"):
        dataset.images(table_path)
    dataset.images(table_path, columns={"imdb_id": "id"})
    assert read_attached_anchor_ids(dataset) == [make_film_id(1)]


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (["imdb_id,Bild", "tt1,a.jpg"], "list.csv, header: no column contains image paths or URLs"),
        (["image,Film", "a.jpg,tt1"], "list.csv, header: no column contains anchor ids"),
        (["image,imdb_id"], "list.csv: lists no images"),
        (["image,imdb_id", "a.jpg,tt1"], "list.csv: none of the listed images exists"),
    ],
)
@pytest.mark.usefixtures("poster_directory")
def test_invalid_table_error_names_file_and_cause(dataset, tmp_path, lines, expected_message):
    with pytest.raises(KvqaError, match=expected_message):
        dataset.images(write_lines(tmp_path / "list.csv", *lines))


def test_single_image_file_is_not_a_valid_source(films, tmp_path):
    with pytest.raises(KvqaError, match=r"a\.jpg: is a single image; give the directory"):
        films.images(write_files(tmp_path, {"a.jpg": make_jpeg(1)}) / "a.jpg")


@pytest.mark.parametrize(
    ("name", "domain", "expected_image_count", "expected_reject_count"),
    [("book-covers-small", "book", 1504, 0), ("storefronts", "business", 196, 72)],
)
def test_real_table_and_directory_attach_the_same_images(
    dataset, real_data_directory, name, domain, expected_image_count, expected_reject_count
):
    table_path = real_data_directory / name / "manifest.csv"
    dataset.crawl(domain, f"catalogue={table_path}")
    dataset.images(table_path)
    rows_from_table = read_rows(dataset, "images")
    assert len(rows_from_table) == expected_image_count
    assert read_reject_reasons(dataset, "images").total() == expected_reject_count
    dataset.images(real_data_directory / name / "images")
    assert read_rows(dataset, "images") == rows_from_table
