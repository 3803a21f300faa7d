"""Parsing the values in the cells of a catalogue."""

import pandas as pd
import pytest

from tests.support.catalogue import crawl_records
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_answers, read_fact_values, read_reject_reasons, read_rows

# Each mapping is from the text of a cell to its expected values, or to None if the cell must be rejected.
DATE_CELLS = {
    "1990.0": ["1990"],
    "1990-11": ["1990-11"],
    "1990-11-05 00:00:00": ["1990-11-05"],
    "5 Nov 1990": ["1990-11-05"],
    "November 5, 1990": ["1990-11-05"],
    "March 1999": ["1999-03"],
    "25/11/1990": ["1990-11-25"],
    "11.25.1990": ["1990-11-25"],
    "-720": ["-0719"],
    "0": None,
    "N/A": None,
    "1990-02-30": None,
    "1990s": None,
    "3 May 05": None,
    "33182": None,
    "95": None,
    "9999": None,
}
RUNTIME_CELLS = {
    "90": ["90"],
    "100.0": ["100"],
    "90 min": ["90"],
    "90 minutes": ["90"],
    "88,5": ["88.5"],
    "2 hours": None,
    "1,200": None,
    "1:30": None,
    "0": None,
}
DIRECTOR_CELLS = {
    "Al Roth, Bo Lind": ["Al Roth", "Bo Lind"],
    "Al Roth, Jr.": ["Al Roth, Jr."],
    "Costa": ["Costa"],
    "Roth, Al; Lind, Bo": ["Lind, Bo", "Roth, Al"],
    "Roth, Al": None,
    "nm0000001": None,
    "Al Roth and Bo Lind": ["Al Roth", "Bo Lind"],
    "Al and Bo Roth": None,
    "Roth, Al, Lind, Bo": None,
    "Cher, Sting, Al Roth, Bo Lind": ["Al Roth", "Bo Lind", "Cher", "Sting"],
    "TBD": None,
    "#REF!": None,
    "Al Roth (novel, play), Bo Lind (story": ["Al Roth", "Bo Lind"],
    "{'name': 'Al'}": None,
}
COUNTRY_CELLS = {
    "USA/UK": ["UK", "USA"],
    "N/A": None,
    "n.a.": None,
    "USA, UK": ["UK", "USA"],
    "Korea, Republic of, Peru": ["Korea, Republic of", "Peru"],
}
LANGUAGE_CELLS = {
    "en": ["English"],
    "pt-BR, ger": ["German", "Portuguese"],
    "Norse, Old, Latin": ["Latin", "Norse, Old"],
    "zxx": None,
    "[{'id': 1, 'name': 'Latin'}, {'id': 2, 'name': 'Ewe'}]": None,
}


@pytest.mark.parametrize(
    ("column", "relation", "expected_by_cell"),
    [
        ("year", "release_date", DATE_CELLS),
        ("runtime", "runtime", RUNTIME_CELLS),
        ("director", "director", DIRECTOR_CELLS),
        ("country", "country", COUNTRY_CELLS),
        ("language", "language", LANGUAGE_CELLS),
    ],
)
def test_cell_is_parsed_or_rejected(dataset, column, relation, expected_by_cell):
    crawl_records(dataset, "movie", [{"title": cell, column: cell} for cell in expected_by_cell])
    assert read_fact_values(dataset, relation) == {cell: values for cell, values in expected_by_cell.items() if values}
    assert read_reject_reasons(dataset, "crawl").total() == list(expected_by_cell.values()).count(None)


def test_incomplete_author_list_has_no_question(dataset):
    cells = ["Al Roth\nBo Lind", "Al Roth|Unknown", "Al Roth et al.", "Various Authors", "Al Roth & Bo Lind"]
    crawl_records(dataset, "book", [{"title": f"Book {index}", "author": cell} for index, cell in enumerate(cells)])
    assert read_fact_values(dataset, "author")["Book 4"] == ["Al Roth & Bo Lind"]
    generate_all_questions(dataset, "author")
    assert read_answers(dataset, "author") == {"Book 0": ["Al Roth", "Bo Lind"]}
    assert read_reject_reasons(dataset, "crawl").total() == 4


@pytest.mark.parametrize("text", ["Simon &amp;amp; Schuster", "Gallimard Ã©ditions", "O\x92Reilly"])
def test_incorrectly_decoded_text_is_rejected(dataset, text):
    crawl_records(dataset, "book", [{"title": "Tides", "publisher": text}])
    assert read_reject_reasons(dataset, "crawl") == {"value is damaged text": 1}


def test_elements_of_list_column_are_not_split(dataset, tmp_path):
    film = {"title": ["Dusk"], "composer": ["Earth, Wind & Fire"], "genre": [{"id": 1, "name": "Drama"}], "cast": b"Al"}
    catalogue_path = tmp_path / "films.parquet"
    pd.DataFrame([film]).to_parquet(catalogue_path)
    dataset.crawl("movie", f"catalogue={catalogue_path}")
    assert [row["value"] for row in read_rows(dataset, "facts")] == ["Al", "Earth, Wind & Fire", "Drama"]
    assert list(read_anchors(dataset)) == ["Dusk"]


def test_html_entities_are_decoded(dataset):
    crawl_records(dataset, "book", [{"title": "Caf&#233; &notes;", "publisher": "Simon &amp; Schuster"}])
    assert read_fact_values(dataset, "publisher") == {"Café &notes;": ["Simon & Schuster"]}


def test_ambiguous_date_is_reduced_to_year(dataset):
    crawl_records(dataset, "movie", [{"title": "Dusk", "year": "01/02/2003"}])
    assert read_fact_values(dataset, "release_date") == {"Dusk": ["2003"]}
    assert read_reject_reasons(dataset, "crawl").total() == 1


def test_cell_can_list_ten_thousand_names(dataset):
    names = sorted(f"Al Roth the {number}th" for number in range(10_000))
    crawl_records(dataset, "book", [{"title": "Dune", "authors": "|".join(names)}])
    assert read_fact_values(dataset, "author") == {"Dune": names}
