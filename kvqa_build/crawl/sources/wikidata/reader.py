"""Open Wikidata as a source. A JSON dump and a SPARQL endpoint provide the same statements to `GraphReader`."""

from collections.abc import Iterable

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.graph.reader import GraphReader
from kvqa_build.crawl.sources.graph.store import GraphMapping, GraphStore
from kvqa_build.crawl.sources.wikidata.batches import BatchQueryRunner, QueryFunction
from kvqa_build.crawl.sources.wikidata.client import SparqlClient
from kvqa_build.crawl.sources.wikidata.dump import DumpStore
from kvqa_build.crawl.sources.wikidata.response_cache import ResponseCache
from kvqa_build.crawl.sources.wikidata.sparql import SparqlStore
from kvqa_build.domain.schema import Domain


class _EndpointReader(GraphReader):
    is_remote = True

    def __init__(self, store: GraphStore, cache: ResponseCache) -> None:
        reason = f"{_format_empty_selection_reason(store)}, according to the cached responses (--refresh updates them)"
        super().__init__(store, "wikidata", reason)
        self._cache = cache

    def commit_cache(self) -> None:
        self._cache.commit_refresh()

    def close(self) -> None:
        self._cache.close()


def open_wikidata_dump(context: SourceContext) -> SourceReader:
    store = DumpStore(context, _build_graph_mapping(context.domain))
    return GraphReader(store, "wikidata", _format_empty_selection_reason(store))


def open_wikidata_endpoint(context: SourceContext) -> SourceReader:
    url, workspace, options = context.source.location, context.workspace, context.network_options
    cache = ResponseCache.for_endpoint(url, workspace.directory.root, refresh=options.refresh)
    client = SparqlClient(url, options.contact, workspace.progress)
    if cache.is_empty:
        client.require_contact()
    runner = BatchQueryRunner(url, client.execute_query, cache, workspace.progress)
    return _EndpointReader(SparqlStore(context, _build_graph_mapping(context.domain), runner), cache)


def open_wikidata_engine(context: SourceContext, execute_query: QueryFunction) -> SourceReader:
    """Open Wikidata's RDF in an in-process SPARQL engine, whose responses are cached only in memory."""
    runner = BatchQueryRunner(str(context.path), execute_query, ResponseCache(None), context.workspace.progress)
    store = SparqlStore(context, _build_graph_mapping(context.domain), runner)
    return GraphReader(store, "wikidata", _format_empty_selection_reason(store))


def _build_graph_mapping(domain: Domain) -> GraphMapping:
    mapping = domain.sources.wikidata
    assert mapping
    return GraphMapping(
        classes=_convert_to_entity_ids(mapping.classes),
        relation_properties=mapping.relations,
        id_properties=mapping.ids,
        unit_factors=mapping.units,
        excluded_classes=_convert_to_entity_ids(mapping.except_classes),
        too_general_values={name: _convert_to_entity_ids(item_ids) for name, item_ids in mapping.too_general.items()},
        edition_properties=mapping.edition_of,
        edition_relations=mapping.of_editions,
        image_properties=mapping.pictures,
    )


def _convert_to_entity_ids(item_ids: Iterable[str]) -> list[str]:
    return [f"wikidata:{item_id}" for item_id in item_ids]


def _format_empty_selection_reason(store: GraphStore) -> str:
    class_list = ", ".join(class_id.removeprefix("wikidata:") for class_id in store.mapping.classes)
    return f"none of its items is an instance of {class_list} or of a subclass"
