"""The whole pipeline on real films, brands and books, compared with a naive reading of the raw files."""

import csv
import gzip
import json
import random
import re
import shutil
from collections import Counter

import pytest

from kvqa_build import Dataset
from tests.support.cli import run_cli
from tests.support.files import read_gzip_lines
from tests.support.invariants import assert_dataset_invariants
from tests.support.results import read_all_tables, read_rows
from tests.support.wikidata import read_dump

SOURCES = {
    "movie": ("imdb", "imdb/popular"),
    "business": ("wikidata-dump", "wikidata-rebuilt/films-and-brands.json.gz"),
    "book": ("catalogue", "uchida-book-dataset/book30-listing-test.csv"),
}


@pytest.fixture(scope="module")
def datasets(real_data_directory, tmp_path_factory):
    parent_directory = tmp_path_factory.mktemp("real")
    for domain, (kind, path) in SOURCES.items():
        for command, *options in (
            ["crawl", "--domain", domain, "--source", f"{kind}={real_data_directory / path}"],
            ["questions"],
            ["split"],
        ):
            result = run_cli(command, parent_directory / domain, *options, "--threads", 2)
            assert result.returncode == 0, result.stderr
    return {domain: Dataset(parent_directory / domain) for domain in SOURCES}


def read_values_by_external_id(dataset, relation, scheme):
    """Return the values of `relation` for each subject, keyed by the subject's id in `scheme`."""
    external_ids = {row["entity_id"]: row["external_ids"] for row in read_rows(dataset, "entities")}
    values = {}
    for fact in read_rows(dataset, "facts"):
        if fact["relation"] == relation:
            (external_id,) = (value for value in external_ids[fact["subject_id"]] if value.startswith(scheme))
            values.setdefault(external_id.partition(":")[2], set()).add(fact["value"])
    return values


@pytest.mark.parametrize("domain", SOURCES)
def test_dataset_is_valid_and_answerable(datasets, domain):
    assert_dataset_invariants(datasets[domain])
    result = run_cli("baseline", datasets[domain].path, "--model=prior", "--model=lookup", "--oracle", "--json")
    prior, lookup = json.loads(result.stdout)["runs"]
    assert result.returncode == 0
    assert lookup["accuracy"] >= 0.97
    assert prior["by_kind"]["yes_no"]["accuracy"] == 0.5
    sizes = Counter(row["split"] for row in read_rows(datasets[domain], "splits"))
    assert sizes["test"] / sizes.total() == pytest.approx(0.1, abs=0.002)
    for row in read_rows(datasets[domain], "questions"):
        assert not re.search(r"\ufffd|[{}]|\b(Q\d{3,}|nm\d{7})\b", " ".join([row["question"], *row["answers"]]))


@pytest.mark.parametrize(("domain", "min_questions_per_anchor"), [("movie", 4), ("business", 3.5), ("book", 2)])
def test_audit_passes_and_anchors_keep_enough_questions(datasets, domain, min_questions_per_anchor):
    audit = datasets[domain].audit(full=True)
    assert [check.passed for check in audit.checks.values()] == [True] * 10
    assert audit.checks["blind_open"].value < 0.1
    questions = read_rows(datasets[domain], "questions")
    assert sum(row["kind"] == "yes_no" for row in questions) > 0.15 * len(questions)
    question_counts = Counter(row["anchor_id"] for row in questions)
    fact_counts = Counter(row["subject_id"] for row in read_rows(datasets[domain], "facts"))
    counts = [
        question_counts[row["anchor_id"]]
        for row in read_rows(datasets[domain], "splits")
        if fact_counts[row["anchor_id"]] >= 3 or domain == "book"
    ]
    assert counts.count(0) < 0.05 * len(counts)
    assert sum(counts) >= min_questions_per_anchor * len(counts)


def test_independent_source_confirms_no_answers(datasets, real_data_directory):
    records = map(json.loads, read_gzip_lines(real_data_directory / "movie-posters/omdb-metadata.jsonl.gz"))
    omdb = {f"imdb:{record.get('imdbID')}": record for record in records}
    fields = {"director": "Director", "writer": "Writer", "genre": "Genre", "release_date": "Year"}
    contradictions = [
        row["value"] in omdb[row["anchor_id"]].get(fields[row["relation"]], "")
        for row in read_rows(datasets["movie"], "questions")
        if row["kind"] == "yes_no" and row["answers"] == ["no"] and row["anchor_id"] in omdb
    ]
    assert len(contradictions) > 500
    assert sum(contradictions) < 0.01 * len(contradictions)


