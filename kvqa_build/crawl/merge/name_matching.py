"""Match values by name. Names are compared only among the values that records give for one subject and relation."""

from kvqa_build.crawl.merge.entity_resolution import merge_entities
from kvqa_build.crawl.merge.object_names import load_object_names
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace

# The match levels, from the strongest to the weakest.
_SAME_LABEL, _SAME_ALIAS, _SIMILAR_SPELLING = range(3)


def merge_values_by_name(workspace: Workspace, domain: Domain) -> bool:
    """Merge or replace the values in `possible_conflicts` whose names match. Return whether any names match."""
    db = workspace.db
    db.execute_script(__package__)
    _create_name_keys(db, domain)
    _find_name_matches(db)
    if not db.fetch_scalar("SELECT count(*) FROM name_matches"):
        return False
    _mark_id_conflicts(db)
    _create_match_details_view(db)
    # Two entities with ids are the same entity if they match for any subject.
    _merge_matches(
        db,
        """SELECT left_id, right_id FROM match_details
           WHERE left_source_index <> right_source_index AND left_id < right_id AND NOT has_id_conflict
             AND NOT (left_entity.is_name_only OR right_entity.is_name_only)
             AND NOT (left_entity.is_anchor AND right_entity.is_anchor)
           GROUP BY left_id, right_id ORDER BY min(match_level), count(*) DESC, left_id, right_id""",
    )
    # A name-only entity must match the same entity for all its subjects, because it may otherwise include a namesake.
    _merge_matches(
        db,
        """SELECT left_id, min(right_id) FROM match_details
           JOIN (SELECT object_id AS left_id, count(DISTINCT subject_id) AS subject_count FROM claims GROUP BY left_id)
               USING (left_id)
           WHERE left_source_index <> right_source_index AND left_entity.is_name_only GROUP BY left_id, subject_count
           HAVING min(right_id) = max(right_id) AND count(DISTINCT subject_id) = subject_count ORDER BY left_id""",
    )
    _replace_name_only_entities(db)
    _replace_namesakes(workspace)
    return True


def _create_name_keys(db: Database, domain: Domain) -> None:
    """Create table `name_keys`, with a row for each key of each value in each list of values that a record gives."""
    db.create_table_as(
        "value_list_items",
        """SELECT *, unnest(object_ids) AS entity_id FROM (
               SELECT row_number() OVER () AS list_index, * FROM (
                   SELECT DISTINCT subject_id, relation, source_index, to_sorted_set(list(object_id)) AS object_ids
                   FROM claims SEMI JOIN possible_conflicts USING (subject_id, relation)
                   WHERE object_id IS NOT NULL AND reject_reason IS NULL
                   GROUP BY subject_id, relation, source_index, record_id))""",
    )
    load_object_names(
        db,
        domain,
        """SELECT DISTINCT entity_id, object_type, 0 AS claim_count
           FROM value_list_items JOIN domain_relations USING (relation)""",
    )
    # Spellings are compared only for people who have a word with the same first three letters. The prefix ~ separates
    # those keys from normalized names.
    db.create_table_as(
        "name_keys",
        f"""WITH entity_keys AS (
                SELECT entity_id, unnest([normalize_name_compact(label), normalize_name_compact(short_name)]) AS key,
                       {_SAME_LABEL} AS match_level, NULL::VARCHAR AS phonetic_name
                FROM object_names
                UNION SELECT entity_id, normalize_name_compact(unnest(aliases)), {_SAME_ALIAS}, NULL FROM object_names
                UNION SELECT entity_id, '~' || left(unnest(split(phonetic_name, ' ')), 3), {_SIMILAR_SPELLING},
                             phonetic_name
                      FROM (SELECT entity_id, compute_phonetic_key(label) AS phonetic_name FROM object_names
                            WHERE type IN (SELECT object_type FROM domain_relations WHERE is_person)))
            SELECT list_index, subject_id, relation, source_index, object_ids, entity_id, key, match_level,
                   phonetic_name
            FROM value_list_items JOIN entity_keys USING (entity_id) JOIN domain_relations USING (relation)
            WHERE CASE match_level WHEN {_SAME_ALIAS} THEN NOT (is_vocabulary AND is_open_ended)
                                   WHEN {_SIMILAR_SPELLING} THEN is_person ELSE true END""",
    )
    db.drop_tables("value_list_items")


