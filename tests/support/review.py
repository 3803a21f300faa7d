"""Export review samples and import verdicts."""

import csv

from tests.support.files import write_csv
from tests.support.results import read_rows


def export_sample_rows(dataset, path, sample_size):
    dataset.review_export(path, sample=sample_size)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def import_verdict_rows(dataset, reviewer, *rows, **options):
    return dataset.review_import(write_csv(dataset.path.parent / "verdicts.csv", rows), reviewer=reviewer, **options)


def read_question_ids(dataset):
    return {question["question_id"] for question in read_rows(dataset, "questions")}


def find_single_fact_row(sample_rows):
    """Return the first attribute question that has one supporting fact. The column `facts` has one line per fact."""
    return next(row for row in sample_rows if row["kind"] == "attribute" and "\n" not in row["facts"])
