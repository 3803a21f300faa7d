"""A public release omits whatever may not be republished."""

import json
import random
from collections import Counter

import pytest
from pyoxigraph import Store

from kvqa_build import Dataset, KvqaError
from tests.support.catalogue import make_film_records, make_word
from tests.support.exports import SPLITS, read_export_text, read_jsonl, read_parquet_rows
from tests.support.files import write_csv
from tests.support.imdb import write_imdb
from tests.support.results import read_rows
from tests.support.wikidata import FILM, make_item, make_string, write_dump_source

RESTRICTED_MARKER = "Hush"  # part of every name that only a restricted source has
IMDB_FILM_INDICES = range(90)
WIKIDATA_FILM_INDICES = range(30, 120)
PERSON_NAMES = {index: f"{make_word(5000 + index)} {make_word(6000 + index)}" for index in range(40)}
IMDB_ONLY_WRITER_NAMES = {8999 + index: f"{make_word(7000 + index)} {RESTRICTED_MARKER}" for index in range(9)}


def format_imdb_id(prefix, index):
    return f"{prefix}{index + 1:07}"


def write_imdb_source(directory, crews):
    """Every third film has a second writer that only IMDb lists."""
    titles, crew_rows = [], []
    for index in IMDB_FILM_INDICES:
        director_index, *writer_indices = crews[index]
        if index % 3 == 0:
            writer_indices.append(list(IMDB_ONLY_WRITER_NAMES)[index % 9])
        titles.append(
            {
                "tconst": format_imdb_id("tt", index),
                "titleType": "movie",
                "primaryTitle": f"{make_word(index)} {'Road' if index in WIKIDATA_FILM_INDICES else RESTRICTED_MARKER}",
                "originalTitle": f"{RESTRICTED_MARKER} {make_word(index)}",
                "isAdult": 0,
                "startYear": 1900 + index,
            }
        )
        crew_rows.append(
            {
                "tconst": format_imdb_id("tt", index),
                "directors": format_imdb_id("nm", director_index),
                "writers": ",".join(format_imdb_id("nm", writer_index) for writer_index in writer_indices),
            }
        )
    people = [
        {"nconst": format_imdb_id("nm", index), "primaryName": name}
        for index, name in (PERSON_NAMES | IMDB_ONLY_WRITER_NAMES).items()
    ]
    return f"imdb={write_imdb(directory, title_basics=titles, title_crew=crew_rows, name_basics=people)}"


def write_wikidata_source(path, crews):
    films = [
        make_item(
            f"Q{1000 + index}",
            f"{make_word(index)} Road",
            P31=FILM,
            P345=make_string(format_imdb_id("tt", index)),
            P57=f"Q{director_index + 1}",
            P58=f"Q{writer_index + 1}",
        )
        for index, (director_index, writer_index) in enumerate(crews)
        if index in WIKIDATA_FILM_INDICES
    ]
    people = [make_item(f"Q{index + 1}", name) for index, name in PERSON_NAMES.items()]
    return write_dump_source(path, films + people)


def write_templates(path, templates):
    path.write_text(json.dumps(templates))
    return path


def write_correct_predictions(path, questions):
    return write_csv(path, [{"question_id": row["question_id"], "answer": row["answers"][0]} for row in questions])


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    """A dataset from Wikidata, which is free, and from IMDb, which is restricted. They share 60 of 120 films."""
    directory = tmp_path_factory.mktemp("merged")
    rng = random.Random(0)
    crews = [(rng.randrange(20), rng.randrange(20, 40)) for _ in range(120)]  # the indices of director and writer
    sources = [write_wikidata_source(directory / "dump.json", crews), write_imdb_source(directory / "imdb", crews)]
    roles = ("director", "writer")
    templates = [
        {"id": "name", "identify": True, "wordings": "What is this called?"},
        *({"id": role, "ask": role, "wordings": f"Who is its {role}?"} for role in roles),
        *({"id": f"is_{role}", "verify": role, "wordings": f"Is {{value}} its {role}?"} for role in roles),
    ]
    dataset = Dataset(directory / "dataset")
    dataset.crawl("movie", sources)
    dataset.questions(templates=write_templates(directory / "custom.yaml", templates), mix={"yes_no": 0.5})
    dataset.split()
    return dataset


@pytest.fixture(scope="module")
def public_result(merged):
    return merged.export("hf", merged.path.parent / "public")


@pytest.fixture(scope="module")
def public_directory(merged, public_result):
    """The output directory of `public_result`."""
    return merged.path.parent / "public"


def test_public_release_contains_nothing_that_only_imdb_provides(merged, public_result, public_directory):
    assert public_result.passed
    text = read_export_text(public_directory)
    assert RESTRICTED_MARKER not in text
    assert "imdb:" not in text
    all_facts = read_rows(merged, "facts")
    free_fact_ids = {row["fact_id"] for row in all_facts if "wikidata" in row["sources"]}
    exported_facts = read_parquet_rows(public_directory, "kb/facts.parquet")
    assert {row["fact_id"] for row in exported_facts} == free_fact_ids
    assert {source for row in exported_facts for source in row["sources"]} == {"wikidata"}
    assert public_result.left_out["facts"] == len(all_facts) - len(free_fact_ids) > 0
    assert "--private includes them" in public_result.notes[0]


