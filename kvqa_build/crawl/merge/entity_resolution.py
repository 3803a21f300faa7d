"""Merge the entities that share an external id. A shared name alone is never sufficient."""

from kvqa_build.algorithms.union_find import UnionFind
from kvqa_build.crawl.merge.tables import ID_RENAMES
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace


def merge_by_external_id(workspace: Workspace) -> None:
    db = workspace.db
    # Add the objects that no source has described under their id, because another source may name them.
    db.execute(
        """INSERT INTO source_entities (source_index, entity_id, original_id, external_ids)
           SELECT DISTINCT source_index, object_id, object_id, [object_id] FROM claims
           WHERE value IS NULL AND object_id IS NOT NULL AND object_id NOT IN (SELECT entity_id FROM source_entities)"""
    )
    db.create_view(
        "entities_by_id",
        "SELECT *, unnest(list_distinct(list_append(external_ids, original_id))) AS external_id FROM source_entities",
    )
    # An id is ambiguous if several entities of one source have it, or if one entity has several ids of a single-id
    # scheme. Wikidata gives one IMDb id to a film and to its new cut, and two IMDb ids to a film in two parts.
    db.create_table_as(
        "shared_id_owners",
        """WITH owners AS (
               SELECT external_id, source_index, entity_id, min(label) AS label,
                      flatten(list(list_append(aliases, label))) AS names
               FROM entities_by_id
               WHERE external_id IN (SELECT external_id FROM entities_by_id
                                     GROUP BY external_id HAVING min(entity_id) <> max(entity_id))
               GROUP BY external_id, source_index, entity_id)
           SELECT external_id, source_index, entity_id, normalize_name_compact(label) AS label_key,
                  [normalize_name_compact(name) FOR name IN names] AS name_keys,
                  external_id <> entity_id AND (
                      count(*) FILTER (external_id <> entity_id) OVER (PARTITION BY external_id, source_index) > 1
                      OR is_single_id_scheme(get_id_scheme(external_id))
                          AND get_id_scheme(external_id) <> get_id_scheme(entity_id)
                          AND count(*) OVER (PARTITION BY source_index, entity_id, get_id_scheme(external_id)) > 1)
                      AS is_ambiguous
           FROM owners""",
    )
    # An ambiguous id merges two entities only if they also share a name.
    merge_entities(
        db,
        """SELECT left_owner.entity_id, right_owner.entity_id
           FROM shared_id_owners left_owner JOIN shared_id_owners right_owner USING (external_id)
           WHERE (left_owner.source_index, left_owner.entity_id) < (right_owner.source_index, right_owner.entity_id)
             AND (NOT (left_owner.is_ambiguous OR right_owner.is_ambiguous)
                  OR list_has_any(left_owner.name_keys, right_owner.name_keys))
           ORDER BY left_owner.label_key IS DISTINCT FROM right_owner.label_key,
                    length(left_owner.entity_id || right_owner.entity_id),
                    left_owner.entity_id, right_owner.entity_id""",
    )
    _assign_shared_ids(workspace)


def merge_entities(db: Database, pairs_query: str) -> None:
    """Merge each pair of entity ids from `pairs_query`, in order, and create `ID_RENAMES`.

    A pair is skipped if merging it would combine two different ids of one namespace.
    """
    db.create_table_as("merge_pairs", f"FROM ({pairs_query}) pairs(left_id, right_id)")
    if not db.fetch_scalar("SELECT count(*) FROM merge_pairs"):
        db.create_empty_table(ID_RENAMES, ID_RENAMES.columns)
        return
    distinguishing_ids = _fetch_distinguishing_ids(db)
    components = UnionFind()
    for left_id, right_id in db.fetch_all("FROM merge_pairs"):
        left_ids = distinguishing_ids.get(components.find_root(left_id), {})
        right_ids = distinguishing_ids.get(components.find_root(right_id), {})
        if all(left_ids[namespace] == right_ids[namespace] for namespace in left_ids.keys() & right_ids.keys()):
            distinguishing_ids[components.union(left_id, right_id)] = left_ids | right_ids
    db.load_records("merge_components", components.iterate_roots(), entity_id="VARCHAR", root_id="VARCHAR")
    # A merged entity takes the id of an anchor, then of the first source, then a source id or the most used name.
    rename_entities(
        db,
        """SELECT entity_id, first(entity_id) OVER (
               PARTITION BY root_id ORDER BY NOT is_anchor, source_index, name_use_count DESC NULLS FIRST, entity_id)
               AS canonical_id
           FROM source_entities JOIN merge_components USING (entity_id)""",
    )


