"""The files of an RDF export, and the SPARQL query of each exported question."""

import json

import pytest
import rdflib
from pyoxigraph import Store

from kvqa_build import KvqaError
from kvqa_build.storage.schemas import KINDS
from tests.support.catalogue import make_word
from tests.support.cli import run_cli
from tests.support.results import read_directory_files, read_rows
from tests.support.wikidata import FILM, crawl_items, make_item, make_time


def make_film_item(number):
    """Return a film with one or two of the directors Q1 to Q5. The precision of its date varies from year to day."""
    director_count = 2 if number % 3 == 2 else 1
    return make_item(
        f"Q{number}",
        make_word(number),
        P31=FILM,
        P57=[f"Q{(number + offset) % 5 + 1}" for offset in range(director_count)],
        P577=make_time(f"+{1900 + number}-03-04", 9 + number % 3),
    )


def test_exported_queries_return_their_answers_in_oxigraph_and_rdflib(dataset, tmp_path):
    names = ['Ann "Q" O\'Hara', "Bo \\ } Zeta", "Čeněk\tŘíha", "Di > Vale", "Ed Okri"]
    people = [
        make_item(f"Q{number}", name, P569=make_time(f"+19{number}0-00-00", 9)) for number, name in enumerate(names, 1)
    ]
    crawl_items(dataset, "movie", people + [make_film_item(number) for number in range(10, 60)])
    dataset.questions(thin=False, mix={"compare": 0.1})
    dataset.split()
    assert {row["kind"] for row in read_rows(dataset, "questions")} == set(KINDS)
    graph_path, questions_path = dataset.export("rdf", tmp_path / "films.ttl").files
    questions = [json.loads(line) for line in questions_path.read_text("utf-8").splitlines()]
    assert len(questions) == len(read_rows(dataset, "questions"))

    store = Store()
    store.bulk_load(path=graph_path)
    for question in questions:
        assert sorted(row["answer"].value for row in store.query(question["sparql"])) == question["answers"]

    # rdflib is slow, so it runs only one query for each text outside the train split.
    graph = rdflib.Graph().parse(graph_path)
    questions_by_text = {question["question"]: question for question in questions if question["split"] != "train"}
    for question in questions_by_text.values():
        assert sorted(str(row.answer) for row in graph.query(question["sparql"])) == question["answers"]


def test_rdf_export_does_not_overwrite_files(films, tmp_path):
    output_directory = tmp_path / "new" / "rdf"
    assert run_cli("export", films.path, "--format=rdf", "--out", output_directory).returncode == 0
    assert sorted(path.name for path in output_directory.iterdir()) == ["kb.nt", "questions.jsonl"]
    (output_directory / "kb.nt").unlink()
    expected_files = read_directory_files(output_directory)
    with pytest.raises(KvqaError, match=r"questions\.jsonl: already exists"):
        films.export("rdf", output_directory)
    with pytest.raises(KvqaError, match="is a file"):
        films.export("rdf", output_directory / "questions.jsonl" / "inside")
    assert read_directory_files(output_directory) == expected_files
