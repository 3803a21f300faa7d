"""Crawl real Wikidata items from a real SPARQL server, and compare the KB with that of their dump."""

import gzip
import json
from itertools import cycle

import pytest
from pyoxigraph import RdfFormat, Store, parse

from kvqa_build import Dataset
from tests.support.files import write_lines
from tests.support.results import read_kb_tables, read_rows
from tests.support.sparql_server import BUSY_RESPONSES, TIMEOUT_RESPONSES, start_oxigraph
from tests.support.wikibase import write_rdf
from tests.support.wikidata import read_dump

DUMP_PATH = "wikidata-rebuilt/films-and-brands.json.gz"
# The names and statements of one item, without the generated ids of value nodes and unknown values.
ITEM_TRIPLES_QUERY = """
    PREFIX wikibase: <http://wikiba.se/ontology#>
    SELECT ?subject ?predicate ?value ?detail ?amount {
        ?subject ?predicate ?object
        FILTER(REGEX(STR(?subject), "/entity/(statement/)?%s(-|$)", "i"))
        FILTER(REGEX(STR(?predicate), "/prop/((direct|statement|qualifier)/(value/)?)?P|#(rank|label|altLabel)$"))
        OPTIONAL { VALUES ?detail { wikibase:timeValue wikibase:timePrecision wikibase:timeCalendarModel
                                    wikibase:quantityAmount wikibase:quantityUnit } ?object ?detail ?amount }
        FILTER(BOUND(?detail) || !CONTAINS(STR(?predicate), "/value/"))
        BIND(IF(BOUND(?detail) || isBlank(?object) || CONTAINS(STR(?object), "/genid/"), "", ?object) AS ?value)
    }"""


@pytest.fixture(scope="module")
def sparql_server(real_data_directory, tmp_path_factory):
    """Overrides the empty server behind the `proxy` fixture with one that contains the items of the dump."""
    directory = tmp_path_factory.mktemp("oxigraph")
    triples_path = write_rdf(directory / "items.nt", read_dump(real_data_directory / DUMP_PATH))
    with start_oxigraph(directory / "store", triples_path) as server:
        yield server


@pytest.fixture(scope="module")
def dump_datasets(real_data_directory, tmp_path_factory):
    datasets = {domain: Dataset(tmp_path_factory.mktemp(domain)) for domain in ("movie", "business")}
    for domain, dataset in datasets.items():
        dataset.crawl(domain, f"wikidata-dump={real_data_directory / DUMP_PATH}")
    return datasets


@pytest.mark.parametrize("item_id", ["Q42", "Q8413", "Q182397", "Q51605722"])
def test_write_rdf_matches_wikidata_turtle(real_data_directory, tmp_path, item_id):
    def query_item_triples(content, rdf_format):
        store = Store()
        store.extend(parse(content, rdf_format))
        return {tuple(map(str, row)) for row in store.query(ITEM_TRIPLES_QUERY % item_id)}

    def read_item_file(extension):
        (path,) = (real_data_directory / "wikidata/json-and-turtle").glob(f"{item_id}.{extension}*")
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    converted_path = write_rdf(tmp_path / "converted.nt", json.loads(read_item_file("json"))["entities"].values())
    expected = query_item_triples(read_item_file("ttl"), RdfFormat.TURTLE)
    assert len(expected) > 20
    assert query_item_triples(converted_path.read_bytes(), RdfFormat.N_TRIPLES) == expected


@pytest.mark.parametrize("domain", ["movie", "business"])
def test_endpoint_crawl_matches_dump_crawl_with_few_requests(dataset, proxy, dump_datasets, domain):
    counts = dataset.crawl(domain, f"wikidata={proxy.url}").stages[0].counts
    assert read_kb_tables(dataset) == read_kb_tables(dump_datasets[domain])
    assert len(proxy.requests) <= counts["anchors"] / 20


def test_endpoint_crawl_matches_dump_crawl_if_every_third_request_fails(dataset, proxy, dump_datasets, sleep_durations):
    failures = TIMEOUT_RESPONSES | BUSY_RESPONSES
    response_factories = cycle(failures.values())
    proxy.corrupt_response = lambda request_number, body: None if request_number % 3 else next(response_factories)(body)
    dataset.crawl("business", f"wikidata={proxy.url}")
    assert read_kb_tables(dataset) == read_kb_tables(dump_datasets["business"])
    assert len(proxy.requests) >= 3 * len(failures)


@pytest.mark.parametrize("dump_name", ["dump-2015-head", "dump-head-wdsub", "dump-opentapioca", "entities-openrefine"])
def test_json_dump_and_its_rdf_produce_same_kb(real_data_directory, dataset, tmp_path, dump_name):
    """Every item of the dump is an anchor, with relations of all value types."""
    dump_path = real_data_directory / f"wikidata/{dump_name}.json.gz"
    items = [entity for entity in read_dump(dump_path) if entity["id"].startswith("Q")]
    relations = {
        "p31": {"object": "other"},
        "p17": {"object": "other"},
        "p6": {"object": "other"},
        "p569": {"literal": "date"},
        "p571": {"literal": "date"},
        "p1082": {"literal": "quantity"},
        "p1448": {"literal": "text"},
    }
    definition = {
        "name": "thing",
        "anchor": "thing",
        "relations": relations,
        "sources": {"wikidata": {"classes": "Q5", "relations": {name: name.upper() for name in relations}}},
    }
    domain_path = write_lines(tmp_path / "thing.yaml", json.dumps(definition))
    anchors_path = write_lines(tmp_path / "ids.txt", *(item["id"] for item in items))
    dataset.crawl(domain_path, f"wikidata-dump={dump_path}", anchors=anchors_path)
    rdf_dataset = Dataset(tmp_path / "rdf")
    rdf_dataset.crawl(domain_path, f"rdf={write_rdf(tmp_path / 'items.nt', items)}", anchors=anchors_path)
    assert len(read_rows(dataset, "facts")) > 50
    for table in ("entities", "facts", "gaps"):
        assert read_rows(rdf_dataset, table) == read_rows(dataset, table)
