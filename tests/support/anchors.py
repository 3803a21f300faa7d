"""Sample films for the tests of `--anchors`, and readers for the results of anchor selection."""

import csv

from tests.support.results import read_rows
from tests.support.wikidata import FILM, make_item, make_string, make_time

REVIEW_FILE_NAME = "anchors-to-check.csv"


def make_dated_film(item_id, title, *release_years, **claims):
    release_dates = [make_time(f"+{year}-00-00", 9) for year in release_years]
    return make_item(item_id, title, P31=FILM, P577=release_dates, **claims)


CANDIDATE_ITEMS = [
    make_dated_film("Q1", "Dune", 1984, 2021, P57="Q91", P345=make_string("tt0000001")),
    make_dated_film("Q2", "Dune", 2021, P57="Q92"),
    make_dated_film("Q3", "The Night Train", 1990),
    make_dated_film("Q4", "1984", 1956),
    make_dated_film("Q5", "Birdman (or Not)", 2014),
    make_dated_film("Q6", "Salt, Sea", 2001, aliases=["Sel et mer"]),
    make_dated_film("Q7", "=Equals", 2001),
    make_item("Q8", "Dune", P31="Q80"),
    make_item("Q9", "Sahara", P31="Q80"),
    make_item("Q91", "Al Roth"),
    make_item("Q92", "Bo Lind"),
]


def read_anchor_item_ids(dataset):
    return [row["entity_id"].removeprefix("wikidata:") for row in read_rows(dataset, "entities") if row["is_anchor"]]


def read_review_rows(dataset, file_name=REVIEW_FILE_NAME):
    """Return the rows of the file that a crawl writes when some listed anchors are unresolved."""
    with (dataset.path / file_name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
