"""Match `yes_no` pairs: find a value that is true for one anchor and certainly false for another.

A value is not false merely because the KB lacks it.
"""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

YEAR_TOLERANCE = 2  # Sources disagree by this much on a release year, between festivals and countries.
QUANTITY_TOLERANCE_FRACTION = 0.1  # They disagree by this much on a runtime or page count, between cuts and editions.


def create_lookup_tables(db: Database) -> None:
    """Create `anchor_values` and `negative_anchors` for the anchors in `UNPAIRED_CANDIDATES`."""
    # `anchor_values` includes past and outranked values. A list is complete only in its own source's vocabulary: IMDb's
    # genres say nothing about Wikidata's "heist film".
    db.create_table_as(
        "anchor_values",
        """WITH candidate_relations AS (
               SELECT DISTINCT anchor_index, program_index, relation
               FROM unpaired_candidates JOIN programs USING (program_index))
           SELECT anchor_index, program_index, relation, answer, object_id, year, number, key,
                  coalesce(object_id, answer) AS value_id,
                  is_answer AND (is_from_complete_source OR is_single) AS is_in_complete_list, is_answer
           FROM path_facts JOIN candidate_relations USING (anchor_index, relation) JOIN paths USING (relation)""",
    )
    _create_value_words(db)
    db.create_table_as(
        "anchor_values",
        """SELECT *, is_answer AND (is_in_complete_list OR len(exclusion_groups) > 0) AND EXISTS (
                      FROM wordings WHERE wordings.program_index = anchor_values.program_index
                                      AND coalesce(fixed_value_key = anchor_values.key, true))
                  AS can_fill_slot
           FROM anchor_values JOIN value_words USING (relation, value_id)""",
    )
    db.drop_tables("value_words", "distinct_values")
    db.create_table_as(
        "negative_anchors",
        """SELECT anchor_index, program_index, extract_words(label_key) AS label_words, key AS anchor_key,
                  excluded_group_names, complete_relations.anchor_index IS NOT NULL AS is_complete
           FROM (SELECT DISTINCT anchor_index, program_index FROM unpaired_candidates)
           JOIN programs USING (program_index) JOIN anchors USING (anchor_index)
           LEFT JOIN complete_relations USING (anchor_index, relation)
           LEFT JOIN (SELECT anchor_index, list(exclusion_group) AS excluded_group_names
                      FROM excluded_groups GROUP BY anchor_index) USING (anchor_index)""",
    )


def drop_lookup_tables(db: Database) -> None:
    db.drop_tables("anchor_values", "negative_anchors")


def match_pairs(db: Database, *, output_table: TableName) -> None:
    """Create `output_table`, with the columns of `MATCHED_PAIRS`, from the `CANDIDATE_PAIRS` that have a slot value."""
    # `slot_candidates` has the values of the Yes anchor that the domain's rules make false for the No anchor.
    # `possibly_true` has those of them that resemble, imply or are implied by a value of the No anchor.
    db.create_table_as(
        output_table,
        """WITH slot_candidates AS (
               SELECT candidate_pairs.*, yes_values.* EXCLUDE (program_index)
               FROM candidate_pairs
               JOIN anchor_values yes_values ON yes_values.anchor_index = yes_anchor_index
                                            AND yes_values.program_index = candidate_pairs.program_index
               JOIN negative_anchors ON negative_anchors.anchor_index = no_anchor_index
                                    AND negative_anchors.program_index = candidate_pairs.program_index
               WHERE can_fill_slot
                 AND ((is_complete AND is_in_complete_list) OR list_has_any(exclusion_groups, excluded_group_names))
                 AND NOT list_has_any(extract_words(key), label_words) AND NOT contains_phrase(key, anchor_key)),
           possibly_true AS (
               SELECT yes_image_index, slot_candidates.program_index, slot_candidates.value_id
               FROM slot_candidates
               JOIN anchor_values no_values ON no_values.anchor_index = no_anchor_index
                                           AND no_values.program_index = slot_candidates.program_index
               WHERE list_has_any(slot_candidates.words, no_values.implied_words)
                  OR list_has_any(slot_candidates.implied_words, no_values.words)
                  OR (no_values.year IS NULL
                      AND abs(slot_candidates.number - no_values.number) <= $tolerance * abs(no_values.number)))
           SELECT program_index, yes_image_index, no_image_index, priority, answer AS value, object_id, key,
                  format_program_literal(object_id, year, answer) AS literal
           FROM slot_candidates ANTI JOIN possibly_true USING (yes_image_index, program_index, value_id)
           QUALIFY row_number() OVER (PARTITION BY yes_image_index, program_index
                                      ORDER BY combine_hashes(random_key, salt), value_id) = 1""",
        tolerance=QUANTITY_TOLERANCE_FRACTION,
    )


def _create_value_words(db: Database) -> None:
    """Create `value_words(relation, value_id, exclusion_groups, salt, words, implied_words)`.

    `implied_words` adds to a value's own `words` those of every value that may be true together with it: broader
    values, similar values from the domain's `neighbours` lists, and nearby years.
    """
    db.create_table_as("distinct_values", "SELECT DISTINCT relation, value_id, object_id, year, key FROM anchor_values")
    # A value in an exclusion group is compared by its complete name, because a shoe shop is not a coffee shop.
    db.create_table_as(
        "value_words",
        """WITH RECURSIVE ancestors(object_id, ancestor_id) AS (
               FROM broader_facts UNION SELECT ancestors.object_id, broader_facts.object_id
                                        FROM ancestors JOIN broader_facts ON subject_id = ancestor_id),
           broader_values AS (
               SELECT object_id, list(coalesce(region, key)) AS broader_words
               FROM ancestors JOIN entity_names ON entity_id = ancestor_id LEFT JOIN countries USING (key)
               GROUP BY object_id),
           similarity_lists AS (
               SELECT relation, row_number() OVER () AS list_index,
                      [normalize_name(name) FOR name IN names] AS list_keys
               FROM (SELECT relation, unnest(neighbours) AS names FROM completeness_rules)),
           list_members AS (
               SELECT relation, list_index, value_id, key, list_keys
               FROM distinct_values JOIN similarity_lists USING (relation) LEFT JOIN entities ON entity_id = object_id
               WHERE list_has_any(list_keys, list_append([normalize_name(alias) FOR alias IN aliases], key))),
           similar_values AS (
               SELECT relation, left_member.value_id,
                      flatten(list(flatten([extract_words(similar_key)
                                            FOR similar_key IN list_append(list_keys, right_member.key)])))
                          AS similar_words
               FROM list_members left_member JOIN list_members right_member USING (relation, list_index, list_keys)
               GROUP BY ALL)
           SELECT relation, value_id, coalesce(declared_groups, []) AS exclusion_groups,
                  seeded_hash(0, value_id) AS salt,
                  list_append(if(declared_groups IS NULL, extract_words(key), [key]), coalesce(region, key)) AS words,
                  list_concat(words, broader_words, similar_words,
                              [lower(format_year(nearby_year))
                               FOR nearby_year IN range(year - $tolerance, year + $tolerance + 1)]) AS implied_words
           FROM distinct_values LEFT JOIN countries USING (key) LEFT JOIN broader_values USING (object_id)
           LEFT JOIN similar_values USING (relation, value_id)
           LEFT JOIN (SELECT relation, object_id, list(exclusion_group) AS declared_groups
                      FROM exclusion_members GROUP BY ALL) USING (relation, object_id)""",
        tolerance=YEAR_TOLERANCE,
    )