def test_question_is_omitted_with_its_fact_its_complete_source_or_its_pair(merged, public_result, public_directory):
    exported_rows, original_rows = read_parquet_rows(public_directory, "data/*"), read_rows(merged, "questions")
    assert public_result.left_out["questions on those"] == len(original_rows) - len(exported_rows)
    assert set(Counter(row["pair_id"] for row in exported_rows if row["pair_id"]).values()) == {2}

    # Only IMDb's lists of writers are complete, so even a No that cites only Wikidata's facts depends on IMDb.
    assert {row["template_id"] for row in original_rows} - {row["template_id"] for row in exported_rows} == {
        "is_writer"
    }

    free_fact_ids = {row["fact_id"] for row in read_parquet_rows(public_directory, "kb/facts.parquet")}
    expected_ids = {
        row["question_id"]
        for row in original_rows
        if row["template_id"] in ("director", "writer") and free_fact_ids >= set(row["fact_ids"])
    }
    assert {row["question_id"] for row in exported_rows if row["kind"] == "attribute"} == expected_ids


def test_predictions_on_a_release_are_scored_on_its_questions(merged, public_directory, tmp_path):
    exported_rows, original_rows = read_parquet_rows(public_directory, "data/test-*"), read_rows(merged, "test")
    omitted_count = len(original_rows) - len(exported_rows)
    assert omitted_count > 1

    release_predictions = write_correct_predictions(tmp_path / "release.csv", exported_rows[1:])
    score = merged.score(release_predictions)
    assert (score.count, score.missing) == (len(exported_rows), 1)
    assert (merged.path / score.release).exists()

    dataset_predictions = write_correct_predictions(tmp_path / "dataset.csv", original_rows)
    score = merged.score(dataset_predictions)
    assert (score.count, score.accuracy, score.release) == (len(original_rows), 1, None)

    score = merged.score(dataset_predictions, against=release_predictions)
    assert (score.count, score.comparison.better, score.other_splits) == (len(exported_rows), 1, omitted_count)


def test_public_export_fails_if_a_restricted_file_supplied_the_labels(dataset, tmp_path):
    records = make_film_records(20)
    restricted_records = [record | {"title": f"{RESTRICTED_MARKER} {record['title']}"} for record in records]
    paths = [write_csv(tmp_path / "restricted.csv", restricted_records), write_csv(tmp_path / "free.csv", records)]
    dataset.crawl("movie", [f"catalogue={path}" for path in paths])
    dataset.split()
    with pytest.raises(KvqaError, match=r"would contain its labels.*free sources first"):
        dataset.export("hf", tmp_path / "out", licences={"catalogue:2": "CC0"})


def test_relation_that_loses_a_value_is_marked_incomplete(public_directory):
    expected_ids = {f"wikidata:Q{1000 + index}" for index in range(30, 90, 3)}
    gaps = read_parquet_rows(public_directory, "kb/gaps.parquet")
    assert {row["subject_id"] for row in gaps if row["relation"] == "writer"} == expected_ids
    corpus = read_parquet_rows(public_directory, "corpus.parquet")
    assert {row["passage_id"] for row in corpus if "may be incomplete" in row["text"]} == expected_ids


@pytest.mark.parametrize("format_name", ["textkvqa", "rdf"])
def test_private_formats_warn_about_restricted_content_and_omit_it_if_public(merged, tmp_path, format_name):
    assert "NOT FOR PUBLISHING" in merged.export(format_name, tmp_path / "private").notes[0]
    assert RESTRICTED_MARKER in read_export_text(tmp_path / "private")
    output_directory = tmp_path / "public"
    merged.export(format_name, output_directory, public=True)
    assert RESTRICTED_MARKER not in read_export_text(output_directory)
    if format_name == "rdf":
        store = Store()
        store.bulk_load(path=output_directory / "kb.nt")
        for question in read_jsonl(output_directory / "questions.jsonl"):
            assert sorted(row["answer"].value for row in store.query(question["sparql"])) == question["answers"]


def test_private_release_is_labelled_and_credits_imdb(merged, tmp_path):
    assert merged.export("hf", tmp_path, public=False).counts["questions"] == len(read_rows(merged, "questions"))
    assert "license_name: private-use-only" in (tmp_path / "README.md").read_text()
    assert "Information courtesy of IMDb" in (tmp_path / "CREDITS.md").read_text()


def test_answers_that_become_frequent_through_omissions_are_downsampled(dataset, tmp_path):
    countries = ["France", "Japan", "Peru", "Kenya", "Norway"]
    restricted_relations = ("director", "writer", "composer", "cast")
    free_records, restricted_records = [], []
    for index, film in enumerate(make_film_records(400)):
        identity = {"imdb_id": film["imdb_id"], "title": film["title"]}
        series = f"{make_word(3000 + index)} Saga" if index < 60 else ""
        free_records.append(identity | {"country": countries[index % 5], "series": series})
        people = {relation: f"{make_word(index)} {relation.title()}" for relation in restricted_relations}
        restricted_records.append(identity | people)
    paths = [write_csv(tmp_path / "free.csv", free_records), write_csv(tmp_path / "restricted.csv", restricted_records)]
    dataset.crawl("movie", [f"catalogue={path}" for path in paths])
    templates = [
        {"id": relation, "ask": relation, "wordings": [f"What is its {relation}?", f"Which is its {relation}?"]}
        for relation in (*restricted_relations, "country", "series")
    ]
    dataset.questions(templates=write_templates(tmp_path / "custom.yaml", templates), per_image=9)
    dataset.split()

    output_directory = tmp_path / "out"
    result = dataset.export("jsonl", output_directory, public=True, licences={"catalogue": "CC0"})
    assert "--licence catalogue:2=" in result.notes[0]
    assert result.passed
    counts = Counter(row["relation"] for split in SPLITS for row in read_jsonl(output_directory / f"{split}.jsonl"))
    assert counts["series"] == 60
    assert counts["country"] + result.left_out["questions whose answer had become too common"] == 400
