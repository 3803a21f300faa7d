"""A `GraphStore` of RDF triples, which uses the classes and predicates of the domain's `rdf` mapping."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.external_ids import load_parsed_ids, reject_invalid_ids
from kvqa_build.crawl.sources.graph.store import GraphMapping, GraphStore, StatementValue
from kvqa_build.crawl.sources.graph.tables import ENTITY_CLASSES, SUPERCLASS_LINKS
from kvqa_build.crawl.sources.rdf.terms import convert_iri_to_id, get_unit_factors, normalize_iri, parse_literal
from kvqa_build.domain.schema import Domain, RdfMapping

if TYPE_CHECKING:
    from pyoxigraph import Quad

_BLANK_NODE_HASH_DEPTH = 2


class TripleStore(GraphStore):
    def __init__(self, context: SourceContext, rdf_mapping: RdfMapping, quads: Iterable["Quad"]) -> None:
        super().__init__(context, _build_graph_mapping(rdf_mapping, context.domain))
        metadata_predicates = _list_metadata_predicates(rdf_mapping)
        self.db.load_records(
            "metadata_predicates", metadata_predicates, property="VARCHAR", field="VARCHAR", priority="INTEGER"
        )
        predicates = self.mapping.anchor_properties | {predicate for predicate, _, _ in metadata_predicates}
        self.db.load_records(
            "source_triples",
            self._iterate_triples(quads, predicates),
            entity_id="VARCHAR",
            property="VARCHAR",
            value_type="VARCHAR",
            text="VARCHAR",
            precision="INTEGER",
            unit="VARCHAR",
            language="VARCHAR",
        )
        self.db.execute("DELETE FROM source_triples WHERE text = ''")
        self._assign_blank_node_ids()
        self._bypass_role_nodes()
        self._extract_metadata()
        self._extract_equivalent_ids()
        self._create_all_nodes()

    def build_id_owner_query(self) -> str:
        return """FROM requested_ids
                  UNION SELECT entity_id FROM equivalent_ids WHERE external_id IN (FROM requested_ids)"""

    def build_name_query(self) -> str:
        return "SELECT entity_id, unnest(aliases) FROM all_nodes"

    def fetch_entities(self, properties: Collection[str], *, are_anchors: bool) -> None:
        self.db.execute(
            """INSERT INTO graph_nodes BY NAME FROM all_nodes SEMI JOIN pending_entities USING (entity_id);
               INSERT INTO graph_statements BY NAME
               SELECT *, get_local_id(entity_id) || ' ' || property AS statement_id, 'normal' AS rank,
                      false AS has_ended, false AS is_uncertain
               FROM source_triples SEMI JOIN pending_entities USING (entity_id)"""
        )

    def _iterate_triples(self, quads: Iterable["Quad"], predicates: Collection[str]) -> Iterator[tuple[object, ...]]:
        from pyoxigraph import BlankNode, Literal, NamedNode

        def get_node_id(term: object) -> str:
            if isinstance(term, NamedNode):
                return convert_iri_to_id(term.value)
            return f"blank:{term.value if isinstance(term, BlankNode) else ''}"

        languages = self.context.settings.languages
        for quad in quads:
            if (predicate := normalize_iri(quad.predicate.value)) in predicates:
                if isinstance(term := quad.object, Literal):
                    value = parse_literal(term.value.strip(), term.datatype.value, term.language, languages)
                else:
                    value = StatementValue("wikibase-entityid", get_node_id(term))
                yield get_node_id(quad.subject), predicate, *value

    def _assign_blank_node_ids(self) -> None:
        """Replace the parser's blank node labels, which differ between runs, with a hash of each node's triples.

        Each further pass includes the hashes of the blank nodes that a node points to.
        """
        self.db.create_table_as("blank_nodes", "SELECT NULL::VARCHAR AS blank_label, NULL::VARCHAR AS node_id")
        stable_object = """if(value_type = 'wikibase-entityid' AND starts_with(text, 'blank:'),
                              coalesce(object_nodes.node_id, 'node:'), text)"""
        for _ in range(_BLANK_NODE_HASH_DEPTH):
            self.db.create_table_as(
                "blank_nodes",
                f"""SELECT entity_id AS blank_label, 'node:' || compute_id_hash(array_to_string(
                               to_sorted_set(list(property || ' ' || {stable_object})), '|')) AS node_id
                    FROM source_triples LEFT JOIN blank_nodes object_nodes ON object_nodes.blank_label = text
                    WHERE starts_with(entity_id, 'blank:') GROUP BY entity_id""",
            )
        self.db.create_table_as(
            "source_triples",
            f"""SELECT DISTINCT source_triples.* REPLACE (
                       coalesce(subject_nodes.node_id, entity_id) AS entity_id, {stable_object} AS text)
                FROM source_triples
                LEFT JOIN blank_nodes object_nodes ON object_nodes.blank_label = text
                LEFT JOIN blank_nodes subject_nodes ON subject_nodes.blank_label = entity_id""",
        )

    def _bypass_role_nodes(self) -> None:
        """Link a film directly to its actor if they are connected by a schema.org Role, which names the character."""
        self.db.execute(
            """CREATE TABLE role_links AS
               SELECT link.entity_id AS subject_id, link.property AS link_property, link.text AS role_id, role_triple
               FROM source_triples link
               JOIN source_triples role_triple
                   ON role_triple.entity_id = link.text AND role_triple.property = link.property
               WHERE link.text IN (SELECT entity_id FROM source_triples WHERE text LIKE 'iri:http://schema.org/%Role');
               DELETE FROM source_triples USING role_links
               WHERE entity_id = subject_id AND property = link_property AND text = role_id;
               INSERT INTO source_triples
               SELECT unnest(struct_update(role_triple, entity_id := subject_id)) FROM role_links"""
        )

    def _extract_metadata(self) -> None:
        """Create table `node_metadata` from the triples that give names, ids and classes, and the two class tables."""
        self.db.create_table_as(
            "node_metadata",
            """SELECT entity_id, field, value_type = 'string' AS is_string,
                      if(is_string, normalize_whitespace(text), text) AS text,
                      (list_position($languages, coalesce(language, 'mul')), priority, text) AS preference_order
               FROM source_triples JOIN metadata_predicates USING (property)
               WHERE list_contains($languages, coalesce(language, 'mul'))""",
            languages=self.context.settings.languages,
        )
        self.db.create_table_as(
            ENTITY_CLASSES, "SELECT entity_id, text AS class_id FROM node_metadata WHERE field = 'class'"
        )
        self.db.create_table_as(
            SUPERCLASS_LINKS,
            "SELECT entity_id AS class_id, text AS superclass_id FROM node_metadata WHERE field = 'superclass'",
        )

    def _extract_equivalent_ids(self) -> None:
        """Create table `equivalent_ids(entity_id, external_id)`."""
        db = self.db
        load_parsed_ids(
            db, "SELECT entity_id, split_part(field, ':', 2), text FROM node_metadata WHERE starts_with(field, 'id:')"
        )
        reject_invalid_ids(self.context.workspace)
        # JSON-LD often gives a link as a string instead of an IRI.
        string_links = db.fetch_all(
            """SELECT entity_id, text FROM node_metadata
               WHERE field = 'same_as' AND is_string AND starts_with(text, 'http')"""
        )
        records = ((entity_id, convert_iri_to_id(url)) for entity_id, url in string_links)
        db.load_records("string_link_ids", records, entity_id="VARCHAR", external_id="VARCHAR")
        db.create_table_as(
            "equivalent_ids",
            """FROM string_link_ids UNION SELECT entity_id, unnest(ids) FROM parsed_ids
               UNION SELECT entity_id, text FROM node_metadata WHERE field = 'same_as' AND NOT is_string""",
        )

    def _create_all_nodes(self) -> None:
        """Create table `all_nodes`, which has the columns of `graph_nodes`."""
        self.db.create_table_as(
            "all_nodes",
            """SELECT entity_id, label, coalesce(aliases, []) AS aliases, description, coalesce(ids, []) AS same_as
               FROM (SELECT DISTINCT entity_id FROM source_triples)
               LEFT JOIN (SELECT entity_id, list(external_id) AS ids FROM equivalent_ids GROUP BY entity_id)
                   USING (entity_id)
               LEFT JOIN (SELECT entity_id, arg_min(text, preference_order) FILTER (field = 'label') AS label,
                                 list(text) FILTER (field IN ('label', 'alias')) AS aliases,
                                 arg_min(text, preference_order) FILTER (field = 'description') AS description
                          FROM node_metadata WHERE is_string GROUP BY entity_id) USING (entity_id)""",
        )


def _expand_terms(rdf_mapping: RdfMapping, terms: Iterable[str]) -> list[str]:
    return [normalize_iri(rdf_mapping.expand_term(term)) for term in terms]


def _build_graph_mapping(rdf_mapping: RdfMapping, domain: Domain) -> GraphMapping:
    return GraphMapping(
        classes=[convert_iri_to_id(iri) for iri in _expand_terms(rdf_mapping, rdf_mapping.classes)],
        relation_properties={name: _expand_terms(rdf_mapping, terms) for name, terms in rdf_mapping.relations.items()},
        id_properties={},  # The store reads the ids itself, and provides them as `same_as`.
        unit_factors={name: get_unit_factors(relation.unit) for name, relation in domain.relations.items()},
    )


def _list_metadata_predicates(rdf_mapping: RdfMapping) -> list[tuple[str, str, int]]:
    """Return (IRI, field, priority) for each predicate that gives a name, id or class. Priority 0 is preferred."""
    terms_by_field = {
        "label": rdf_mapping.labels,
        "alias": rdf_mapping.aliases,
        "description": rdf_mapping.descriptions,
        "same_as": rdf_mapping.same_as,
        "class": rdf_mapping.instance_of,
        "superclass": rdf_mapping.subclass_of,
        **{f"id:{scheme}": terms for scheme, terms in rdf_mapping.ids.items()},
    }
    return [
        (iri, field, priority)
        for field, terms in terms_by_field.items()
        for priority, iri in enumerate(_expand_terms(rdf_mapping, terms))
    ]