def _find_name_matches(db: Database) -> None:
    """Create table `name_matches(subject_id, relation, left_id, right_id, ...)`, with each match in both directions."""
    # Two values in the same list are different entities. A match must be the unique best one for both of its sides.
    db.create_table_as(
        "name_matches",
        f"""WITH scored_pairs AS (
                SELECT subject_id, relation,
                       left_key.list_index AS left_list_index, right_key.list_index AS right_list_index,
                       left_key.entity_id AS left_id, right_key.entity_id AS right_id,
                       left_key.source_index AS left_source_index, right_key.source_index AS right_source_index,
                       min(greatest(left_key.match_level, right_key.match_level)) AS match_level
                FROM name_keys left_key JOIN name_keys right_key USING (subject_id, relation, key)
                WHERE NOT list_contains(left_key.object_ids, right_key.entity_id)
                  AND NOT list_contains(right_key.object_ids, left_key.entity_id)
                  AND if(left_key.match_level = {_SIMILAR_SPELLING},
                         are_similar_names(left_key.phonetic_name, right_key.phonetic_name),
                         least(left_key.match_level, right_key.match_level) = {_SAME_LABEL})
                GROUP BY ALL)
            SELECT DISTINCT * EXCLUDE (left_list_index, right_list_index), false AS has_id_conflict FROM scored_pairs
            QUALIFY count(*) OVER (PARTITION BY left_list_index, left_id, right_list_index ORDER BY match_level) = 1
                AND count(*) OVER (PARTITION BY right_list_index, right_id, left_list_index
                                   ORDER BY match_level) = 1""",
    )
    db.drop_tables("name_keys")


def _mark_id_conflicts(db: Database) -> None:
    """Mark the matches between different entities, such as people with different IMDb ids. Delete the weak ones."""
    db.create_table_as(
        "ids_by_scheme",
        """SELECT entity_id, get_id_scheme(external_id) AS scheme, list(external_id) AS ids
           FROM (SELECT entity_id, unnest(external_ids) AS external_id FROM source_entities
                 WHERE entity_id IN (SELECT left_id FROM name_matches))
           WHERE is_single_id_scheme(scheme) GROUP BY ALL""",
    )
    db.execute(
        f"""UPDATE name_matches SET has_id_conflict = true
            FROM ids_by_scheme left_entity JOIN ids_by_scheme right_entity USING (scheme)
            WHERE left_entity.entity_id = left_id AND right_entity.entity_id = right_id
              AND NOT list_has_any(left_entity.ids, right_entity.ids);
            DELETE FROM name_matches WHERE has_id_conflict AND match_level > {_SAME_LABEL}"""
    )


def _create_match_details_view(db: Database) -> None:
    """Create view `match_details`, which adds the structs `left_entity` and `right_entity` to `name_matches`."""
    db.create_view(
        "entity_summaries",
        """SELECT entity_id, bool_and(name_use_count IS NOT NULL OR original_id IS NULL) AS is_name_only,
                  min(source_index) AS source_index, bool_or(is_anchor) AS is_anchor
           FROM source_entities GROUP BY entity_id""",
    )
    db.create_view(
        "match_details",
        """SELECT name_matches.*, left_entity, right_entity FROM name_matches
           JOIN entity_summaries left_entity ON left_entity.entity_id = left_id
           JOIN entity_summaries right_entity ON right_entity.entity_id = right_id""",
    )


def _merge_matches(db: Database, pairs_query: str) -> None:
    merge_entities(db, pairs_query)
    db.execute(
        """UPDATE name_matches SET left_id = new_id FROM id_renames WHERE left_id = old_id;
           UPDATE name_matches SET right_id = new_id FROM id_renames WHERE right_id = old_id;
           DELETE FROM name_matches WHERE left_id = right_id"""
    )


def _replace_name_only_entities(db: Database) -> None:
    """For the matching subject only, replace a name-only entity with one that has an id or an earlier source.

    The replaced name remains a candidate for the label of its replacement.
    """
    db.create_table_as(
        "name_replacements",
        """SELECT subject_id, left_id AS old_id,
                  first(right_id ORDER BY right_entity.is_name_only, right_entity.source_index, right_id) AS new_id
           FROM match_details
           WHERE left_entity.is_name_only AND (right_entity.is_name_only, right_entity.source_index, right_id)
                                            < (true, left_entity.source_index, left_id)
           GROUP BY subject_id, left_id""",
    )
    db.execute(
        """UPDATE claims SET object_id = new_id FROM name_replacements
           WHERE claims.subject_id = name_replacements.subject_id AND object_id = old_id;
           INSERT INTO source_entities (source_index, entity_id, label)
           SELECT DISTINCT source_index, new_id, label
           FROM name_replacements JOIN source_entities ON entity_id = old_id"""
    )


def _replace_namesakes(workspace: Workspace) -> None:
    """Keep only the first source's entity where matching values have ids that cannot be merged.

    For example, two sources give a film's only director under conflicting ids, but the answer is still one name.
    """
    db = workspace.db
    db.create_table_as(
        "namesake_replacements",
        """SELECT subject_id, relation, left_id AS old_id,
                  first(right_id ORDER BY right_source_index, right_id) AS new_id
           FROM match_details JOIN domain_relations USING (relation)
           WHERE NOT (left_entity.is_name_only OR right_entity.is_name_only OR is_open_ended)
             AND (right_source_index, right_id) < (left_source_index, left_id)
           GROUP BY subject_id, relation, left_id""",
    )
    workspace.reject_rows(
        """SELECT 'namesake of a value that is kept', subject_id,
                  format('{}: {} gives way to {}', relation, old_id, new_id)
           FROM namesake_replacements"""
    )
    db.execute(
        """UPDATE claims SET object_id = new_id FROM namesake_replacements replacements
           WHERE (claims.subject_id, claims.relation, object_id)
               = (replacements.subject_id, replacements.relation, old_id)"""
    )
