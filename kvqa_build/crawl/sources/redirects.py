"""Follow chains of ids that point to other ids, such as merged items and editions."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

_MAX_HOP_COUNT = 20


def resolve_redirects(db: Database, *, links_table: TableName, output_table: TableName) -> None:
    """Create `output_table(entity_id, target_id)` with the last id of each chain in `links_table`.

    `links_table` has the same columns. An id whose chain is a cycle is omitted.
    """
    db.create_table_as(
        output_table,
        f"""WITH RECURSIVE chains(entity_id, target_id, hop_count) AS (
                SELECT entity_id, target_id, 1 FROM {links_table}
                UNION SELECT chains.entity_id, next_link.target_id, hop_count + 1
                      FROM chains JOIN {links_table} next_link ON next_link.entity_id = chains.target_id
                      WHERE hop_count < $max_hop_count)
            SELECT entity_id, min(target_id) AS target_id FROM chains
            WHERE target_id NOT IN (SELECT entity_id FROM {links_table}) GROUP BY entity_id""",
        max_hop_count=_MAX_HOP_COUNT,
    )
