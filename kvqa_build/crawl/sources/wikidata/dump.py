"""A `GraphStore` that reads a Wikidata JSON dump.

A dump is unsorted, so an entity may precede the entities that refer to it. One scan therefore writes a projection of
every entity to disk, with only the fields that the domain uses. All lookups then query that copy.
"""

import json
from collections.abc import Collection

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.graph.store import GraphMapping, GraphStore
from kvqa_build.crawl.sources.graph.tables import ENTITY_CLASSES, SUPERCLASS_LINKS
from kvqa_build.crawl.sources.wikidata.shards import ITEM_VALUE_SCHEMA, scan_dump
from kvqa_build.crawl.sources.wikidata.variants import list_id_spellings

# The schemas with which `from_json` reads a projected entity and the value of a statement.
_ENTITY_SCHEMA = {
    "labels": "MAP(VARCHAR, STRUCT(value VARCHAR))",
    "descriptions": "MAP(VARCHAR, STRUCT(value VARCHAR))",
    "aliases": "MAP(VARCHAR, STRUCT(value VARCHAR)[])",
    "claims": """MAP(VARCHAR, STRUCT(
        id VARCHAR, rank VARCHAR, qualifiers STRUCT(P582 STRUCT(snaktype VARCHAR)[], P1480 STRUCT(snaktype VARCHAR)[]),
        mainsnak STRUCT(snaktype VARCHAR, datavalue STRUCT(type VARCHAR, value JSON)))[])""",
}
_VALUE_SCHEMA = ITEM_VALUE_SCHEMA | dict.fromkeys(
    ("time", "precision", "amount", "unit", "text", "language"), "VARCHAR"
)


class DumpStore(GraphStore):
    def __init__(self, context: SourceContext, mapping: GraphMapping) -> None:
        super().__init__(context, mapping)
        db = self.db
        scan_dump(context, mapping.anchor_properties)
        # Concatenated dumps may contain an entity twice. Only its latest revision is used.
        db.create_table_as(
            "latest_revisions",
            """SELECT entity_id, max(lastrevid) AS latest_revision FROM dump_shards
               GROUP BY entity_id HAVING min(lastrevid) < latest_revision""",
        )
        db.create_view(
            "dump_entities",
            """FROM dump_shards LEFT JOIN latest_revisions USING (entity_id)
               WHERE latest_revision IS NULL OR lastrevid = latest_revision""",
        )
        db.create_view(ENTITY_CLASSES, "SELECT entity_id, unnest(classes) AS class_id FROM dump_entities")
        db.create_table_as(
            SUPERCLASS_LINKS, "SELECT entity_id AS class_id, unnest(superclasses) AS superclass_id FROM dump_entities"
        )

    def build_id_owner_query(self) -> str:
        spellings_by_property = list_id_spellings(self.db, self.mapping)
        records = ((property_id, text) for property_id, texts in spellings_by_property.items() for text in texts)
        self.db.load_records("id_spellings", records, property="VARCHAR", text="VARCHAR")
        queries = ["SELECT external_id FROM requested_ids WHERE starts_with(external_id, 'wikidata:')"]
        queries += [
            f"""SELECT entity_id FROM (
                    SELECT entity_id, unnest(json ->> '$.claims.{property_id}[*].mainsnak.datavalue.value') AS text
                    FROM dump_entities)
                WHERE text IN (SELECT text FROM id_spellings WHERE property = '{property_id}')"""
            for property_id in spellings_by_property
        ]
        return " UNION ".join(queries)

    def build_name_query(self) -> str:
        return """SELECT entity_id, unnest(list_concat(json ->> '$.labels.*.value', json ->> '$.aliases.*[*].value'))
                  FROM dump_entities"""

    def fetch_entities(self, properties: Collection[str], *, are_anchors: bool) -> None:
        self.db.create_table_as(
            "parsed_entities",
            """SELECT entity_id, from_json(max(json), $entity_schema) AS entity
               FROM dump_entities SEMI JOIN pending_entities USING (entity_id) GROUP BY entity_id""",
            entity_schema=json.dumps(_ENTITY_SCHEMA),
        )
        self.db.execute(
            """INSERT INTO graph_nodes
               SELECT entity_id, list_any_value([entity.labels[code].value FOR code IN $languages]) AS label,
                      [term.value FOR term IN flatten(
                          [list_append(entity.aliases[code], entity.labels[code]) FOR code IN $languages])] AS aliases,
                      list_any_value([entity.descriptions[code].value FOR code IN $languages]) AS description,
                      [] AS same_as
               FROM parsed_entities""",
            languages=self.context.settings.languages,
        )
        # The qualifier P582 is "end time", and P1480 is "sourcing circumstances".
        self.db.execute(
            r"""INSERT INTO graph_statements
                WITH statement_groups AS (
                    SELECT entity_id, unnest(map_entries(entity.claims)) AS entry FROM parsed_entities),
                statements AS (
                    SELECT entity_id, entry.key AS property, unnest(entry.value) AS statement FROM statement_groups
                    WHERE list_contains($properties::VARCHAR[], property)),
                parsed_statements AS (
                    SELECT *, statement.mainsnak.datavalue.type AS datavalue_type,
                           statement.mainsnak.datavalue.value AS raw_value,
                           from_json(raw_value, $value_schema) AS fields
                    FROM statements)
                SELECT entity_id, property,
                       coalesce(statement.id, get_local_id(entity_id) || '/' || property) AS statement_id,
                       coalesce(statement.rank, 'normal') AS rank,
                       has_snak_value(statement.qualifiers.P582) AS has_ended,
                       has_snak_value(statement.qualifiers.P1480) AS is_uncertain,
                       coalesce(datavalue_type, statement.mainsnak.snaktype) AS value_type,
                       CASE datavalue_type WHEN 'wikibase-entityid' THEN get_item_id(fields)
                                           WHEN 'string' THEN raw_value ->> '$'
                                           ELSE coalesce(fields.time, fields.amount, fields.text) END AS text,
                       try_cast(fields.precision AS INTEGER) AS precision,
                       nullif(regexp_extract(fields.unit, 'Q\d+$'), '') AS unit,
                       fields.language
                FROM parsed_statements""",
            properties=sorted(properties),
            value_schema=json.dumps(_VALUE_SCHEMA),
        )
