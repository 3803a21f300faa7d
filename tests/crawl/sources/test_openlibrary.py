"""Crawling the Open Library dump."""

import gzip
import json

import pytest

from kvqa_build import KvqaError
from tests.support.files import write_csv, write_lines
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_answers, read_fact_values, read_reject_reasons, read_rows

# By the last letter of an Open Library id.
RECORD_TYPES = {"W": "work", "M": "edition", "A": "author"}
KEY_PREFIXES = {"W": "/works/", "M": "/books/", "A": "/authors/"}

AUTHORS = {"OL1A": {"name": "Al Roth", "birth_date": "3 May 1950"}, "OL2A": {"name": "Bo Lind"}}


def get_record_key(record_id):
    return KEY_PREFIXES[record_id[-1]] + record_id


def make_author_roles(*author_ids):
    return [{"author": {"key": get_record_key(author_id)}} for author_id in author_ids]


def make_edition(work_id, **fields):
    return {"works": [{"key": get_record_key(work_id)}], **fields}


@pytest.fixture
def write_source(tmp_path):
    """A function that writes `AUTHORS` and its keyword arguments as dump files, and returns the `--source` value.

    Each keyword is a record id. Its value is the record's fields, or the id to which the record redirects.
    """

    def write_dump_files(**records_by_id):
        lines_by_type = {}
        for record_id, record in (AUTHORS | records_by_id).items():
            if isinstance(record, str):
                record_type, fields = "redirect", {"location": get_record_key(record)}
            else:
                record_type, fields = RECORD_TYPES[record_id[-1]], record
            line = f"/type/{record_type}\t{get_record_key(record_id)}\t1\t2020-01-01\t{json.dumps(fields)}\n"
            lines_by_type.setdefault(record_type, []).append(line)
        directory = tmp_path / "ol"
        directory.mkdir()
        for record_type, lines in lines_by_type.items():
            (directory / f"ol_dump_{record_type}s_latest.txt.gz").write_bytes(gzip.compress("".join(lines).encode()))
        return f"openlibrary={directory}"

    return write_dump_files


def test_every_author_reference_format_is_parsed(dataset, write_source):
    authors = [{"type": "/type/author_role"}, {"author": {"key": "/authors/OL1A"}}, {"author": "/a/OL2A"}]
    dataset.crawl("book", write_source(OL1W={"title": "Tides", "authors": authors}))
    generate_all_questions(dataset, "author")
    assert read_answers(dataset, "author") == {"Tides": ["Al Roth", "Bo Lind"]}
    assert read_fact_values(dataset, "birth_date") == {"Al Roth": ["1950-05-03"]}


def test_redirect_chains_are_resolved_and_cycles_are_ignored(dataset, write_source):
    source = write_source(
        OL1W="OL2W",
        OL2W="OL3W",
        OL3W={"title": "Tides", "authors": make_author_roles("OL9A")},
        OL9A="OL1A",
        OL1M=make_edition("OL1W", title="Marées", isbn_10=["0-563-52207-0"], authors=[{"key": get_record_key("OL2A")}]),
        OL7W="OL8W",
        OL8W="OL7W",
        OL2M=make_edition("OL7W", title="Adrift"),
    )
    dataset.crawl("book", source)
    assert list(read_anchors(dataset)) == ["Tides", "Adrift"]
    tides = read_anchors(dataset)["Tides"]
    assert (tides["entity_id"], tides["aliases"]) == ("openlibrary:OL3W", ["Marées"])
    assert tides["external_ids"] == [
        "isbn:9780563522072",
        *(f"openlibrary:{record_id}" for record_id in ("OL1M", "OL1W", "OL2W", "OL3W")),
    ]
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"]}


def test_only_values_that_all_editions_share_have_questions(dataset, write_source):
    english, french = [{"key": "/languages/eng"}], [{"key": "/languages/fre"}]
    source = write_source(
        OL1W={"title": "Tides", "first_publish_date": "March 1960", "subjects": ["Sea", "Accessible book"]},
        OL1M=make_edition("OL1W", publishers=["Gull"], number_of_pages=200, publish_date="1999", languages=english),
        OL2M=make_edition("OL1W", publishers=["Tern"], number_of_pages=200, languages=french, translated_from=english),
        OL2W={"title": "Embers"},
        OL3M=make_edition("OL2W", publish_date="2005", languages=english),
    )
    dataset.crawl("book", source)
    generate_all_questions(dataset, "publisher", "pages", "publication_date", "language", "subject")
    assert {(row["anchor_id"], row["relation"]): row["answers"] for row in read_rows(dataset, "questions")} == {
        ("openlibrary:OL1W", "pages"): ["200"],
        ("openlibrary:OL1W", "publication_date"): ["1960"],
        ("openlibrary:OL1W", "language"): ["English"],
        ("openlibrary:OL1W", "subject"): ["Sea"],
    }


