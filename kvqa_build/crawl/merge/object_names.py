"""Collect the names by which the objects of claims are compared."""

from kvqa_build.crawl.merge.tables import OBJECT_NAMES
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.names import shorten_names


def load_object_names(db: Database, domain: Domain, objects_query: str) -> None:
    """Create `OBJECT_NAMES` for the entities of `objects_query`, which selects (entity_id, type, claim_count)."""
    db.create_table_as(
        OBJECT_NAMES,
        f"""SELECT entity_id, type, label, label AS short_name, aliases, claim_count,
                   name_use_count IS NOT NULL AS is_name_only
            FROM source_entities JOIN ({objects_query}) objects(entity_id, type, claim_count) USING (entity_id)
            WHERE label IS NOT NULL""",
    )
    shorten_names(db, domain, OBJECT_NAMES)
