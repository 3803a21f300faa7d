"""The exact-match metric: a prediction is correct if it equals one of the answers, or an alias of one."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.inputs.records import LIST_SEPARATOR
from kvqa_build.knowledge.english import load_english_rules


def match_predictions(
    db: Database, *, questions_table: TableName, predictions_table: TableName, output_table: TableName
) -> None:
    """Create `output_table(question_id, anchor_id, kind, relation, answer_type, hops, is_predicted, is_correct)`.

    It has one row for each row of `questions_table`. `predictions_table` has the columns `question_id` and `answer`.
    """
    load_english_rules(db)
    db.execute_script(__package__)
    _create_accepted_answers(db, questions_table)
    # A prediction may list several items. Its parts are each of the items, and also the unsplit text.
    db.create_table_as(
        "prediction_parts",
        rf"""SELECT question_id, items, part, part = answer AS is_unsplit
             FROM (SELECT *, unnest(list_distinct(list_append(items, answer))) AS part
                   FROM (SELECT question_id, answer, split(answer, $separator) AS items
                         FROM (SELECT question_id, regexp_replace(answer, '^[\s\pZ]+|[\s\pZ]+$', '', 'g') AS answer
                               FROM {predictions_table} SEMI JOIN {questions_table} USING (question_id))))""",
        separator=LIST_SEPARATOR,
    )
    # A prediction is correct if the unsplit text matches an accepted answer, or if every item does.
    db.create_table_as(
        "correct_question_ids",
        """WITH candidate_pairs AS (FROM prediction_parts JOIN accepted_answers USING (question_id)),
           matching_pairs AS (
               SELECT part, expected, datatype, unit
               FROM (SELECT DISTINCT part, rtrim(trim(part), '.') AS trimmed_part, expected, datatype, unit
                     FROM candidate_pairs)
               WHERE CASE datatype
                   WHEN 'number' THEN expected IN (trim(part), parse_predicted_number(trimmed_part, unit))
                   WHEN 'date' THEN expected = parse_number(trimmed_part)
                       OR expected IN (parse_predicted_date(trimmed_part),
                                       split_part(parse_predicted_date(trimmed_part), '-', 1))
                   ELSE normalize_name_compact(part) = normalize_name_compact(expected) END)
           SELECT question_id FROM candidate_pairs SEMI JOIN matching_pairs USING (part, expected, datatype, unit)
           GROUP BY question_id, items HAVING bool_or(is_unsplit) OR list_has_all(list(part), items)""",
    )
    db.create_table_as(
        output_table,
        f"""SELECT question_id, anchor_id, kind, relation, answer_type,
                   if(kind = 'identify', 0, len(split(relation, '/'))) AS hops,
                   question_id IN (SELECT question_id FROM prediction_parts) AS is_predicted,
                   question_id IN (FROM correct_question_ids) AS is_correct
            FROM {questions_table}""",
    )
    db.drop_tables("prediction_parts", "correct_question_ids", "accepted_answers")


def _create_accepted_answers(db: Database, questions_table: TableName) -> None:
    """Create table `accepted_answers(question_id, unit, expected, datatype)`.

    `expected` is a text that is correct for the question. `datatype` is `date`, `number` or `text`, and decides how a
    prediction is compared with it.
    """
    # The entity that an answer names, or the unit of its quantity.
    db.create_table_as(
        "answer_objects",
        f"""SELECT question_id, object_id, unit
            FROM (SELECT question_id, answers, unnest(fact_ids) AS fact_id FROM {questions_table}
                  WHERE kind IN ('attribute', 'multi_hop'))
            JOIN facts USING (fact_id) WHERE list_contains(answers, value) AND coalesce(object_id, unit) IS NOT NULL
            UNION ALL SELECT question_id, anchor_id, NULL FROM {questions_table} WHERE kind = 'identify'""",
    )
    # The synonyms are an entity's aliases, `true` and `false` for Yes and No, and a country's other names.
    # Some dates are cut to their year, because text-KVQA answers "which year" with a complete date, and pads a year
    # to the first of January.
    db.create_table_as(
        "accepted_answers",
        rf"""WITH listed_answers AS (
                 SELECT question_id, question, kind, answer_type, unnest(answers) AS answer FROM {questions_table}),
             synonyms AS (
                 SELECT question_id, unnest(aliases) AS synonym
                 FROM answer_objects JOIN entities ON entity_id = object_id
                 UNION ALL
                 SELECT question_id, (answer = 'yes')::VARCHAR FROM listed_answers WHERE answer_type = 'yes_no'
                 UNION ALL
                 SELECT question_id, same_country.key
                 FROM (SELECT DISTINCT answer FROM listed_answers)
                 JOIN countries ON countries.key = normalize_name(answer)
                 JOIN countries same_country USING (demonym) JOIN listed_answers USING (answer)
                 WHERE kind IN ('attribute', 'multi_hop')),
             typed_answers AS (
                 SELECT *, kind <> 'identify' AND regexp_full_match(answer, '\d{{4}}-\d\d-\d\d') AS is_date
                 FROM listed_answers),
             answer_units AS (SELECT question_id, min(unit) AS unit FROM answer_objects GROUP BY ALL)
             SELECT question_id, coalesce(unit, '') AS unit,
                    if(is_date AND (ends_with(answer, '-01-01') OR regexp_matches(question, '(?i)\byear\b')),
                       left(answer, 4), answer) AS expected,
                    CASE WHEN is_date OR (answer_type = 'year' AND try_cast(answer AS INTEGER) NOTNULL) THEN 'date'
                         WHEN answer_type = 'number' AND try_cast(answer AS DOUBLE) NOTNULL THEN 'number'
                         ELSE 'text' END AS datatype
             FROM typed_answers LEFT JOIN answer_units USING (question_id)
             UNION ALL SELECT question_id, '', synonym, 'text' FROM synonyms""",
    )
    db.drop_tables("answer_objects")