def test_edition_of_missing_work_has_no_publication_date_question(dataset, write_source):
    dataset.crawl("book", write_source(OL1M=make_edition("OL1W", title="Tides", publish_date="2005")))
    generate_all_questions(dataset, "publication_date")
    assert not read_rows(dataset, "questions")


def test_bibliographic_date_is_parsed_or_rejected(dataset, write_source):
    expected_by_text = {
        "c1985": "1985",
        "[1972]": "1972",
        "Mar 3, 1999": "1999-03-03",
        "[1972?]": None,
        "19uu": None,
        "n.d.": None,
    }
    editions = {f"OL{index}M": {"title": text, "publish_date": text} for index, text in enumerate(expected_by_text)}
    dataset.crawl("book", write_source(**editions))
    expected_dates = {text: [date] for text, date in expected_by_text.items() if date}
    assert read_fact_values(dataset, "publication_date") == expected_dates
    assert read_reject_reasons(dataset, "crawl").total() == 3


def test_deleted_work_is_not_an_anchor(dataset, write_source, tmp_path):
    source = write_source(OL1W={"title": "Tides"}, OL2W={"title": "Spam"})
    write_lines(tmp_path / "ol/ol_dump_deletes.txt", "/type/delete\t/works/OL2W\t2\t2021-01-01\t{}")
    dataset.crawl("book", source)
    assert list(read_anchors(dataset)) == ["Tides"]


def test_work_with_missing_author_record_has_no_author_question(dataset, write_source):
    dataset.crawl("book", write_source(OL1W={"title": "Tides", "authors": make_author_roles("OL1A", "OL77A")}))
    generate_all_questions(dataset, "author")
    assert not read_rows(dataset, "questions")


@pytest.mark.parametrize(
    "list_entry", ["0563522070", "https://openlibrary.org/books/OL1M/Tides", "OL9W", "Tides (Roth)"]
)
def test_listed_id_or_name_selects_work(dataset, write_source, tmp_path, list_entry):
    source = write_source(
        OL1W={"title": "Tides", "authors": make_author_roles("OL1A")},
        OL2W={"title": "Tides", "authors": make_author_roles("OL2A")},
        OL9W="OL1W",
        OL1M=make_edition("OL1W", isbn_13=["978-0-563-52207-2"]),
    )
    dataset.crawl("book", source, anchors=write_lines(tmp_path / "books.txt", list_entry))
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"]}


def test_catalogue_editions_are_merged_into_one_work(dataset, write_source, tmp_path):
    isbns = ["9780563522072", "9780804429573"]
    source = write_source(
        OL1W={"title": "Tides", "authors": make_author_roles("OL1A")}, OL1M=make_edition("OL1W", isbn_13=isbns)
    )
    records = [{"isbn": isbn, "title": "Tides", "author": "Al Roth"} for isbn in isbns]
    catalogue_path = write_csv(tmp_path / "shop.csv", records)
    dataset.crawl("book", [f"catalogue={catalogue_path}", source])
    assert len([row for row in read_rows(dataset, "entities") if row["is_anchor"]]) == 1
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"]}


@pytest.mark.parametrize(
    ("corrupt_content", "message"),
    [
        (lambda content: gzip.compress(content)[:-12], "truncated"),
        (lambda content: gzip.compress(content[:-5]), "record OL1W: the row is truncated"),
        (lambda content: gzip.compress(content + b"/type/work\t/works/OL2W\n"), "line 2: the row is truncated"),
    ],
)
def test_corrupt_file_is_rejected(dataset, write_source, tmp_path, corrupt_content, message):
    source = write_source(OL1W={"title": "Tides"})
    path = tmp_path / "ol/ol_dump_works_latest.txt.gz"
    path.write_bytes(corrupt_content(gzip.decompress(path.read_bytes())))
    with pytest.raises(KvqaError, match=f"{path.name}.*{message}"):
        dataset.crawl("book", source)
