"""The kinds of source: how each is specified, which files it reads, and which reader opens it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.catalogue.reader import CatalogueReader
from kvqa_build.crawl.sources.imdb import ImdbReader, find_imdb_files
from kvqa_build.crawl.sources.nsi import NsiReader
from kvqa_build.crawl.sources.openlibrary.dump import find_dump_files
from kvqa_build.crawl.sources.openlibrary.reader import OpenLibraryReader
from kvqa_build.crawl.sources.rdf.reader import open_rdf_file, save_graph
from kvqa_build.crawl.sources.wikidata.client import WIKIDATA_URL, validate_endpoint_url
from kvqa_build.crawl.sources.wikidata.reader import open_wikidata_dump, open_wikidata_endpoint
from kvqa_build.crawl.tables import CRAWL_SOURCES
from kvqa_build.domain.schema import Domain, SourceName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import InputError, KvqaError
from kvqa_build.network.options import NetworkOptions
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.manifest import Source, assign_source_names


@dataclass(frozen=True)
class _SourceKind:
    location_type: Literal["URL", "FILE", "DIRECTORY"]
    mapping_names: tuple[SourceName, ...]  # The domain must have one of these mappings.
    open_reader: Callable[[SourceContext], SourceReader]
    list_files: Callable[[Path], Collection[Path]] = lambda path: [path]


_SOURCE_KINDS = {
    "wikidata": _SourceKind("URL", ("wikidata",), open_wikidata_endpoint, lambda _: []),
    "wikidata-dump": _SourceKind("FILE", ("wikidata",), open_wikidata_dump),
    "imdb": _SourceKind("DIRECTORY", ("imdb",), ImdbReader, lambda directory: find_imdb_files(directory).values()),
    "catalogue": _SourceKind("FILE", ("catalogue",), CatalogueReader),
    "openlibrary": _SourceKind("DIRECTORY", ("openlibrary",), OpenLibraryReader, find_dump_files),
    "rdf": _SourceKind("FILE", ("rdf", "wikidata"), open_rdf_file),
    "nsi": _SourceKind("FILE", ("nsi",), NsiReader),
}


def parse_source(argument: object, directory: DatasetDirectory) -> Source:
    """Parse the string `KIND=LOCATION`. An rdflib graph is also accepted, and is copied into `directory`."""
    if not isinstance(argument, str):
        return Source("rdf", save_graph(argument, directory))
    kind_name, separator, location = argument.partition("=")
    if kind_name not in _SOURCE_KINDS:
        usages = [f"{name}={kind.location_type}" for name, kind in _SOURCE_KINDS.items()]
        raise KvqaError(f"{kind_name!r} is not a kind of source; use one of {', '.join(usages)}")
    location_type = _SOURCE_KINDS[kind_name].location_type
    if location_type == "URL":
        return Source(kind_name, validate_endpoint_url(location if separator else WIKIDATA_URL))
    if not location:
        raise KvqaError(f"the source {kind_name} needs a path: {kind_name}={location_type}")
    return Source(kind_name, directory.to_manifest_path(Path(location)))


def list_input_files(directory: DatasetDirectory, settings: CrawlSettings) -> list[str]:
    """Return the manifest paths of the source files and of the anchor list."""
    manifest_paths = [
        directory.to_manifest_path(path)
        for source in settings.sources
        for path in _SOURCE_KINDS[source.kind].list_files(directory.root / source.location)
    ]
    return [*manifest_paths, settings.anchors] if settings.anchors else manifest_paths


@contextmanager
def open_sources(
    workspace: Workspace, settings: CrawlSettings, domain: Domain, network_options: NetworkOptions
) -> Iterator[Sequence[SourceReader]]:
    """Yield a reader for each of `settings.sources`, in order, and create `CRAWL_SOURCES`."""
    _validate_sources_mapped(settings, domain, workspace.directory)
    source_indices = range(len(settings.sources))
    contexts = [SourceContext(workspace, settings, domain, network_options, index) for index in source_indices]
    # Endpoints are opened first, so that a missing `--contact` is reported before the long scan of a dump.
    contexts.sort(key=lambda context: _SOURCE_KINDS[context.source.kind].location_type != "URL")
    readers: list[SourceReader] = []
    with ExitStack() as stack:
        for context in contexts:
            with context.use_source_schema():
                reader = _SOURCE_KINDS[context.source.kind].open_reader(context)
                readers.append(stack.enter_context(closing(reader)))
        readers.sort(key=lambda reader: reader.context.source_index)
        mapping_names = [reader.mapping_name for reader in readers]
        workspace.source_names.extend(assign_source_names(mapping_names))
        records = zip(source_indices, mapping_names, workspace.source_names, strict=True)
        workspace.db.load_records(CRAWL_SOURCES, records, **CRAWL_SOURCES.columns)
        yield readers


def _validate_sources_mapped(settings: CrawlSettings, domain: Domain, directory: DatasetDirectory) -> None:
    mapped_kinds = [
        kind_name
        for kind_name, kind in _SOURCE_KINDS.items()
        if any(getattr(domain.sources, mapping_name) for mapping_name in kind.mapping_names)
    ]
    for source in settings.sources:
        if source.kind not in mapped_kinds:
            cause = f"the domain {domain.name!r} does not map the source {source.kind}, only {', '.join(mapped_kinds)}"
            raise InputError(directory.root / settings.domain, cause)
