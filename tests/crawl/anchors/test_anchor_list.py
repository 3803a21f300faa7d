"""Parsing the file that `--anchors` names."""

import pandas as pd
import pytest

from tests.support.anchors import CANDIDATE_ITEMS, make_dated_film, read_anchor_item_ids
from tests.support.files import write_lines
from tests.support.results import read_anchors, read_reject_reasons
from tests.support.wikidata import crawl_items

# Each file lists Q1 and Q6 of `CANDIDATE_ITEMS`.
ANCHOR_FILES = {
    "plain.txt": "Dune (1984)\nSalt, Sea\n",
    "notepad.txt": "\ufeff# mine\r\n\r\n  dune  [1984] \r\nSalt, Sea  # seen\r\nSalt, Sea",
    "director.txt": "Dune (Al Roth)\nsalt sea\n",
    "excel.csv": 'Dune (1984)\n"Salt, Sea"\n',
    "pasted.txt": "Dune\t1984\nSalt, Sea\t2001\n",
    "table.csv": "My films;\nTitle;Year\nDune;1984\nSalt, Sea;\n",
    "mixed.csv": 'title,imdb id\nWrong,1\n"Salt, Sea",\n',
    "column.csv": 'Title\nDune (1984)\n"Salt, Sea"\n',
    "links.txt": "https://www.imdb.com/title/tt0000001/, Dune\nwd:Q6\n",
    "lines.jsonl": '{"title": "Dune", "year": 1984}\n{"wikidata_id": "Q6"}\n',
    "strings.json": '["Dune (1984)", "Salt, Sea"]',
}


@pytest.mark.parametrize("file_name", ANCHOR_FILES)
def test_every_text_format_selects_same_anchors(dataset, tmp_path, file_name):
    anchors_path = tmp_path / file_name
    anchors_path.write_bytes(ANCHOR_FILES[file_name].encode())
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path)
    assert read_anchor_item_ids(dataset) == ["Q1", "Q6"]
    assert read_reject_reasons(dataset, "crawl") == {}


@pytest.mark.parametrize("has_header", [True, False])
def test_workbook_is_read_with_or_without_header(dataset, tmp_path, has_header):
    anchors_path = tmp_path / "anchors.xlsx"
    pd.DataFrame({"Title": ["Dune", 1984], "Year": [1984, None]}).to_excel(anchors_path, index=False, header=has_header)
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path)
    assert read_anchor_item_ids(dataset) == ["Q1", "Q4"]


def test_title_that_equals_column_name_is_not_header(dataset, tmp_path):
    titles = ["Alien", "I.D.", "Title", "Jaws"]
    films = [make_dated_film(f"Q{number}", title) for number, title in enumerate(titles, 1)]
    crawl_items(dataset, "movie", films, anchors=write_lines(tmp_path / "films.txt", *titles))
    assert list(read_anchors(dataset)) == titles


def test_value_in_name_column_is_not_parsed_as_id(dataset, tmp_path):
    titles = ["Braveheart", "Bad Boys II X", "CO2", "Q8", "300"]
    films = [make_dated_film(f"Q{number}", title) for number, title in enumerate(titles, 8)]
    crawl_items(dataset, "movie", films, anchors=write_lines(tmp_path / "names.csv", "name", *titles))
    assert set(read_anchors(dataset)) == set(titles)


def test_columns_option_applies_to_anchor_list(dataset, tmp_path):
    anchors_path = write_lines(tmp_path / "filme.csv", "Filmtitel;Jahr", "Dune;2021")
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path, columns={"title": "Filmtitel", "year": "Jahr"})
    assert read_anchor_item_ids(dataset) == ["Q2"]


@pytest.mark.parametrize(
    ("text", "expected_reasons"),
    [
        ("Title,Year\nDune,1984\n,1999\n", {"listed anchor not found in the source": 1}),
        ("Dune (1984)\n\u3000\t1999\n", {"listed anchor not found in the source": 1}),
        ("Dune (1984)\n\u3000\n", {}),
    ],
)
def test_entry_without_name_is_rejected_unless_blank(dataset, tmp_path, text, expected_reasons):
    anchors_path = tmp_path / "anchors.csv"
    anchors_path.write_text(text, "utf-8")
    crawl_items(dataset, "movie", CANDIDATE_ITEMS, anchors=anchors_path)
    assert read_anchor_item_ids(dataset) == ["Q1"]
    assert read_reject_reasons(dataset, "crawl") == expected_reasons
    assert (dataset.path / "anchors-to-check.csv").exists() == bool(expected_reasons)
