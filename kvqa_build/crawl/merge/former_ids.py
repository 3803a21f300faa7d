"""Keep the id of each entity stable when sources are added, removed or reordered."""

from collections.abc import Sequence
from pathlib import Path

from kvqa_build.crawl.merge.entity_resolution import rename_entities
from kvqa_build.engine.workspace import Workspace
from kvqa_build.storage.schemas import FORMER_IDS


def restore_former_ids(workspace: Workspace, former_id_paths: Sequence[Path]) -> None:
    """Give each entity the id that it had in an earlier crawl. The paths are tables of entities, newest first."""
    db = workspace.db
    db.create_empty_table("former_entities", {**FORMER_IDS.columns, "file_index": "INTEGER"})
    for file_index, path in enumerate(former_id_paths):
        db.create_parquet_view("former_id_file", path)
        column_list = ", ".join(FORMER_IDS.columns)
        db.execute(f"INSERT INTO former_entities SELECT {column_list}, {file_index} FROM former_id_file")
    if not former_id_paths:
        return
    # A former id is not restored if it now belongs to another entity, or if this entity now has a different id of the
    # same scheme.
    rename_entities(
        db,
        """WITH current_ids AS (
               SELECT DISTINCT entity_id, unnest(list_append(external_ids, original_id)) AS external_id
               FROM source_entities),
           previous_ids AS (
               SELECT entity_id AS former_id, is_anchor, file_index,
                      unnest(list_append(external_ids, entity_id)) AS external_id
               FROM former_entities),
           matches AS (
               SELECT entity_id, former_id, is_anchor, file_index, bool_or(external_id = former_id) AS has_former_id
               FROM current_ids JOIN previous_ids USING (external_id)
               WHERE former_id = entity_id OR former_id NOT IN (SELECT entity_id FROM source_entities) GROUP BY ALL),
           best_matches AS (
               FROM matches
               WHERE has_former_id
                  OR former_id NOT IN (SELECT external_id FROM current_ids WHERE external_id IS NOT NULL)
                     AND NOT EXISTS (FROM current_ids WHERE current_ids.entity_id = matches.entity_id
                                                        AND get_id_scheme(external_id) = get_id_scheme(former_id))
               QUALIFY row_number() OVER (
                   PARTITION BY entity_id ORDER BY NOT is_anchor, file_index, former_id <> entity_id, former_id) = 1)
           SELECT entity_id, former_id FROM best_matches
           QUALIFY row_number() OVER (PARTITION BY former_id ORDER BY NOT has_former_id, entity_id) = 1""",
    )


def write_former_ids(workspace: Workspace, *, is_limited: bool) -> None:
    """Write the entities that are no longer in the knowledge base, because a later crawl may include them again.

    A limited crawl writes all former entities, because the next crawl ignores its `kb/entities.parquet`.
    """
    workspace.write_table(
        FORMER_IDS,
        """FROM former_entities
           WHERE external_ids <> [] AND ($is_limited OR entity_id NOT IN (SELECT entity_id FROM output_entities))
           QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY file_index) = 1""",
        is_limited=is_limited,
    )
