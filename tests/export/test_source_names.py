"""An RDF file in Wikidata's data model counts as the source `wikidata`, at its own position in the crawl."""

import json

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import make_word
from tests.support.exports import read_export_text, read_jsonl
from tests.support.files import write_csv, write_lines
from tests.support.wikibase import write_rdf
from tests.support.wikidata import FILM, make_item, make_string

RESTRICTED_MARKER = "Hush"  # part of every name that only the restricted source has
IMDB_IDS = [f"tt{index + 1:07}" for index in range(12)]


def write_wikidata_rdf_source(directory):
    items = []
    for index, imdb_id in enumerate(IMDB_IDS):
        director_id = f"Q{100 + index}"
        items += [
            make_item(
                f"Q{1000 + index}", f"{make_word(index)} Road", P31=FILM, P345=make_string(imdb_id), P57=director_id
            ),
            make_item(director_id, f"{make_word(5000 + index)} Marlow"),
        ]
    return f"rdf={write_rdf(directory / 'wikidata.nt', items)}"


def write_restricted_catalogue_source(directory):
    records = [
        {"imdb_id": imdb_id, "title": f"{RESTRICTED_MARKER} {make_word(index)}", "writer": f"Ann {RESTRICTED_MARKER}"}
        for index, imdb_id in enumerate(IMDB_IDS)
    ]
    return f"catalogue={write_csv(directory / 'restricted.csv', records)}"


def write_restricted_rdf_source(directory):
    """The first film of the Wikidata source, with the same director, in schema.org's vocabulary."""
    path = write_lines(
        directory / "restricted.ttl",
        "@prefix schema: <http://schema.org/> .",
        f'<http://www.wikidata.org/entity/Q1000> a schema:Movie; schema:name "{RESTRICTED_MARKER} Road";',
        "    schema:director <http://www.wikidata.org/entity/Q100> .",
        f'<http://www.wikidata.org/entity/Q100> schema:name "{make_word(5000)} Marlow" .',
    )
    return f"rdf={path}"


def remove_recorded_source_names(dataset):
    path = dataset.path / "manifest.json"
    manifest = json.loads(path.read_bytes())
    del manifest["stages"]["crawl"]["source_names"]
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("write_restricted_source", "has_recorded_names"),
    [
        (write_restricted_catalogue_source, True),
        (write_restricted_catalogue_source, False),
        (write_restricted_rdf_source, False),
    ],
)
def test_public_export_succeeds_if_wikidata_rdf_file_precedes_restricted_source(
    dataset, tmp_path, write_restricted_source, has_recorded_names
):
    dataset.crawl("movie", [write_wikidata_rdf_source(tmp_path), write_restricted_source(tmp_path)])
    dataset.split()
    if not has_recorded_names:
        remove_recorded_source_names(dataset)
    output_directory = tmp_path / "out"
    result = dataset.export("jsonl", output_directory, public=True)
    assert result.counts["questions"] > 0
    assert {row["source"] for row in read_jsonl(output_directory / "kb/facts.jsonl")} == {"wikidata"}
    assert RESTRICTED_MARKER not in read_export_text(output_directory)


def test_public_export_fails_if_restricted_rdf_file_precedes_wikidata_rdf_file(dataset, tmp_path):
    dataset.crawl("movie", [write_restricted_rdf_source(tmp_path), write_wikidata_rdf_source(tmp_path)])
    dataset.split()
    remove_recorded_source_names(dataset)
    with pytest.raises(KvqaError, match=r"the source rdf has no known licence.*crawled before a free source"):
        dataset.export("jsonl", tmp_path / "out", public=True)
