"""The tables through which `GraphReader` and a `GraphStore` exchange data, in the schema of their source."""

from kvqa_build.engine.tables import SharedTable

# From `GraphReader`: the entities that `GraphStore.fetch_entities` must fetch.
PENDING_ENTITIES = SharedTable("pending_entities", ("entity_id",))

# `GraphReader` creates the next three tables, and `GraphStore.fetch_entities` appends to them.
GRAPH_NODES = SharedTable(
    "graph_nodes",
    {
        "entity_id": "VARCHAR",
        "label": "VARCHAR",
        "aliases": "VARCHAR[]",
        "description": "VARCHAR",
        "same_as": "VARCHAR[]",  # other ids of the entity
    },
)
# The statements follow Wikibase's JSON data model.
GRAPH_STATEMENTS = SharedTable(
    "graph_statements",
    {
        "entity_id": "VARCHAR",
        "property": "VARCHAR",
        "statement_id": "VARCHAR",
        "rank": "VARCHAR",  # 'preferred', 'normal' or 'deprecated'
        "has_ended": "BOOLEAN",
        "is_uncertain": "BOOLEAN",
        "value_type": "VARCHAR",  # a Wikibase value type, or 'somevalue' (unknown) or 'novalue'
        "text": "VARCHAR",
        "precision": "INTEGER",
        "unit": "VARCHAR",
        "language": "VARCHAR",
    },
)
GRAPH_REDIRECTS = SharedTable("graph_redirects", {"entity_id": "VARCHAR", "target_id": "VARCHAR"})

# From the `GraphStore`: the direct classes of entities, and the direct superclasses of classes.
ENTITY_CLASSES = SharedTable("entity_classes", {"entity_id": "VARCHAR", "class_id": "VARCHAR"})
SUPERCLASS_LINKS = SharedTable("superclass_links", {"class_id": "VARCHAR", "superclass_id": "VARCHAR"})
