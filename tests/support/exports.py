"""The input data of the export tests, and readers for the files of an export."""

import json

import pyarrow.parquet as pq

from tests.support.catalogue import make_film_records
from tests.support.results import read_directory_files

SPLITS = ("train", "validation", "test")
CATALOGUE_LICENCE = {"catalogue": "CC-BY-4.0"}

MARKUP_TEXT = '<b>| [x](y) "é'  # must be escaped in Markdown, HTML, JSON and CSV
POSTER_FILMS = [record | {"title": f"{record['title']} {MARKUP_TEXT}"} for record in make_film_records(40)]


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def read_parquet_rows(directory, pattern):
    """Return the rows of all files that match the glob `pattern`."""
    return [row for path in sorted(directory.glob(pattern)) for row in pq.read_table(path).to_pylist()]


def read_export_files(directory):
    """Map the relative path of each file to its content."""
    files = read_directory_files(directory)
    return {path.relative_to(directory).as_posix(): content for path, content in files.items()}


def read_export_text(directory):
    """Return the content of all files, except those in `images/`, as one string."""
    texts = (
        repr(pq.read_table(directory / name).to_pylist()) if name.endswith(".parquet") else content.decode()
        for name, content in read_export_files(directory).items()
        if not name.startswith("images/")
    )
    return "\n".join(texts)
