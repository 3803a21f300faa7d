"""Reading tables from CSV, JSON, Excel and Parquet files, tested through the crawl of a catalogue."""

import gzip
import io
import json
from datetime import date

import pandas as pd
import pytest
from openpyxl import Workbook

from kvqa_build import Dataset, KvqaError
from tests.support.results import read_all_tables, read_fact_values

# The same three books in three representations.
CSV_TEXT = 'title,authors,year\n1984,Al Roth,1949\n"Salt, Sea",Zoë Lind|Al Roth,2001\nNA,Cy Moss,\n'
RECORDS = [
    {"title": "1984", "authors": ["Al Roth"], "year": 1949},
    {"title": "Salt, Sea", "authors": ["Zoë Lind", "Al Roth"], "year": 2001},
    {"title": "NA", "authors": ["Cy Moss"]},
]
WORKSHEET_ROWS = [
    ["title", "authors", "year"],
    [1984, "Al Roth", 1949],
    ["Salt, Sea", "Zoë Lind|Al Roth", 2001.0],
    ["NA", "Cy Moss"],
]


def encode_workbook(merged_ranges=(), **rows_by_sheet_name):
    workbook = Workbook()
    for sheet_name, rows in rows_by_sheet_name.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
        for cell_range in merged_ranges:
            sheet.merge_cells(cell_range)
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def crawl_file(dataset, path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset.crawl("book", f"catalogue={path}")


EQUIVALENT_FILES = {
    "excel.csv": "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
    "mac.csv": CSV_TEXT.replace("\n", "\r").rstrip(),
    "caption.csv": "My books,,\n,,\n" + CSV_TEXT.replace("title,authors", " Title , AUTHORS") + ",,\n\n",
    "empty_columns.csv": CSV_TEXT.replace("\n", ",,\n"),
    "repeated_header.csv": CSV_TEXT.replace("NA,", "title,authors,year\nNA,"),
    "whitespace.csv": CSV_TEXT.replace(",", ", ").replace("Zoë Lind|Al Roth", '"Zoe\u0308 Lind, Al\xa0 Roth"'),
    "semicolons.csv": "sep=;\nyear;title;authors\n1949;1984;Al Roth\n2001;Salt, Sea;Zoë Lind|Al Roth\n;NA;Cy Moss",
    "tabs.tsv": "title\tauthors\tyear\n1984\tAl Roth\t1949\nSalt, Sea\tZoë Lind; Al Roth\t2001\nNA\tCy Moss\t",
    "compressed.CSV.gz": gzip.compress(CSV_TEXT.encode()),
    "pandas.csv": pd.DataFrame(RECORDS).to_csv(),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2),
    "workbook.xlsx": encode_workbook(Notes=[["Bought in 2020"]], Books=[["My books"], [], *WORKSHEET_ROWS]),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
}

# File name -> (content, expected error message)
INVALID_FILES = {
    "partial.csv": (CSV_TEXT[:45], "line 3: the file is truncated"),
    "short_row.csv": (CSV_TEXT[:-5], "line 4: 2 cells where 3 are expected"),
    "unquoted_comma.csv": (CSV_TEXT.replace('"', ""), "line 3: 4 cells where 3 are expected: the row needs quoting"),
    "unbalanced.csv": ('title,year\n"Open,1990\nMiddle,1991\nClose",1992\n', "line 2: .*quotation mark"),
    "duplicate_column.csv": ("title,Title,year\nA,B,1990\n", "two columns are called 'title'"),
    "german.csv": ("Titel,Autor\nA,B\n", "the header has none of these columns: title"),
    "no_title.csv": ("author,year\nAl,1990\n", "no column contains the name of the book"),
    "header_only.csv": ("title,author\n", "contains no anchors"),
    "utf16.csv": (CSV_TEXT.encode("utf-16"), "save it as UTF-8"),
    "partial.jsonl": ('{"title": "A"}\n{"title": "B', "line 2: the file is truncated"),
    "partial.xlsx": (encode_workbook(Books=WORKSHEET_ROWS)[:-99], "truncated"),
    "two_sheets.xlsx": (
        encode_workbook(Mine=WORKSHEET_ROWS, Yours=WORKSHEET_ROWS),
        "the worksheets 'Mine' and 'Yours' each contain a matching table",
    ),
    "partial.parquet": (pd.DataFrame(RECORDS).to_parquet()[:-9], "truncated"),
}


@pytest.mark.parametrize("file_name", EQUIVALENT_FILES)
def test_every_file_format_produces_same_tables(dataset, tmp_path, file_name):
    crawl_file(dataset, tmp_path / "reference.csv", CSV_TEXT)
    assert read_fact_values(dataset, "author") == {
        "1984": ["Al Roth"],
        "Salt, Sea": ["Al Roth", "Zoë Lind"],
        "NA": ["Cy Moss"],
    }
    variant_dataset = Dataset(tmp_path / "variant")
    crawl_file(variant_dataset, tmp_path / file_name, EQUIVALENT_FILES[file_name])
    assert read_all_tables(variant_dataset.path) == read_all_tables(dataset.path)


@pytest.mark.parametrize("file_name", INVALID_FILES)
def test_invalid_or_ambiguous_file_is_rejected(dataset, tmp_path, file_name):
    content, message = INVALID_FILES[file_name]
    with pytest.raises(KvqaError, match=f"{file_name}.*{message}"):
        crawl_file(dataset, tmp_path / file_name, content)


def test_merged_cells_and_date_cells_are_read(dataset, tmp_path):
    rows = [["Author", "Title", "Year"], ["Al Roth", "Tides", date(1990, 11, 5)], [None, "Embers", 1991]]
    crawl_file(dataset, tmp_path / "books.xlsx", encode_workbook(merged_ranges=["A2:A3"], Books=rows))
    assert read_fact_values(dataset, "author") == {"Tides": ["Al Roth"], "Embers": ["Al Roth"]}
    assert read_fact_values(dataset, "publication_date") == {"Tides": ["1990-11-05"], "Embers": ["1991"]}


def test_cell_over_size_limit_is_rejected(dataset, tmp_path):
    with pytest.raises(KvqaError, match="line 3: a cell has over 10,000,000 characters"):
        crawl_file(dataset, tmp_path / "books.csv", "title,authors\nDune,Al Roth\nSalt," + "x" * 10_000_001)
