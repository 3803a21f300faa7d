"""Find the name under which each source of the crawl appears in the `sources` column of the facts."""

from collections.abc import Collection, Sequence
from itertools import chain, combinations

from msgspec import UNSET

from kvqa_build.engine.database import Database
from kvqa_build.storage.manifest import Source, StageRecord, assign_source_names


def get_source_names(db: Database, crawl_record: StageRecord, sources: Sequence[Source]) -> list[str]:
    """Return one name for each of `sources`. The names are inferred only if the manifest does not record them."""
    return _infer_source_names(db, sources) if crawl_record.source_names is UNSET else crawl_record.source_names


def _infer_source_names(db: Database, sources: Sequence[Source]) -> list[str]:
    """A source is named after its kind, except that an RDF file in Wikidata's data model is named `wikidata`.

    Only the facts show which RDF files those are. If the facts are ambiguous, this assumes that they are the last ones,
    because a public export then fails instead of publishing the labels of a restricted file.
    """
    rdf_indices = [index for index in reversed(range(len(sources))) if sources[index].kind == "rdf"]
    if not rdf_indices:
        return _assign_names(sources, wikidata_indices=())
    fact_source_lists = [names for (names,) in db.fetch_all("SELECT DISTINCT sources FROM facts")]

    # Assume just enough Wikidata files to account for every name in the facts.
    names_in_facts = set(chain.from_iterable(fact_source_lists))
    for wikidata_count in range(len(rdf_indices) + 1):
        default_names = _assign_names(sources, rdf_indices[:wikidata_count])
        if names_in_facts.issubset(default_names):
            break

    # A fact lists its sources in crawl order, which can show which of several RDF files they are.
    for wikidata_indices in combinations(rdf_indices, wikidata_count):
        names = _assign_names(sources, wikidata_indices)
        if all(_is_subsequence(fact_sources, names) for fact_sources in fact_source_lists):
            return names
    return default_names


def _assign_names(sources: Sequence[Source], wikidata_indices: Collection[int]) -> list[str]:
    return assign_source_names(
        "wikidata" if index in wikidata_indices else source.kind.removesuffix("-dump")
        for index, source in enumerate(sources)
    )


def _is_subsequence(names: list[str], all_names: Sequence[str]) -> bool:
    return names == [name for name in all_names if name in names]
