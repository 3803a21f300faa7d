"""Crawling RDF files and in-memory graphs."""

import json

import pytest
from rdflib import Graph

from kvqa_build import Dataset, KvqaError
from tests.support.files import write_csv
from tests.support.questions import generate_all_questions
from tests.support.results import read_anchors, read_fact_values, read_kb_tables, read_reject_reasons, read_rows
from tests.support.wikibase import write_rdf
from tests.support.wikidata import SAMPLE_ITEMS, crawl_items

PREFIXES = """\
@prefix : <http://example.org/> . @prefix s: <https://schema.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
TURTLE = f"""{PREFIXES}\
:Short rdfs:subClassOf s:Movie .
:dusk a :Short ; s:name "Dusk"@en-GB, "Crépuscule"@fr ; s:sameAs <https://www.imdb.com/title/tt0000001/> ;
    s:director :al, [ s:name "Bo Lind" ] ; s:genre "Drama" ; s:composer :ignored ;
    s:datePublished "1990"^^xsd:gYear ; s:duration "PT1H30M"^^xsd:duration .
:dawn a s:Movie ; rdfs:label "Dawn" ; s:datePublished "2001-02-03"^^xsd:date ; s:director :nameless .
:al s:name "Al Roth" ; s:birthDate "1950-05"^^xsd:gYearMonth .
"""


def crawl_rdf(dataset, file_name, text, *additional_sources):
    path = dataset.path.parent / file_name
    path.write_text(text, "utf-8")
    dataset.crawl("movie", [f"rdf={path}", *additional_sources])


def test_triples_are_mapped_to_domain_relations(dataset):
    crawl_rdf(dataset, "films.ttl", TURTLE)
    assert read_anchors(dataset)["Dusk"]["external_ids"] == ["imdb:tt0000001", "iri:http://example.org/dusk"]
    assert read_fact_values(dataset, "director") == {"Dusk": ["Al Roth", "Bo Lind"]}
    assert read_fact_values(dataset, "release_date") == {"Dusk": ["1990"], "Dawn": ["2001-02-03"]}
    assert read_fact_values(dataset, "runtime") == {"Dusk": ["90"]}
    assert read_fact_values(dataset, "birth_date") == {"Al Roth": ["1950-05"]}
    assert read_reject_reasons(dataset, "crawl") == {"value has no name in the source": 1}


@pytest.mark.parametrize(
    ("file_name", "syntax"), [("a.nt", "nt"), ("a.rdf", "xml"), ("a.jsonld", "json-ld"), ("a.trig", "trig")]
)
def test_every_syntax_produces_same_kb(dataset, tmp_path, file_name, syntax):
    crawl_rdf(dataset, "films.ttl", TURTLE)
    variant_dataset = Dataset(tmp_path / "variant")
    crawl_rdf(variant_dataset, file_name, Graph().parse(data=TURTLE).serialize(format=syntax))
    assert read_kb_tables(variant_dataset) == read_kb_tables(dataset)


def test_in_memory_graph_is_saved_for_rebuild(dataset, tmp_path):
    reference_dataset = Dataset(tmp_path / "reference")
    crawl_rdf(reference_dataset, "films.ttl", TURTLE)
    dataset.crawl("movie", Graph().parse(data=TURTLE))
    (dataset.path / "kb/facts.parquet").unlink()
    dataset.build()
    assert read_kb_tables(dataset) == read_kb_tables(reference_dataset)


def test_json_ld_blank_nodes_are_merged_only_by_external_id(dataset, tmp_path):
    def make_json_ld_film(director, **fields):
        return {
            "@context": "https://schema.org",
            "@type": "Movie",
            "name": "Dusk",
            "director": {"name": director},
            **fields,
        }

    films = [
        make_json_ld_film("Al Roth", sameAs="https://www.imdb.com/title/tt0000001/"),
        make_json_ld_film("Bo Lind"),
        make_json_ld_film("Cy Moss"),
    ]
    catalogue_path = write_csv(tmp_path / "years.csv", [{"imdb_id": "tt0000001", "year": 1990}])
    crawl_rdf(dataset, "pages.json", json.dumps(films), f"catalogue={catalogue_path}")
    values_by_subject = {}
    for row in read_rows(dataset, "facts"):
        values_by_subject.setdefault(row["subject_id"], []).append(row["value"])
    assert sorted(values_by_subject.values()) == [["Al Roth", "1990"], ["Bo Lind"], ["Cy Moss"]]


def test_values_are_validated_like_catalogue_cells(dataset):
    triples_by_title = {
        "Valid": 's:director :al, :alan ; s:inLanguage "en" ; s:actor [ a s:Role ; s:name "Hero" ; s:actor :al ]',
        "Blank": 's:director "N/A" ; s:datePublished "0000-00-00"^^xsd:date',
        "Vague": 's:director "Various" ; s:datePublished "1992-13-45"^^xsd:date',
        "Joined": 's:director "Al Roth, Bo Lind" ; s:genre "Drama, Crime" ; s:datePublished "19901105"^^xsd:date',
        "Mixed": 's:director "Al Roth"@en, "Bo Lind"@de',
    }
    films = "".join(
        f':{title} a s:Movie ; s:name "{title}" ; {triples} .\n' for title, triples in triples_by_title.items()
    )
    people = ':al s:name "Al Roth" ; s:sameAs :alan . :alan s:name "Alan Roth" .'
    crawl_rdf(dataset, "films.ttl", PREFIXES + films + people)
    generate_all_questions(dataset, "director", "genre", "release_date", "language", "cast")
    questions = read_rows(dataset, "questions")
    assert {(row["anchor_id"].rpartition("/")[2], row["relation"]): row["answers"] for row in questions} == {
        ("Valid", "director"): ["Al Roth"],
        ("Valid", "language"): ["English"],
        ("Valid", "cast"): ["Al Roth"],
    }


def test_wikidata_rdf_produces_same_kb_as_json_dump(dataset, tmp_path):
    reference_dataset = Dataset(tmp_path / "reference")
    crawl_items(reference_dataset, "movie", SAMPLE_ITEMS)
    dataset.crawl("movie", f"rdf={write_rdf(tmp_path / 'items.nt', SAMPLE_ITEMS)}")
    assert read_kb_tables(dataset) == read_kb_tables(reference_dataset)


# File name -> (content, expected error message)
INVALID_FILES = {
    "partial.ttl": (TURTLE[:-30], "line 8: is truncated"),
    "films.txt": (TURTLE, "does not indicate an RDF syntax"),
    "wrong_class.ttl": ("<a> a <b> .", "none of its nodes has the type schema:Movie"),
    "truthy.nt": ("<x:a> <http://www.wikidata.org/prop/direct/P31> <x:b> .", "use its full RDF"),
    "remote.jsonld": ('{"@context": "x:context", "name": "Dusk"}', "has a remote @context"),
    "partial.rdf": (
        Graph().parse(data=TURTLE).serialize(format="xml").rpartition("  <rdf:Description")[0],
        "truncated",
    ),
}


@pytest.mark.parametrize("file_name", INVALID_FILES)
def test_invalid_file_is_rejected(dataset, file_name):
    text, message = INVALID_FILES[file_name]
    with pytest.raises(KvqaError, match=f"{file_name}.*{message}"):
        crawl_rdf(dataset, file_name, text)
