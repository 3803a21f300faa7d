"""Crawling the Name Suggestion Index."""

import json

import pytest

from kvqa_build import KvqaError
from tests.support.nsi import make_nsi_entry
from tests.support.results import read_anchors, read_fact_values
from tests.support.wikidata import BUSINESS, make_item, write_dump_source

ENTRIES_BY_CATEGORY = {
    "brands/shop/supermarket": [
        make_nsi_entry("Acme", "Q1"),
        make_nsi_entry("アクメ", "Q1", region_code="jp"),
        make_nsi_entry("Corner", ""),
    ],
    "brands/shop/garden_furniture": [make_nsi_entry("Bench", "Q2")],
    "brands/amenity/atm": [make_nsi_entry("Acme Cash", "Q1", region_code="gb")],
    "brands/amenity/fast_food": [make_nsi_entry("Bun", "Q3", cuisine="burger;hot_dog")],
    "operators/amenity/school": [make_nsi_entry("Council", "Q4")],
}


@pytest.fixture
def nsi_source(tmp_path):
    path = tmp_path / "nsi.json"
    categories = {category: {"items": entries} for category, entries in ENTRIES_BY_CATEGORY.items()}
    path.write_text(json.dumps({"nsi": categories}))
    return f"nsi={path}"


def test_every_brand_is_an_anchor_when_nsi_is_only_source(dataset, nsi_source):
    dataset.crawl("business", nsi_source)
    assert read_fact_values(dataset, "type") == {
        "Acme": ["supermarket"],
        "Corner": ["supermarket"],
        "Bench": ["garden furniture shop"],
        "Bun": ["fast food restaurant"],
    }
    assert read_fact_values(dataset, "cuisine") == {"Bun": ["burger", "hot dog"]}


def test_nsi_adds_types_and_aliases_to_wikidata_anchors(dataset, nsi_source, tmp_path):
    dump_source = write_dump_source(tmp_path / "dump.json", [make_item("Q1", "Acme Stores Worldwide", P31=BUSINESS)])
    dataset.crawl("business", [dump_source, nsi_source])
    assert read_fact_values(dataset, "type") == {"Acme Stores Worldwide": ["supermarket"]}
    assert [row["aliases"] for row in read_anchors(dataset).values()] == [["Acme", "Acme Cash", "アクメ"]]


def test_wrong_file_of_nsi_package_is_rejected(dataset, tmp_path):
    path = tmp_path / "wikidata.json"
    path.write_text('{"wikidata": {}}')
    with pytest.raises(KvqaError, match=r"wikidata\.json: .*is not the nsi\.json"):
        dataset.crawl("business", f"nsi={path}")
