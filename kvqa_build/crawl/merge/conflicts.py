"""Find where source records disagree. All their facts are kept, and a gap prevents questions about them."""

from kvqa_build.crawl.merge.tables import POSSIBLE_CONFLICTS
from kvqa_build.engine.database import Database


def find_possible_conflicts(db: Database) -> bool:
    """Create `POSSIBLE_CONFLICTS` from `claims`. Return whether it has any rows."""
    db.create_table_as(
        POSSIBLE_CONFLICTS,
        """SELECT subject_id, relation
           FROM (SELECT *, concat(source_index, record_id) AS record_key,
                        concat(current, coalesce(object_id, value)) AS value_key
                 FROM claims
                 WHERE subject_id IN (SELECT subject_id FROM claims WHERE source_index > 0 OR record_id IS NOT NULL))
           GROUP BY ALL
           HAVING min(record_key) <> max(record_key) AND min(value_key) <> max(value_key) AND bool_or(current)""",
    )
    return bool(db.fetch_scalar("SELECT count(*) FROM possible_conflicts"))


def add_conflict_gaps(db: Database) -> None:
    """Add a rejected row to `resolved_claims` for each subject and relation on which the records disagree."""
    if not find_possible_conflicts(db):
        return
    # Dates are compared by their earliest year. Only Wikidata states that a value has ended.
    db.create_table_as(
        "record_values",
        """SELECT subject_id, relation, source_index, source_name, record_id, datatype = 'date' AS is_date,
                  list_contains(complete_in_mappings, mapping_name) AND count(reject_reason) = 0 AS is_complete,
                  to_sorted_set(list(value) FILTER (is_valid_and_current)) AS current_values,
                  if(is_date, list_filter([min(try(extract_year(value))) FILTER (is_valid_and_current)::VARCHAR],
                                          lambda year: year IS NOT NULL),
                     list_distinct(list(value_key) FILTER (is_valid_and_current))) AS current_keys,
                  list(value_key) FILTER (NOT current AND NOT is_date AND mapping_name = 'wikidata') AS ended_keys
           FROM (SELECT *, coalesce(object_id, normalize_name(value)) AS value_key,
                        current AND reject_reason IS NULL AS is_valid_and_current
                 FROM resolved_claims SEMI JOIN possible_conflicts USING (subject_id, relation))
           JOIN domain_relations USING (relation) JOIN crawl_sources USING (source_index) WHERE NOT is_open_ended
           GROUP BY subject_id, relation, source_index, source_name, mapping_name, record_id, datatype,
                    complete_in_mappings""",
    )
    # The records disagree if none of them has all the values, if a complete record lacks a value, or if a value that
    # has ended in one record is current in another.
    db.execute(
        """INSERT INTO resolved_claims (subject_id, relation, current, value, reject_reason)
           WITH key_unions AS (
               SELECT subject_id, relation, list_distinct(flatten(list(current_keys))) AS all_keys
               FROM record_values GROUP BY ALL)
           SELECT subject_id, relation, true,
                  array_to_string(to_sorted_set(list(source_name || ' has ' || if(
                      len(current_values) > 0, array_to_string(current_values, ', '), 'no current value'))), '; '),
                  if(min(source_index) = max(source_index), 'no question: records of one anchor disagree',
                                                            'no question: the sources disagree')
           FROM record_values JOIN key_unions USING (subject_id, relation) GROUP BY subject_id, relation, all_keys
           HAVING max(len(current_keys)) < len(all_keys)
               OR bool_or(is_complete AND len(current_keys) BETWEEN 1 AND len(all_keys) - 1)
               OR bool_or(list_has_any(
                      list_filter(ended_keys, lambda key: NOT list_contains(coalesce(current_keys, []), key)),
                      all_keys))"""
    )
