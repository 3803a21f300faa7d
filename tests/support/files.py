"""Read and write the text files that tests use."""

import csv
import gzip
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def read_gzip_lines(path):
    """Return the lines of a gzip-compressed file."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file]


def write_lines(path, *lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def write_csv(path, records):
    """Write a column for each key that any record has, in order of first appearance."""
    columns = list(dict.fromkeys(column for record in records for column in record))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(records)
    return path
