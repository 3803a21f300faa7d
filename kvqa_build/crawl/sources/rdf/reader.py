"""Open an RDF file as a source. An rdflib graph is first saved as a file."""

import hashlib
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.graph.reader import GraphReader
from kvqa_build.crawl.sources.rdf.parser import RdfFile
from kvqa_build.crawl.sources.rdf.triple_store import TripleStore
from kvqa_build.crawl.sources.wikidata.batches import QueryFunction
from kvqa_build.crawl.sources.wikidata.client import QueryResult
from kvqa_build.crawl.sources.wikidata.reader import open_wikidata_engine
from kvqa_build.errors import InputError, KvqaError
from kvqa_build.storage.directory import DatasetDirectory

if TYPE_CHECKING:
    from pyoxigraph import Quad

_WIKIBASE_NAMESPACE = "http://wikiba.se/ontology#"
_WIKIDATA_TRUTHY_NAMESPACE = "http://www.wikidata.org/prop/direct/"


def save_graph(graph: object, directory: DatasetDirectory) -> str:
    """Save an rdflib graph in `directory`, so that `build` can read it again. Return the file's manifest path."""
    from rdflib import Graph

    if not isinstance(graph, Graph):
        raise KvqaError(
            f"a source must be a string such as 'imdb=DIRECTORY', or an rdflib graph; got {type(graph).__name__}"
        )
    lines = graph.serialize(format="nquads" if graph.context_aware else "nt", encoding="utf-8").splitlines()
    content = b"".join(line + b"\n" for line in sorted(lines))
    manifest_path = f"graphs/{hashlib.sha256(content).hexdigest()[:16]}.nq"
    directory.get_staging_path(manifest_path).write_bytes(content)
    return manifest_path


def open_rdf_file(context: SourceContext) -> SourceReader:
    """A file in Wikidata's full RDF model is queried like an endpoint, which preserves ranks, precisions and units."""
    file = RdfFile(context.path, context.workspace.temp_directory)
    mappings = context.domain.sources
    if mappings.wikidata and file.has_predicate(_WIKIBASE_NAMESPACE, "rank"):
        return open_wikidata_engine(context, _create_query_function(file.iterate_quads()))
    if not mappings.rdf:
        raise InputError(context.path, "is not in Wikidata's full RDF model, and the domain has no `rdf` mapping")
    empty_selection_reason = f"none of its nodes has the type {', '.join(mappings.rdf.classes)}"
    if file.contains_text(_WIKIDATA_TRUTHY_NAMESPACE):
        empty_selection_reason += "; Wikidata's truthy triples lack precision, units and end times, so use its full RDF"
    store = TripleStore(context, mappings.rdf, file.iterate_quads())
    return GraphReader(store, "rdf", empty_selection_reason, may_have_duplicates=True)


def _create_query_function(quads: Iterable["Quad"]) -> QueryFunction:
    """Load `quads` into an in-memory SPARQL engine. Return a function that runs a query on it."""
    from pyoxigraph import QueryResultsFormat, Store

    store = Store()
    store.bulk_extend(quads)

    def execute_query(query: str) -> QueryResult:
        solutions: Any = store.query(query, use_default_graph_as_union=True)
        return QueryResult(json.loads(solutions.serialize(format=QueryResultsFormat.JSON))["results"]["bindings"])

    return execute_query
