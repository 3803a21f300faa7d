"""`baseline` with the models `prior` and `lookup`."""

import json

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records, make_word
from tests.support.cli import run_cli
from tests.support.results import read_rows


def test_predictions_file_gets_the_reported_score(films):
    prior, lookup = films.baseline(["prior", "lookup"], oracle=True).runs
    assert (prior.by_kind["yes_no"].accuracy, prior.by_kind["identify"].accuracy) == (0.5, 0)
    assert [lookup.by_kind[kind].accuracy for kind in ("identify", "attribute", "yes_no")] == [1, 1, 1]
    assert films.score(prior.predictions).accuracy == prior.accuracy


def test_baseline_fails_when_a_relation_occurs_only_in_the_test_split(dataset):
    books = [{"asin": f"B{index:09}", "title": make_word(index)} for index in range(300)]
    crawl_records(dataset, "book", books)
    dataset.split()
    test_anchor_ids = {row["anchor_id"] for row in read_rows(dataset, "test")}
    for page_count, book in enumerate(books, 100):
        book["pages"] = str(page_count) if f"asin:{book['asin']}" in test_anchor_ids else ""
    crawl_records(dataset, "book", books)
    process = run_cli("baseline", dataset.path, "--model=lookup", "--oracle", "--json")
    assert (process.returncode, json.loads(process.stdout)["passed"]) == (1, False)


def test_lookup_without_links_requires_the_oracle_option(films):
    with pytest.raises(KvqaError, match="needs --oracle"):
        films.baseline("lookup")
