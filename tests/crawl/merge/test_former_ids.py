"""Keeping entity ids stable when the sources of a dataset change."""

from tests.support.catalogue import make_film_records
from tests.support.invariants import assert_dataset_invariants
from tests.support.merge import make_film_with_imdb_id
from tests.support.results import read_anchors, read_rows


def read_split_assignments(dataset):
    return {row["anchor_id"]: row["split"] for row in read_rows(dataset, "splits")}


def test_prepending_catalogue_does_not_change_ids(dataset, write_sources):
    original_source, new_source = write_sources([{"title": "Dusk"}], [{"title": "Dawn"}])
    dataset.crawl("movie", original_source)
    expected = read_anchors(dataset)["Dusk"]
    dataset.crawl("movie", [new_source, original_source])
    assert read_anchors(dataset)["Dusk"] == expected


def test_ids_and_splits_are_stable_when_sources_are_added_reordered_or_removed(dataset, write_sources):
    films = make_film_records(150)
    items = [
        make_film_with_imdb_id(f"Q{number}", film["title"], film["imdb_id"])
        for number, film in enumerate(films[50:], 1)
    ]
    catalogue_source, dump_source = write_sources(films[:100], items)
    dataset.crawl("movie", catalogue_source)
    dataset.split()
    catalogue_assignments = read_split_assignments(dataset)

    dataset.crawl("movie", [dump_source, catalogue_source])
    merged_assignments = read_split_assignments(dataset)
    assert len(merged_assignments) == 150
    assert catalogue_assignments.items() <= merged_assignments.items()
    assert_dataset_invariants(dataset)

    dataset.crawl("movie", dump_source, limit=5)
    dataset.crawl("movie", dump_source)
    assert read_split_assignments(dataset).items() <= merged_assignments.items()

    dataset.crawl("movie", [dump_source, catalogue_source])
    assert read_split_assignments(dataset) == merged_assignments
