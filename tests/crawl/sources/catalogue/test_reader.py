"""Mapping the columns of a catalogue to the relations of a domain."""

import pytest

from kvqa_build import KvqaError
from tests.support.files import write_lines
from tests.support.results import read_anchors, read_answers, read_fact_values, read_reject_reasons


def test_columns_option_overrides_default_columns(dataset, tmp_path):
    source = f"catalogue={write_lines(tmp_path / 'bücher.csv', 'Titel;Autor;Author', 'Tides;Al Roth;Not Him')}"
    dataset.crawl("book", source, columns={"title": "Titel", "author": "autor"})
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"]}
    with pytest.raises(KvqaError, match="did you mean 'author'"):
        dataset.crawl("book", source, columns={"title": "Titel", "auther": "Autor"})
    with pytest.raises(KvqaError, match=r"no input table .* 'Jahr'"):
        dataset.crawl("book", source, columns={"title": "Titel", "year": "Jahr"})


def test_notes_report_header_line_and_unmapped_columns(dataset, tmp_path):
    catalogue_path = write_lines(tmp_path / "books.csv", "My books", "Title,Shelf Mark", "Tides,4")
    notes = dataset.crawl("book", f"catalogue={catalogue_path}").stages[0].notes
    assert "line 2" in notes[0]
    assert notes[1] == "Columns that the domain does not map: Shelf Mark."


def test_book_listing_without_header_is_recognized(dataset, tmp_path):
    catalogue_path = tmp_path / "listing.csv"
    catalogue_path.write_bytes(
        b'"60750715","f.jpg","u","Title","Al Roth","1","Law"\n"B000000001","g.jpg","u","B\x81E","B\x81E","1","Law"\n'
    )
    dataset.crawl("book", f"catalogue={catalogue_path}")
    assert read_anchors(dataset)["Title"]["external_ids"] == ["asin:0060750715", "isbn:9780060750718"]
    assert read_reject_reasons(dataset, "crawl") == {"name is damaged text": 1, "value is damaged text": 1}
    dataset.questions()
    assert "B\ufffdE" not in read_answers(dataset, "title") | read_answers(dataset, "author")
    assert read_answers(dataset, "genre")["B\ufffdE"] == ["Law"]
