"""The queries for Wikidata, in standard SPARQL 1.1.

Every predicate is a constant, and every branch of a union repeats the keys. Engines differ in what they can push down
into a union, and an engine that cannot push the keys down scans the entire property.

The response cache is keyed by the exact text of a query. Any change to it, even to a variable name or to whitespace,
invalidates the responses that existing datasets have cached.
"""

import json
from collections.abc import Collection, Sequence
from string import digits

from kvqa_build.crawl.sources.wikidata.batches import KEYS_PLACEHOLDER, BatchQuery

# The values of `?part` in the entity query. For a statement, it is the property id.
LABEL_PART = "label"
ALIAS_PART = "alias"
DESCRIPTION_PART = "description"
REDIRECT_TARGET_PART = "redirect"
REDIRECT_SOURCE_PART = "former"

_PREFIXES = """\
PREFIX wd: <http://www.wikidata.org/entity/>
PREFIX p: <http://www.wikidata.org/prop/>
PREFIX ps: <http://www.wikidata.org/prop/statement/>
PREFIX psv: <http://www.wikidata.org/prop/statement/value/>
PREFIX pq: <http://www.wikidata.org/prop/qualifier/>
PREFIX wikibase: <http://wikiba.se/ontology#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX schema: <http://schema.org/>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
"""
_NOT_DEPRECATED = "?statement wikibase:rank ?rank . FILTER(?rank != wikibase:DeprecatedRank)"
_MAX_ID_SUFFIX_LENGTH = 3


def build_objects_query(property_id: str, title: str) -> BatchQuery:
    """Return a query that binds `?other` to each item that a key has as a value of `property_id`."""
    pattern = (
        f"?key p:{property_id} ?statement . ?statement ps:{property_id} ?other . {_NOT_DEPRECATED} "
        "FILTER(isIRI(?other))"
    )
    return BatchQuery(title, _format_union_query("?other", [pattern]))


def build_subjects_query(property_id: str, title: str, limit: int | None = None, id_suffix: str = "") -> BatchQuery:
    """Return a query that binds `?other` to each item that has a key as a value of `property_id`.

    `limit` selects the first items in the hash order that `--limit` uses. If a key has too many items for one
    response, the query is partitioned by `id_suffix`, the last characters of the items' ids.
    """

    def build_partitions() -> list[BatchQuery]:
        if len(id_suffix) >= _MAX_ID_SUFFIX_LENGTH or id_suffix.startswith("Q"):
            return []
        preceding_characters = f"{digits}Q" if id_suffix else digits
        return [
            build_subjects_query(property_id, title, limit, character + id_suffix) for character in preceding_characters
        ]

    pattern = f"?statement ps:{property_id} ?key . ?other p:{property_id} ?statement . {_NOT_DEPRECATED}"
    if id_suffix:
        pattern += f' FILTER(STRENDS(STR(?other), "{id_suffix}"))'
    modifiers = f' ORDER BY MD5(CONCAT("wikidata:", STRAFTER(STR(?other), "/entity/"))) LIMIT {limit}' if limit else ""
    text = _format_union_query("?other", [pattern], modifiers)
    return BatchQuery(title, text, build_partitions, is_limited=bool(limit))


def build_name_lookup_query() -> BatchQuery:
    """Return a query that binds `?other` to each item that has a key as its label or as an alias."""
    patterns = ["?other rdfs:label ?key", "?other skos:altLabel ?key"]
    return BatchQuery("Looking up names", _format_union_query("?other", patterns))


def build_entities_query(
    languages: Sequence[str], properties: Collection[str], literal_properties: Collection[str], *, are_anchors: bool
) -> BatchQuery:
    """Return a query for the names, redirects and statements of each key.

    The statements of `literal_properties` include the precision and calendar of a date, or the unit of a quantity.
    """
    language_filter = f"FILTER(LANG(?value) IN ({', '.join(map(json.dumps, languages))}))"
    patterns_by_part = {
        LABEL_PART: f"?key rdfs:label ?value {language_filter}",
        ALIAS_PART: f"?key skos:altLabel ?value {language_filter}",
        DESCRIPTION_PART: f"?key schema:description ?value {language_filter}",
        REDIRECT_TARGET_PART: "?key owl:sameAs ?value",
    }
    if are_anchors:
        patterns_by_part[REDIRECT_SOURCE_PART] = "?value owl:sameAs ?key"
        # These give a row for an anchor without data in `languages`, so that it is reported as nameless, not missing.
        patterns_by_part |= {"is named": "?key rdfs:label ?any", "is classed": "?key p:P31 ?any"}
    for property_id in sorted(properties):
        patterns_by_part[property_id] = _format_statement_pattern(
            property_id, is_literal=property_id in literal_properties
        )
    variables = "?part ?value ?statement ?rank ?end ?circumstance ?precision ?calendar ?unit"
    patterns = [f'{pattern} BIND("{part}" AS ?part)' for part, pattern in patterns_by_part.items()]
    title = "Fetching anchors" if are_anchors else "Fetching neighbours"
    return BatchQuery(title, _format_union_query(variables, patterns))


def _format_statement_pattern(property_id: str, *, is_literal: bool) -> str:
    # The qualifier P582 is "end time". P1480 is "sourcing circumstances", with values such as "presumably".
    pattern = (
        f"?key p:{property_id} ?statement . ?statement wikibase:rank ?rank ."
        f" OPTIONAL {{ ?statement ps:{property_id} ?value }}"
        " OPTIONAL { ?statement pq:P582 ?end } OPTIONAL { ?statement pq:P1480 ?circumstance }"
    )
    if is_literal:
        pattern += (
            f" OPTIONAL {{ ?statement psv:{property_id} ?time . ?time wikibase:timePrecision ?precision ."
            " OPTIONAL { ?time wikibase:timeCalendarModel ?calendar } }"
            f" OPTIONAL {{ ?statement psv:{property_id} ?quantity . ?quantity wikibase:quantityUnit ?unit }}"
        )
    return pattern


def _format_union_query(variables: str, patterns: Sequence[str], modifiers: str = "") -> str:
    branches = "\nUNION ".join(f"{{ {KEYS_PLACEHOLDER} {pattern} }}" for pattern in patterns)
    return f"{_PREFIXES}SELECT DISTINCT ?key {variables} WHERE {{\n{branches}\n}}{modifiers}"
