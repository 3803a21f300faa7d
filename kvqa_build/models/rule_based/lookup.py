"""The `lookup` model learns what each wording asks, and looks the answer up in the KB. It is an upper bound.

It deliberately shares no code with the question generator, so that its accuracy checks the generated answers.
"""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.knowledge.english import load_english_rules


def look_up_answers(db: Database, *, output_table: TableName) -> None:
    """Create `output_table(question_id, answer)`."""
    load_english_rules(db)
    db.create_table_as(
        "parsed_questions",
        """SELECT *, normalize_name(question) AS normalized_text
           FROM rule_inputs JOIN matched_wordings USING (question) JOIN wording_operations USING (wording_id)""",
    )
    _find_reference_anchors(db)
    _retrieve_values(db)
    # A comparison is with the value of the reference anchor or, if there is none, with the first number in the text.
    db.create_table_as(
        output_table,
        r"""SELECT question_id, label AS answer
            FROM parsed_questions JOIN entities ON entity_id = anchor_id WHERE kind = 'identify'
            UNION ALL
            SELECT question_id, if(kind = 'count', count(*)::VARCHAR, min(answer))
            FROM parsed_questions JOIN retrieved_values USING (question_id)
            WHERE kind IN ('attribute', 'multi_hop', 'count') GROUP BY question_id, kind
            UNION ALL
            SELECT question_id,
                   if(bool_or(contains_phrase(normalized_text, key) OR contains_phrase(normalized_text, lower(demonym))
                              OR answer = constant_value), 'yes', 'no')
            FROM parsed_questions LEFT JOIN retrieved_values USING (question_id) LEFT JOIN countries USING (key)
            WHERE kind = 'yes_no' GROUP BY question_id
            UNION ALL
            SELECT question_id,
                   if((min(number) FILTER (NOT is_reference)
                       < coalesce(min(number) FILTER (is_reference),
                                  try_cast(regexp_extract(normalized_text, '\d+') AS DOUBLE)))
                      = (direction = 'below'), 'yes', 'no')
            FROM parsed_questions JOIN retrieved_values USING (question_id) WHERE kind = 'compare'
            GROUP BY question_id, normalized_text, direction""",
    )


def _find_reference_anchors(db: Database) -> None:
    """Create table `reference_anchors(question_id, reference_id)` for the questions that compare two anchors.

    The reference anchor is the one with the longest name in the question's text.
    """
    db.create_table_as(
        "reference_anchors",
        """WITH comparisons AS (
               SELECT question_id, pattern_words, split(normalized_text, ' ') AS words
               FROM parsed_questions JOIN wording_patterns USING (wording_id) WHERE kind = 'compare' AND has_entity),
           phrases AS (
               SELECT question_id, pattern_words,
                      unnest(flatten([[words[start_index:end_index] FOR end_index IN range(start_index, len(words) + 1)]
                                      FOR start_index IN range(1, len(words) + 1)])) AS phrase
               FROM comparisons)
           SELECT question_id, arg_max(entity_id, (length(key), entity_id)) AS reference_id
           FROM phrases JOIN (SELECT entity_id, normalize_name(label) AS key FROM entities WHERE is_anchor)
               ON key = array_to_string(phrase, ' ')
           WHERE NOT list_has_all(pattern_words, phrase) GROUP BY question_id""",
    )


def _retrieve_values(db: Database) -> None:
    """Create table `retrieved_values(question_id, is_reference, year, answer, number, key)`.

    It has the current values at the end of each question's path, from its own anchor and from its reference anchor.
    Of several dates, it has only the earliest.
    """
    db.create_table_as(
        "path_subjects",
        """SELECT question_id, split(relation, '/') AS remaining_path, unnest([false, true]) AS is_reference,
                  unnest([anchor_id, reference_id]) AS subject_id
           FROM parsed_questions LEFT JOIN reference_anchors USING (question_id)""",
    )
    # Each iteration follows one hop, until only the last relation of every path remains.
    while db.fetch_scalar("SELECT count(*) FROM path_subjects WHERE len(remaining_path) > 1"):
        db.create_table_as(
            "path_subjects",
            """FROM path_subjects WHERE len(remaining_path) = 1
               UNION ALL
               SELECT question_id, remaining_path[2:], is_reference, object_id
               FROM path_subjects JOIN facts USING (subject_id)
               WHERE len(remaining_path) > 1 AND relation = remaining_path[1] AND current""",
        )
    db.create_table_as(
        "retrieved_values",
        """SELECT question_id, is_reference, if(datatype = 'date', extract_year(value), NULL) AS year,
                  coalesce(format_year(year), value) AS answer, coalesce(year, try_cast(value AS DOUBLE)) AS number,
                  normalize_name(coalesce(short_name, answer)) AS key
           FROM path_subjects JOIN facts USING (subject_id) LEFT JOIN entities ON entity_id = object_id
           WHERE relation = remaining_path[1] AND current
           QUALIFY year IS NULL OR year = min(year) OVER (PARTITION BY question_id, is_reference)""",
    )
