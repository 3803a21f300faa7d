"""Deciding which records of several sources describe the same entity."""

import pytest

from kvqa_build import KvqaError
from tests.support.files import write_lines
from tests.support.imdb import write_imdb
from tests.support.merge import BO_LIND_ITEM, DUSK_ITEMS, make_film_with_imdb_id
from tests.support.results import read_anchors, read_fact_values, read_reject_reasons, read_rows
from tests.support.wikidata import FILM, make_item, make_string, make_time


def count_split_groups(dataset):
    return len({row["group_id"] for row in read_rows(dataset, "splits")})


def test_equal_titles_are_not_merged_but_share_split_group(dataset, write_sources):
    dataset.crawl("movie", write_sources([make_item("Q1", "Dusk", P31=FILM)], [{"title": "Dusk"}], [{"title": "Dusk"}]))
    dataset.split()
    assert len(read_rows(dataset, "splits")) == 3
    assert count_split_groups(dataset) == 1


def test_directors_of_different_films_are_not_merged_by_name(dataset, write_sources):
    items = [
        make_film_with_imdb_id("Q1", "Dusk", "tt0000001", P57="Q2"),
        make_item("Q2", "Al Roth", P569=make_time("+1900-00-00", 9)),
    ]
    records = [
        {"imdb_id": 1, "title": "Dusk", "director": "Al Roth"},
        {"imdb_id": 2, "title": "Dawn", "director": "Al Roth"},
    ]
    dataset.crawl("movie", write_sources(items, records))
    facts = read_rows(dataset, "facts")
    director_ids = {fact["subject_id"]: fact["object_id"] for fact in facts if fact["relation"] == "director"}
    assert director_ids == {"wikidata:Q1": "wikidata:Q2", "imdb:tt0000002": "person:Al Roth"}


def test_people_with_different_ids_are_not_merged(dataset, imdb_source, write_sources):
    items = [
        make_film_with_imdb_id("Q1", "Dusk", "tt0000001", P57=["Q2", "Q3"]),
        make_item("Q2", "A. Volkovskiy", P345=make_string("nm0000009")),
        BO_LIND_ITEM,
    ]
    dataset.crawl("movie", [imdb_source, *write_sources(items)])
    assert read_fact_values(dataset, "director") == {"Dusk": ["A. Volkovskiy", "Andrey Volkovskiy", "The Duke"]}
    assert read_reject_reasons(dataset, "crawl") == {"no question: the sources disagree": 1}


def test_actors_with_same_name_and_different_ids_are_both_kept(dataset, write_sources, tmp_path):
    numbers = (1, 2)
    imdb_directory = write_imdb(
        tmp_path / "imdb",
        title_basics=[
            {"tconst": f"tt000000{number}", "titleType": "movie", "primaryTitle": f"Film {number}"}
            for number in numbers
        ],
        title_crew=[{"tconst": f"tt000000{number}", "directors": f"nm000000{number}"} for number in numbers],
        title_principals=[{"tconst": "tt0000002", "nconst": "nm0000002", "category": "actor"}],
        name_basics=[{"nconst": f"nm000000{number}", "primaryName": "Al Roth"} for number in numbers],
    )
    films = [
        make_film_with_imdb_id(f"Q{number}", f"Film {number}", f"tt000000{number}", P57="Q9", P161="Q9")
        for number in numbers
    ]
    person = make_item("Q9", "Al Roth", P345=make_string("nm0000001"))
    dataset.crawl("movie", [f"imdb={imdb_directory}", *write_sources([*films, person])])
    facts = [fact for fact in read_rows(dataset, "facts") if fact["subject_id"] == "imdb:tt0000002"]
    assert {(fact["relation"], fact["object_id"], fact["source"]) for fact in facts} == {
        ("director", "imdb:nm0000002", "imdb"),
        ("cast", "imdb:nm0000002", "imdb"),
        ("cast", "imdb:nm0000001", "wikidata"),
    }
    assert read_reject_reasons(dataset, "crawl") == {"namesake of a value that is kept": 1}


def test_duplicate_records_are_merged_by_any_shared_id(dataset, write_sources):
    record = {"imdb_id": "tt0000001", "wikidata_id": "Q1", "title": "Se7en"}
    records = [record, record, {"wikidata_id": "Q1", "title": "Seven"}]
    catalogue_source, dump_source = write_sources(records, [make_item("Q1", "Seven", P31=FILM)])
    for sources in ([catalogue_source], [catalogue_source, dump_source]):
        dataset.crawl("movie", sources)
        assert [row["entity_id"] for row in read_rows(dataset, "entities")] == ["imdb:tt0000001"]


def test_id_shared_by_two_items_is_assigned_by_name(dataset, imdb_source, write_sources):
    items = [make_film_with_imdb_id("Q1", "Dusk Redux", "tt0000001"), make_film_with_imdb_id("Q2", "Dusk", "tt0000001")]
    dataset.crawl("movie", [imdb_source, *write_sources(items)])
    assert {label: (row["external_ids"], row["shared_ids"]) for label, row in read_anchors(dataset).items()} == {
        "Dusk": (["imdb:tt0000001", "wikidata:Q2"], []),
        "Dusk Redux": (["wikidata:Q1"], ["imdb:tt0000001"]),
    }
    dataset.split()
    assert count_split_groups(dataset) == 1


def test_listed_id_selects_same_entity_in_other_sources(dataset, imdb_source, make_wikidata_source, tmp_path):
    wikidata_source = make_wikidata_source([*DUSK_ITEMS, make_film_with_imdb_id("Q9", "Dawn", "tt0000009")])
    dataset.crawl("movie", [imdb_source, wikidata_source], anchors=write_lines(tmp_path / "ids.txt", "Q1"))
    assert list(read_anchors(dataset)) == ["Dusk"]
    assert {row["source"] for row in read_rows(dataset, "facts")} == {"imdb", "wikidata"}


def test_duplicate_source_is_rejected(dataset, imdb_source):
    with pytest.raises(KvqaError, match="is given twice"):
        dataset.crawl("movie", [imdb_source, imdb_source])
