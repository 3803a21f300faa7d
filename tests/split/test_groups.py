"""Which anchors form a group that stays in one split."""

import pytest

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.results import read_anchors, read_rows
from tests.support.wikidata import FILM, crawl_items, make_item, make_string

BRAND = "Q431289"


def compute_groups(dataset):
    """Run `split`, and return the sorted labels of each group's anchors."""
    dataset.split()
    labels = {row["entity_id"]: label for label, row in read_anchors(dataset).items()}
    labels_by_group = {}
    for row in read_rows(dataset, "splits"):
        labels_by_group.setdefault(row["group_id"], set()).add(labels[row["anchor_id"]])
    return sorted(map(sorted, labels_by_group.values()))


def make_title_records(*titles):
    return [{"title": title} for title in titles]


def test_films_are_grouped_by_name_id_and_series(dataset):
    films = [("Fog", {}), ("FOG!", {"P179": "Q99"}), ("Mist", {"P179": "Q99"}), ("Alone", {})]
    films += [(title, {"P345": make_string("tt0000001")}) for title in ("Cut", "Recut")]
    items = [make_item(f"Q{number}", title, P31=FILM, **claims) for number, (title, claims) in enumerate(films, 1)]
    crawl_items(dataset, "movie", items)
    assert compute_groups(dataset) == [["Alone"], ["Cut", "Recut"], ["FOG!", "Fog", "Mist"]]


def test_brands_are_grouped_through_a_grandparent_that_is_not_an_anchor(dataset):
    brands = [make_item("Q1", "Left", P31=BRAND, P749="Q3"), make_item("Q2", "Right", P31=BRAND, P749="Q4")]
    crawl_items(dataset, "business", [*brands, make_item("Q3", "Middle", P749="Q4"), make_item("Q4", "Top")])
    assert compute_groups(dataset) == [["Left", "Right"]]


def test_brand_is_grouped_with_a_parent_that_has_only_a_name(dataset):
    crawl_records(dataset, "business", [{"name": "Acme"}, {"name": "Zip", "parent": "Acme, Inc."}, {"name": "Solo"}])
    assert compute_groups(dataset) == [["Acme", "Zip"], ["Solo"]]


@pytest.mark.parametrize(
    ("domain", "family_records"),
    [
        ("book", make_title_records("The Hobbit", "Hobbit, The", "HOBBIT: A Tale")),
        ("book", make_title_records("Mort (Discworld, #4)", "Eric (Discworld Book 9)")),
        ("movie", make_title_records("Mad Max", "Mad Max 2", "Mad Max: Fury Road")),
        ("book", make_title_records("Emma (A Club (Paperback))", "Emma (A Club (Hardcover))")),
        ("book", make_title_records("Ida and the Fox", "Ida and the Fox - Red Edition", "Ida and the Owl")),
        ("book", make_title_records("Titans 3", "Titans, Part 1: Dusk", "Titans Book 2")),
        ("business", [{"name": name} for name in ("Tesco", "Tesco Metro", "TESCO Extra Ltd")]),
        ("movie", make_title_records("Saw", "Saw II", "Saw V")),
        ("book", [{"title": "1984"}, {"title": "Nineteen Eighty-Four", "original_title": "1984"}]),
        ("movie", [{"title": "One", "series": "Pokémon"}, {"title": "Two", "series": "pokemon series"}]),
        ("business", [{"name": "Volkswagen", "aliases": "VW"}, {"name": "Seat", "parent": "VW"}]),
    ],
)
def test_family_is_detected_from_name_variants(dataset, domain, family_records):
    crawl_records(dataset, domain, [*family_records, {"name": "Apart"}])
    assert sorted(map(len, compute_groups(dataset))) == [1, len(family_records)]


def test_oversized_group_is_reported_with_its_connection(dataset):
    records = [record | {"series": "Saga" if index < 30 else ""} for index, record in enumerate(make_film_records(100))]
    crawl_records(dataset, "movie", records)
    assert "30 anchors. Its main connections are: series Saga" in dataset.split().stages[0].notes[0]