def rename_entities(db: Database, renames_query: str) -> None:
    """Replace entity ids in `source_entities` and `claims`. `renames_query` selects each old id and its new id.

    The old id of a subject becomes the `record_id` of its claims, so that conflicts between merged records are found.
    """
    db.create_table_as(
        ID_RENAMES, f"SELECT DISTINCT * FROM ({renames_query}) renames(old_id, new_id) WHERE old_id <> new_id"
    )
    if db.fetch_scalar("SELECT count(*) FROM id_renames"):
        db.execute(
            """UPDATE source_entities SET entity_id = new_id FROM id_renames WHERE entity_id = old_id;
               UPDATE claims SET object_id = new_id FROM id_renames WHERE object_id = old_id;
               UPDATE claims SET subject_id = new_id, record_id = coalesce(record_id, old_id)
               FROM id_renames WHERE subject_id = old_id"""
        )


def _fetch_distinguishing_ids(db: Database) -> dict[str, dict[str, str]]:
    """Map each entity in `merge_pairs` to its original id in each namespace, which is a single-id scheme or a source.

    Name-only entities, edition ids and ids that Wikidata has redirected do not distinguish entities.
    """
    rows = db.fetch_all(
        """WITH paired_entities AS (
               FROM source_entities WHERE entity_id IN (SELECT unnest([left_id, right_id]) FROM merge_pairs)),
           redirected_ids AS (
               SELECT external_id FROM (SELECT original_id, unnest(external_ids) AS external_id FROM paired_entities)
               WHERE external_id <> original_id AND get_id_scheme(external_id) = get_id_scheme(original_id))
           SELECT entity_id,
                  if(is_single_id_scheme(get_id_scheme(original_id)), get_id_scheme(original_id), source_index::VARCHAR)
                      AS namespace,
                  original_id
           FROM paired_entities
           WHERE name_use_count IS NULL AND NOT is_edition_scheme(get_id_scheme(original_id))
             AND original_id NOT IN (FROM redirected_ids)"""
    )
    distinguishing_ids: dict[str, dict[str, str]] = {}
    for entity_id, namespace, original_id in rows:
        distinguishing_ids.setdefault(entity_id, {})[namespace] = original_id
    return distinguishing_ids


def _assign_shared_ids(workspace: Workspace) -> None:
    """Give each id that several entities still have to one of them. The others move it to `shared_ids`.

    The owner is the entity whose original id it is, or else the one with the lowest (oldest) original id.
    """
    db = workspace.db
    db.create_table_as(
        "reassigned_ids",
        """SELECT DISTINCT entity_id, external_id, first(entity_id) OVER (
               PARTITION BY external_id ORDER BY external_id <> original_id, length(original_id), original_id)
               AS owner_id
           FROM entities_by_id WHERE external_id IN (SELECT external_id FROM shared_id_owners)
           QUALIFY entity_id <> owner_id""",
    )
    db.execute(
        """UPDATE source_entities
           SET shared_ids = removed_ids,
               external_ids = [id FOR id IN external_ids IF NOT list_contains(removed_ids, id)]
           FROM (SELECT entity_id, list(external_id) AS removed_ids FROM reassigned_ids GROUP BY entity_id) removals
           WHERE source_entities.entity_id = removals.entity_id"""
    )
    workspace.reject_rows(
        "SELECT 'id that another entity bears too (both are kept)', entity_id, external_id FROM reassigned_ids"
    )