def test_new_anchors_move_only_the_groups_that_they_join(real_data_directory, dataset, tmp_path):
    lines = (real_data_directory / SOURCES["book"][1]).read_bytes().splitlines(keepends=True)
    assignments = []
    for part in (lines[: len(lines) * 10 // 11], lines):
        (tmp_path / "books.csv").write_bytes(b"".join(part))
        dataset.crawl("book", f"catalogue={tmp_path / 'books.csv'}")
        dataset.split()
        assignments.append({row["anchor_id"]: row for row in read_rows(dataset, "splits")})
    before, after = assignments
    extended_groups = {row["group_id"] for anchor_id, row in after.items() if anchor_id not in before}
    reassigned_rows = [
        after[anchor_id] for anchor_id, row in before.items() if after[anchor_id]["split"] != row["split"]
    ]
    assert all(row["group_id"] in extended_groups for row in reassigned_rows)
    assert sum(row["split"] == "test" for row in after.values()) / len(after) == pytest.approx(0.1, abs=0.002)


def test_directors_and_years_agree_with_imdb(datasets, real_data_directory):
    def read_imdb_file(name):
        return [line.split("\t") for line in read_gzip_lines(real_data_directory / f"imdb/popular/{name}.tsv.gz")[1:]]

    films = {row[0]: row for row in read_imdb_file("title.basics") if row[1] == "movie"}
    names = {row[0]: row[1] for row in read_imdb_file("name.basics")}
    credited = {row[0]: row[1].split(",") for row in read_imdb_file("title.crew") if row[0] in films}
    directors = {film: {names[person] for person in people if person in names} for film, people in credited.items()}
    assert len(films) > 4000
    assert read_values_by_external_id(datasets["movie"], "director", "imdb") == {
        film: people for film, people in directors.items() if people
    }
    years = {film: {row[5]} for film, row in films.items() if row[5] != "\\N"}
    assert read_values_by_external_id(datasets["movie"], "release_date", "imdb") == years
    for row in read_rows(datasets["movie"], "questions"):
        if row["relation"] == "director":
            assert all(person in names for person in credited[row["anchor_id"].removeprefix("imdb:")])


def test_authors_agree_with_the_catalogue(datasets, real_data_directory):
    with (real_data_directory / SOURCES["book"][1]).open(encoding="utf-8", errors="replace", newline="") as file:
        books = list(csv.reader(file))
    authors = {row[1][:10]: {" ".join(row[4].split())} for row in books if row[4] and "\ufffd" not in row[4]}
    assert read_values_by_external_id(datasets["book"], "author", "asin") == authors
    assert len(read_rows(datasets["book"], "splits")) == len(books) > 4000


@pytest.mark.parametrize(
    ("domain", "relation", "property_id"),
    [("movie", "director", "P57"), ("movie", "release_date", "P577"), ("business", "inception", "P571")],
)
def test_directors_and_years_agree_with_the_dump(real_data_directory, dataset, domain, relation, property_id):
    path = real_data_directory / SOURCES["business"][1]
    dataset.crawl(domain, f"wikidata-dump={path}")
    items = {item["id"]: item for item in read_dump(path)}
    expected = {}
    for row in read_rows(dataset, "entities"):
        key = row["entity_id"].removeprefix("wikidata:")
        for claim in items[key]["claims"].get(property_id, []) if row["is_anchor"] else []:
            value = claim["mainsnak"]["datavalue"]["value"]
            if value.get("precision", 0) >= 9:
                expected.setdefault(key, set()).add(value["time"][1 : 3 * value["precision"] - 22])
            elif value.get("id") in items:
                expected.setdefault(key, set()).add(items[value["id"]]["labels"]["en"]["value"])
    assert len(expected) > 600
    assert read_values_by_external_id(dataset, relation, "wikidata") == expected


@pytest.mark.parametrize("domain", SOURCES)
def test_row_order_and_threads_change_nothing(datasets, real_data_directory, tmp_path, domain):
    kind, name = SOURCES[domain]
    original, copy = real_data_directory / name, tmp_path / (real_data_directory / name).name
    if original.is_dir():
        copy.mkdir()
    for path in original.iterdir() if original.is_dir() else [original]:
        is_compressed = path.suffix == ".gz"
        lines = (gzip.decompress(path.read_bytes()) if is_compressed else path.read_bytes()).splitlines()
        start, end = {"imdb": (1, None), "wikidata-dump": (1, -2), "catalogue": (0, None)}[kind]
        lines[start:end] = random.Random(0).sample(lines[start:end], len(lines[start:end]))
        text = b"\n".join([*lines, b""])
        (copy / path.name if original.is_dir() else copy).write_bytes(gzip.compress(text, 1) if is_compressed else text)
    shuffled_dataset = Dataset(tmp_path / "shuffled", threads=1)
    shuffled_dataset.crawl(domain, f"{kind}={copy}")
    shuffled_dataset.split()
    assert read_all_tables(shuffled_dataset.path) == read_all_tables(datasets[domain].path)


@pytest.mark.parametrize(
    ("domain", "kind", "path"),
    [
        ("movie", "wikidata-dump", "wikidata/dump-2015-head.json.gz"),
        ("movie", "wikidata-dump", "wikidata/dump-head-wdsub.json.gz"),
        ("book", "wikidata-dump", "wikidata/entities-openrefine.json.gz"),
        ("movie", "imdb", "imdb/recent"),
        ("movie", "imdb", "imdb/mixed"),
        ("movie", "imdb", "imdb/head"),
        ("movie", "catalogue", "movie-posters/manifest.csv"),
        ("movie", "catalogue", "movie-posters/omdb-metadata.jsonl.gz"),
        ("book", "catalogue", "goodbooks-10k/books.csv.gz"),
        ("book", "catalogue", "book-covers-large/manifest.csv"),
        ("book", "catalogue", "book-covers-small/catalogue.csv.gz"),
        ("book", "catalogue", "book-covers-small/manifest.csv"),
        ("book", "catalogue", "book-crossing/BX-Books.reordered.csv.gz"),
        ("movie", "catalogue", "kaggle-movie-genre/MovieGenre.head.csv"),
        ("movie", "catalogue", "kaggle-movie-genre/MovieGenre.sample.csv"),
        ("book", "openlibrary", "openlibrary/dump-rows"),
        ("book", "openlibrary", "openlibrary/joined"),
        ("business", "nsi", "name-suggestion-index/nsi.json.gz"),
    ],
)
def test_other_real_files_give_questions(real_data_directory, dataset, domain, kind, path):
    crawl_counts = dataset.crawl(domain, f"{kind}={real_data_directory / path}").stages[0].counts
    assert dataset.questions().stages[-1].counts["questions"] >= crawl_counts["anchors"] > 0
    assert dataset.audit().passed


def test_imdb_with_wikidata_has_each_film_and_director_once(datasets, real_data_directory, tmp_path):
    merged = Dataset(shutil.copytree(datasets["movie"].path, tmp_path / "merged"))
    merged.crawl(
        "movie",
        [
            f"imdb={real_data_directory / SOURCES['movie'][1]}",
            f"wikidata-dump={real_data_directory / SOURCES['business'][1]}",
        ],
    )
    assert_dataset_invariants(merged)
    films = [row for row in read_rows(merged, "entities") if row["is_anchor"]]
    assert set(Counter(external_id for row in films for external_id in row["external_ids"]).values()) == {1}
    assert (
        sum({"imdb", "wikidata"} <= {external_id.split(":")[0] for external_id in row["external_ids"]} for row in films)
        > 2000
    )
    genres = [
        (row["subject_id"], row["value"].lower()) for row in read_rows(merged, "facts") if row["relation"] == "genre"
    ]
    assert len(set(genres)) == len(genres)
    directors = [
        (row["subject_id"], row["value"]) for row in read_rows(merged, "facts") if row["relation"] == "director"
    ]
    assert len(set(directors)) == len(directors)
    # If one director had two spellings, a film would have more directors than either source lists.
    counts_by_source = Counter(
        (row["subject_id"], source)
        for row in read_rows(merged, "facts")
        if row["relation"] == "director"
        for source in row["sources"]
    )
    conflicting_films = {
        row["subject_id"]
        for row in read_rows(merged, "gaps")
        if row["relation"] == "director" and "disagree" in row["reason"]
    }
    films_with_extra_directors = {
        film
        for film, count in Counter(film for film, _ in directors).items()
        if count > max(counts_by_source[film, "imdb"], counts_by_source[film, "wikidata"])
    }
    assert films_with_extra_directors <= conflicting_films
    assert len(films_with_extra_directors) < 20

    before, after = (
        {row["anchor_id"]: row for row in read_rows(dataset, "splits")} for dataset in (datasets["movie"], merged)
    )
    assert before.keys() <= after.keys()
    previous_splits = {}
    for anchor_id, row in before.items():
        previous_splits.setdefault(after[anchor_id]["group_id"], set()).add(row["split"])
    for anchor_id, row in before.items():
        assert after[anchor_id]["split"] == row["split"] or len(previous_splits[after[anchor_id]["group_id"]]) > 1
