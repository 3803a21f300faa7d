"""A `GraphStore` that queries Wikidata with SPARQL, and converts its RDF model to the model of its JSON dumps."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.graph.dates import convert_to_wikibase_time
from kvqa_build.crawl.sources.graph.store import GraphMapping, GraphStore, StatementValue
from kvqa_build.crawl.sources.graph.tables import (
    ENTITY_CLASSES,
    GRAPH_NODES,
    GRAPH_REDIRECTS,
    GRAPH_STATEMENTS,
    SUPERCLASS_LINKS,
)
from kvqa_build.crawl.sources.wikidata import queries
from kvqa_build.crawl.sources.wikidata.batches import (
    BLANK_NODE,
    BatchQuery,
    BatchQueryRunner,
    decode_literal,
    encode_literal,
    get_literal_text,
)
from kvqa_build.crawl.sources.wikidata.response_cache import ResultRow
from kvqa_build.crawl.sources.wikidata.variants import list_id_spellings, list_name_spellings

_WIKIDATA_ID = re.compile(r"[QP][1-9]\d*")
_RDF_TIME = re.compile(r"-?\d{4,}-\d\d-\d\dT")
_UNKNOWN_VALUE_PREFIXES = (BLANK_NODE, "http://www.wikidata.org/.well-known/genid/")
_COMMONS_FILE_PREFIX = "http://commons.wikimedia.org/wiki/Special:FilePath/"
_INSTANCE_OF = "P31"
_SUBCLASS_OF = "P279"
_JULIAN_CALENDAR = "Q1985786"
_DIMENSIONLESS_UNIT = "Q199"
_LIMIT_MARGIN_FACTOR = 10  # A limited crawl fetches extra instances, because some may be of an excluded class.

_CLASSES_QUERY = queries.build_objects_query(_INSTANCE_OF, "Finding classes")
_SUPERCLASSES_QUERY = queries.build_objects_query(_SUBCLASS_OF, "Finding superclasses")
_SUBCLASSES_QUERY = queries.build_subjects_query(_SUBCLASS_OF, "Finding subclasses")

_Links = list[tuple[str, str]]  # Item ids in this module have no `wikidata:` prefix.
_RowsByPart = dict[str, list[ResultRow]]


class SparqlStore(GraphStore):
    def __init__(self, context: SourceContext, mapping: GraphMapping, runner: BatchQueryRunner) -> None:
        super().__init__(context, mapping)
        self._runner = runner

    def load_class_instances(self) -> None:
        root_class_ids = [class_id.removeprefix("wikidata:") for class_id in self.mapping.classes]
        superclass_links = _reverse_links(self._fetch_transitive_links(_SUBCLASSES_QUERY, root_class_ids))
        class_ids = [*root_class_ids, *(subclass_id for subclass_id, _ in superclass_links)]
        limit = self.context.settings.limit
        query = queries.build_subjects_query(_INSTANCE_OF, "Finding instances", limit and limit * _LIMIT_MARGIN_FACTOR)
        class_links = _reverse_links(self._fetch_links(query, class_ids))
        if self.mapping.excluded_classes:  # Exclusions also depend on an instance's other classes.
            self._fetch_classes(item_id for item_id, _ in class_links)
        else:
            self._create_class_tables(class_links, superclass_links)

    def build_id_owner_query(self) -> str:
        owner_ids: set[str] = set()
        for property_id, spellings in sorted(list_id_spellings(self.db, self.mapping).items()):
            query = queries.build_subjects_query(property_id, "Looking up ids")
            owner_ids.update(item_id for _, item_id in self._fetch_links(query, map(encode_literal, spellings)))
        self.db.load_records("id_owners", ([f"wikidata:{item_id}"] for item_id in owner_ids), entity_id="VARCHAR")
        return "FROM id_owners UNION FROM requested_ids WHERE starts_with(external_id, 'wikidata:')"

    def build_name_query(self) -> str:
        languages = self.context.settings.languages
        keys = (
            encode_literal(spelling, language)
            for (name,) in self.db.fetch_all("SELECT name FROM search_names")
            for spelling in list_name_spellings(name)
            for language in languages
        )
        name_links = self._fetch_links(queries.build_name_lookup_query(), keys)
        records = ((f"wikidata:{item_id}", get_literal_text(key)) for key, item_id in name_links)
        self.db.load_records("item_names", records, entity_id="VARCHAR", name="VARCHAR")
        self._fetch_classes(item_id for _, item_id in name_links)
        return "FROM item_names"

    def fetch_entities(self, properties: Collection[str], *, are_anchors: bool) -> None:
        db, languages = self.db, self.context.settings.languages
        query = queries.build_entities_query(
            languages, properties, self._get_literal_properties(), are_anchors=are_anchors
        )
        pending_rows = db.fetch_all("SELECT get_local_id(entity_id) FROM pending_entities")
        item_ids = (local_id for (local_id,) in pending_rows if _WIKIDATA_ID.fullmatch(local_id))
        nodes: list[tuple[Any, ...]] = []
        redirects: list[tuple[str, str]] = []

        def iterate_statements() -> Iterator[tuple[Any, ...]]:
            """Stream the statements, which are most of the data, and fill `nodes` and `redirects` in the same pass."""
            for item_id, rows in self._runner.fetch_rows(query, item_ids):
                entity_id = f"wikidata:{item_id}"
                rows_by_part = _group_rows_by_part(rows)
                if target_ids := _get_entity_ids(rows_by_part, queries.REDIRECT_TARGET_PART):
                    redirects.append((entity_id, target_ids[0]))
                elif rows_by_part:
                    nodes.append(_parse_node(entity_id, rows_by_part, languages))
                    for property_id in properties:
                        for row in rows_by_part.get(property_id, ()):
                            yield _parse_statement(entity_id, property_id, row)

        db.load_records("new_statements", iterate_statements(), **GRAPH_STATEMENTS.columns)
        db.load_records("new_nodes", nodes, **GRAPH_NODES.columns)
        db.load_records("new_redirects", redirects, **GRAPH_REDIRECTS.columns)
        # A statement with two end times is returned as two rows.
        db.execute(
            """INSERT INTO graph_statements SELECT DISTINCT * FROM new_statements;
               INSERT INTO graph_nodes SELECT DISTINCT * FROM new_nodes;
               INSERT INTO graph_redirects SELECT DISTINCT * FROM new_redirects"""
        )

    def _get_literal_properties(self) -> set[str]:
        return {
            property_id
            for relation, property_ids in self.mapping.relation_properties.items()
            if self.context.domain.relations[relation].literal
            for property_id in property_ids
        }

    def _fetch_links(self, query: BatchQuery, keys: Iterable[str]) -> _Links:
        """Return (key, item id) for each row in which `query` binds `?other` to an item."""
        return [
            (key, row["other"])
            for key, rows in self._runner.fetch_rows(query, keys)
            for row in rows
            if _WIKIDATA_ID.fullmatch(row["other"])
        ]

    def _fetch_transitive_links(self, query: BatchQuery, start_ids: Collection[str]) -> _Links:
        """Return all links reachable from `start_ids`. The search is breadth-first, because property paths time out."""
        links: _Links = []
        frontier_ids, visited_ids = set(start_ids), set(start_ids)
        while frontier_ids:
            new_links = self._fetch_links(query, frontier_ids)
            links += new_links
            frontier_ids = {item_id for _, item_id in new_links} - visited_ids
            visited_ids |= frontier_ids
        return links

    def _fetch_classes(self, item_ids: Iterable[str]) -> None:
        """Create the class tables with all classes of `item_ids`, and all superclasses of those."""
        class_links = self._fetch_links(_CLASSES_QUERY, item_ids)
        superclass_links = self._fetch_transitive_links(_SUPERCLASSES_QUERY, {class_id for _, class_id in class_links})
        self._create_class_tables(class_links, superclass_links)

    def _create_class_tables(self, class_links: _Links, superclass_links: _Links) -> None:
        for table, links in ((ENTITY_CLASSES, class_links), (SUPERCLASS_LINKS, superclass_links)):
            records = ((f"wikidata:{subject_id}", f"wikidata:{object_id}") for subject_id, object_id in links)
            self.db.load_records(table, records, **table.columns)


def _reverse_links(links: _Links) -> _Links:
    return [(item_id, key) for key, item_id in links]


def _group_rows_by_part(rows: list[ResultRow]) -> _RowsByPart:
    rows_by_part: _RowsByPart = {}
    for row in rows:
        rows_by_part.setdefault(get_literal_text(row["part"]), []).append(row)
    return rows_by_part


def _get_entity_ids(rows_by_part: _RowsByPart, part: str) -> list[str]:
    rows = rows_by_part.get(part, ())
    return sorted(f"wikidata:{row['value']}" for row in rows if _WIKIDATA_ID.fullmatch(row["value"]))


def _get_texts(rows_by_part: _RowsByPart, part: str, languages: Sequence[str]) -> list[str]:
    """Return the literals of `part`, in the order of `languages` and then alphabetically."""
    literals = sorted(filter(None, (decode_literal(row["value"]) for row in rows_by_part.get(part, ()))))
    return [text for language in languages for text, text_language in literals if text_language == language]


def _parse_node(entity_id: str, rows_by_part: _RowsByPart, languages: Sequence[str]) -> tuple[Any, ...]:
    """Return a record for `graph_nodes`. The labels in fallback languages become aliases."""
    labels = _get_texts(rows_by_part, queries.LABEL_PART, languages)
    aliases = [*labels[1:], *_get_texts(rows_by_part, queries.ALIAS_PART, languages)]
    descriptions = _get_texts(rows_by_part, queries.DESCRIPTION_PART, languages)
    same_as = _get_entity_ids(rows_by_part, queries.REDIRECT_SOURCE_PART)
    return entity_id, next(iter(labels), None), aliases, next(iter(descriptions), None), same_as


def _parse_statement(entity_id: str, property_id: str, row: ResultRow) -> tuple[Any, ...]:
    """Return a record for `graph_statements`."""
    statement_id = row["statement"].rpartition("/")[2].replace("-", "$", 1)  # JSON writes Q42-abc as Q42$abc.
    rank = row["rank"].rpartition("#")[2].removesuffix("Rank").lower()
    has_ended, is_uncertain = "end" in row, "circumstance" in row
    return entity_id, property_id, statement_id, rank, has_ended, is_uncertain, *_parse_value(row)


def _parse_value(row: ResultRow) -> StatementValue:
    if (term := row.get("value")) is None:
        return StatementValue("novalue")
    if term.startswith(_UNKNOWN_VALUE_PREFIXES):
        return StatementValue("somevalue")
    if not (literal := decode_literal(term)):
        if _WIKIDATA_ID.fullmatch(term):
            return StatementValue("wikibase-entityid", f"wikidata:{term}")
        if term.startswith(_COMMONS_FILE_PREFIX):
            return StatementValue("string", unquote(term.removeprefix(_COMMONS_FILE_PREFIX)))
        return StatementValue("string", term)
    text, language = literal
    if "unit" in row:
        return StatementValue("quantity", text, unit=None if row["unit"] == _DIMENSIONLESS_UNIT else row["unit"])
    if _RDF_TIME.match(text):
        precision = int(get_literal_text(row["precision"])) if "precision" in row else None
        is_julian = row.get("calendar") == _JULIAN_CALENDAR
        return StatementValue("time", convert_to_wikibase_time(text, precision or 0, is_julian=is_julian), precision)
    return StatementValue("monolingualtext", text, language=language) if language else StatementValue("string", text)
