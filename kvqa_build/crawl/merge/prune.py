"""Delete the claims that are no longer needed after anchors or values have changed."""

from kvqa_build.crawl.tables import CLAIMS
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database


def prune_claims(db: Database, domain: Domain) -> None:
    """Keep only the claims about anchors and their neighbours, in the relations that apply to their types."""
    db.create_table_as(
        CLAIMS,
        """WITH relations_by_type AS (SELECT relation, unnest(subject_types) AS subject_type FROM domain_relations),
           anchor_relations AS (
               SELECT entity_id AS subject_id, relation FROM source_entities, relations_by_type
               WHERE is_anchor AND subject_type = $anchor_type),
           neighbour_relations AS (
               SELECT object_id AS subject_id, relations_by_type.relation
               FROM claims SEMI JOIN anchor_relations USING (subject_id, relation)
               JOIN domain_relations USING (relation) JOIN relations_by_type ON subject_type = object_type
               WHERE reject_reason IS NULL
                 AND object_id IN (SELECT entity_id FROM source_entities WHERE NOT is_corrupt_text(label)))
           FROM claims
           SEMI JOIN (FROM anchor_relations UNION ALL FROM neighbour_relations) USING (subject_id, relation)""",
        anchor_type=domain.anchor,
    )
