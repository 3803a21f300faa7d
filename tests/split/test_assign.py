"""The ratios of the splits, and their stability across rebuilds."""

from collections import Counter

import pytest

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.invariants import assert_dataset_invariants
from tests.support.results import read_anchors, read_rows


def read_assignment(dataset):
    return {row["anchor_id"]: row["split"] for row in read_rows(dataset, "splits")}


@pytest.mark.parametrize(("ratios", "expected"), [((80, 10, 10), (160, 20, 20)), ((0.75, 0, 0.25), (150, 0, 50))])
def test_ratios_are_met_with_groups(dataset, ratios, expected):
    records = [
        record | {"series": f"s{index // 3}" if index < 120 else ""}
        for index, record in enumerate(make_film_records(200))
    ]
    crawl_records(dataset, "movie", records)
    dataset.split(ratios=ratios)
    sizes = Counter(read_assignment(dataset).values())
    assert (sizes["train"], sizes["validation"], sizes["test"]) == expected
    test_group_sizes = Counter(row["group_id"] for row in read_rows(dataset, "splits") if row["split"] == "test")
    assert max(test_group_sizes.values()) == 3
    assert_dataset_invariants(dataset)


def test_anchors_keep_their_split_when_their_ids_change(films):
    def read_splits_by_label():
        assignment = read_assignment(films)
        return {label: assignment[row["entity_id"]] for label, row in read_anchors(films).items()}

    expected = read_splits_by_label()
    crawl_records(films, "movie", [record | {"imdb_id": ""} for record in make_film_records(120)])
    assert read_splits_by_label() == expected


def test_split_without_arguments_or_history_file_moves_no_anchor(films):
    films.split(ratios=(60, 20, 20), seed=7)
    crawl_records(films, "movie", make_film_records(200))
    expected = read_assignment(films)
    (films.path / "splits/history.parquet").unlink()
    films.split()
    assert read_assignment(films) == expected


def test_anchors_keep_their_split_when_the_dataset_shrinks_and_grows(films):
    original_assignment = read_assignment(films)
    crawl_records(films, "movie", make_film_records(400), limit=30)
    crawl_records(films, "movie", make_film_records(10))
    crawl_records(films, "movie", make_film_records(200))
    final_assignment = read_assignment(films)
    assert original_assignment.items() <= final_assignment.items()
    assert Counter(final_assignment.values()) == {"train": 160, "validation": 20, "test": 20}
    assert_dataset_invariants(films)
    films.split(fresh=True)
    assert read_assignment(films) != final_assignment


def test_limited_crawl_does_not_update_split_history(films):
    expected = read_assignment(films)
    crawl_records(films, "movie", make_film_records(120), limit=30)
    films.split(fresh=True)
    crawl_records(films, "movie", make_film_records(120))
    assert read_assignment(films) == expected


def test_group_that_merges_train_and_test_anchors_goes_to_train(films):
    assignment = read_assignment(films)
    train_id, test_id = (
        next(anchor_id for anchor_id in assignment if assignment[anchor_id] == split) for split in ("train", "test")
    )
    records = [
        record | {"series": "Saga" if f"imdb:{record['imdb_id']}" in (train_id, test_id) else ""}
        for record in make_film_records(120)
    ]
    result = crawl_records(films, "movie", records)
    assert read_assignment(films) == assignment | {test_id: "train"}
    assert test_id in result.stages[1].notes[0]


def test_new_seed_reassigns_anchors_and_regenerates_questions(films):
    original_assignment = read_assignment(films)
    assert [stage.stage for stage in films.split(seed=1).stages] == ["assign", "questions", "split"]
    assert read_assignment(films) != original_assignment
    assert_dataset_invariants(films)
