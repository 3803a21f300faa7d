"""The tables that all parts of the crawl share.

The source readers fill `SOURCE_ENTITIES`, `CLAIMS` and `SOURCE_IMAGE_REFS`. The `anchors` and `merge` packages update
them in place, and `assemble` writes them as the knowledge base. In every table, `source_index` is the position of a
source in `CrawlSettings.sources`.
"""

from kvqa_build.engine.tables import SharedTable

# One row for each source. `mapping_name` is its key under `sources` in the domain, and `source_name` is the name that
# `kb/facts.parquet` stores.
CRAWL_SOURCES = SharedTable(
    "crawl_sources", {"source_index": "UTINYINT", "mapping_name": "VARCHAR", "source_name": "VARCHAR"}
)

# One row for each relation of the domain.
DOMAIN_RELATIONS = SharedTable(
    "domain_relations",
    {
        "relation": "VARCHAR",
        "subject_types": "VARCHAR[]",
        "object_type": "VARCHAR",  # NULL if the values are literals
        "datatype": "VARCHAR",  # 'entity', 'date', 'quantity' or 'text'
        "unit": "VARCHAR",
        "is_open_ended": "BOOLEAN",
        "is_person": "BOOLEAN",  # the domain lists `object_type` under `people`
        "is_vocabulary": "BOOLEAN",  # the domain lists `object_type` under `vocabularies`
        "complete_in_mappings": "VARCHAR[]",  # the `mapping_name` of each source that lists all values
    },
)

# What each source says about an entity, apart from its claims. Merged entities have several rows with one `entity_id`.
SOURCE_ENTITIES = SharedTable(
    "source_entities",
    {
        "source_index": "UTINYINT",
        "entity_id": "VARCHAR",  # changes when entities are merged
        "original_id": "VARCHAR",  # the id in the source; NULL in a row that only contributes a label
        "label": "VARCHAR",
        "aliases": "VARCHAR[] DEFAULT []",
        "description": "VARCHAR",
        "is_anchor": "BOOLEAN DEFAULT false",
        "external_ids": "VARCHAR[] DEFAULT []",
        "shared_ids": "VARCHAR[] DEFAULT []",  # external ids that another entity also has, and owns
        # Set only for a name-only entity, which is a value that has a name but no id: the number of claims that use it.
        "name_use_count": "INTEGER",
    },
)

# What one source record says about a subject and relation, before validation.
CLAIMS = SharedTable(
    "claims",
    {
        "source_index": "UTINYINT",
        "subject_id": "VARCHAR",
        "relation": "VARCHAR",
        "object_id": "VARCHAR",  # NULL for a literal
        "value": "VARCHAR",  # a literal, or the name of a name-only entity
        "current": "BOOLEAN",
        "source_ref": "VARCHAR",
        "reject_reason": "VARCHAR",  # if set, the claim becomes a gap instead of a fact
        "record_id": "VARCHAR",  # distinguishes a source's records of one subject, such as the editions of a book
    },
)

# `ref` is a URL or a Wikimedia Commons file name, depending on `kind`.
SOURCE_IMAGE_REFS = SharedTable(
    "source_image_refs", {"source_index": "UTINYINT", "original_id": "VARCHAR", "kind": "VARCHAR", "ref": "VARCHAR"}
)

# Each catalogue adds the keys of its rows that only a name identifies, so that later catalogues generate different ids.
CATALOGUE_NAME_KEYS = SharedTable("catalogue_name_keys", {"identity_key": "VARCHAR"})

# From `assemble_knowledge_base`: the claims, with the label of each object as its `value`.
RESOLVED_CLAIMS = SharedTable("resolved_claims", tuple(CLAIMS.columns))
# From `assemble_knowledge_base`: one row for each entity of the knowledge base.
OUTPUT_ENTITIES = SharedTable("output_entities", (*SOURCE_ENTITIES.columns, "short_name", "type"))
