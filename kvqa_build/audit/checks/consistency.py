"""The `contradictions` and `tables` checks: questions must agree with each other, and so must the stored tables."""

from kvqa_build.audit.results import (
    RESTORE_FILES_ADVICE,
    CheckResult,
    DefectQuery,
    build_check_result,
    collect_findings,
)
from kvqa_build.engine.database import Database

_CONFLICTS_WITHIN_ANCHOR = DefectQuery(
    what="questions that have two different answers for the same anchor",
    advice="One of the two answers is wrong. Check the fact, and remove the question with the wrong answer.",
    query="""SELECT arg_min(display_text, (normalized_answers, display_text)) || ', and '
                    || arg_max(display_text, (normalized_answers, display_text))
             FROM repeated_questions
             GROUP BY anchor_index, text_rank HAVING min(normalized_answers) <> max(normalized_answers)""",
)
_CONFLICTS_BETWEEN_NAMESAKES = DefectQuery(
    what="questions whose answer differs between anchors with the same name",
    advice="The name in the image does not determine which anchor is meant. Remove these questions, as the `checked` "
    "recipe does.",
    query="""
        WITH variants AS (
            SELECT anchor_name, text_rank, anchor_index, normalized_answers, min(display_text) AS display_text
            FROM repeated_questions WHERE kind IS DISTINCT FROM 'identify' GROUP BY ALL)
        SELECT min(left_variant.display_text || ', and ' || right_variant.display_text)
        FROM variants left_variant JOIN variants right_variant USING (anchor_name, text_rank)
        WHERE left_variant.anchor_index < right_variant.anchor_index
          AND NOT list_has_any(left_variant.normalized_answers, right_variant.normalized_answers)
        GROUP BY anchor_name, text_rank""",
)

# These map the description of each defect to the query that lists its occurrences.
_TABLE_DEFECTS = {
    "questions that differ between questions.parquet and the split files": """
        SELECT question_id FROM rows_missing_from_splits
        UNION ALL
        SELECT 'a row that only a split file has'
        FROM split_file_hashes ANTI JOIN question_file_hashes USING (row_hash)""",
    "duplicate question ids": "SELECT question_id FROM audit_questions GROUP BY ALL HAVING count(*) > 1",
    "questions with no id, text, answer or split": """
        SELECT concat(question_id, ' ', display_text) FROM question_details
        WHERE question_id IS NULL OR normalized_text = '' OR split = 'none'
           OR (coalesce(len(answers), 0) = 0 AND (program IS NOT NULL OR split NOT IN (FROM splits_without_answers)))
           OR len([answer FOR answer IN answers IF coalesce(trim(answer), '') = '']) > 0""",
    "questions about an anchor that is not in the KB": """
        SELECT anchor_id FROM audit_anchors JOIN audit_questions USING (anchor_index, anchor_id)
        WHERE normalized_name IS NULL""",
    "questions that cite a fact that is not in the KB": """
        SELECT DISTINCT question_id FROM (SELECT question_id, unnest(fact_ids) AS fact_id FROM audit_questions)
        ANTI JOIN facts USING (fact_id)""",
    "facts whose value differs from the label of their object": """
        SELECT concat_ws(' ', subject_id, relation, value) FROM facts LEFT JOIN entities ON entity_id = object_id
        WHERE object_id IS NOT NULL AND value IS DISTINCT FROM label""",
    "questions whose relation or value does not match their program": """
        WITH parsed_programs AS (
            SELECT *, program ->> 'entity' AS entity_id, program ->> 'value' AS literal
            FROM (SELECT DISTINCT program, relation, value, kind FROM audit_questions WHERE json_valid(program)))
        SELECT concat_ws(' ', program, relation, value) FROM parsed_programs LEFT JOIN entities USING (entity_id)
        WHERE coalesce(value NOT IN (coalesce(label, literal, ''), coalesce(format_year(try_cast(literal AS INT)), '')),
                       coalesce(entity_id, literal) IS NOT NULL)
           OR (kind <> 'identify' AND relation IS DISTINCT FROM array_to_string(program ->> '$.path[*]', '/'))""",
}
_GENERATED_TABLE_DEFECTS = {
    "questions with no program": "SELECT question_id FROM audit_questions WHERE program IS NULL",
    "questions that cite no fact about their anchor": """
        SELECT question_id FROM audit_questions WHERE kind <> 'identify' AND rowid NOT IN (
            SELECT row_index
            FROM (SELECT rowid AS row_index, anchor_id AS subject_id, unnest(fact_ids) AS fact_id FROM audit_questions)
            SEMI JOIN facts USING (subject_id, fact_id))""",
}


def check_contradictions(db: Database) -> CheckResult:
    # The answered questions that share both their normalized text and their anchor's name with another question.
    db.create_table_as(
        "repeated_questions",
        """WITH question_keys AS (
               SELECT row_index, dense_rank() OVER (ORDER BY normalized_text) AS text_rank,
                      coalesce(normalized_name, audit_anchors.anchor_id) AS anchor_name
               FROM (SELECT rowid AS row_index, anchor_index, text_index FROM audit_questions)
               JOIN question_texts USING (text_index) JOIN audit_anchors USING (anchor_index))
           SELECT row_index, text_rank, anchor_name, anchor_index, kind, display_text,
                  list_sort([normalize_name(answer) FOR answer IN answers]) AS normalized_answers
           FROM question_keys
           SEMI JOIN (SELECT text_rank, anchor_name FROM question_keys GROUP BY ALL HAVING count(*) > 1)
               USING (text_rank, anchor_name)
           JOIN question_details USING (row_index) WHERE len(answers) > 0""",
    )
    return build_check_result(
        collect_findings(db, _CONFLICTS_WITHIN_ANCHOR, _CONFLICTS_BETWEEN_NAMESAKES),
        checked_count=db.fetch_scalar("SELECT count(*) FROM audit_questions"),
        meaning="of the questions contradict another question",
    )


def check_tables(db: Database, *, is_generated: bool) -> CheckResult:
    """Only generated questions must have a program and cite a fact. An imported question has no program."""
    queries = _TABLE_DEFECTS | _GENERATED_TABLE_DEFECTS if is_generated else _TABLE_DEFECTS
    defects = (DefectQuery(what, RESTORE_FILES_ADVICE, query) for what, query in queries.items())
    return build_check_result(
        collect_findings(db, *defects),
        checked_count=db.fetch_scalar("SELECT count(*) FROM audit_questions"),
        meaning="of the rows are invalid",
    )
