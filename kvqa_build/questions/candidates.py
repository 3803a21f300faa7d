"""Find the valid questions: those that are unambiguous, and whose answer requires both the image and the KB."""

from kvqa_build.domain.schema import NAME_RELATION
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions.rejects import ANCHOR_NAME_REASON, reject_questions
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.questions.tables import ANSWER_KEYS, EXCLUDED_GROUPS, VALID_QUESTIONS

# Each check maps a reject reason to a query. If several checks reject a question, the first reason is recorded.
# These queries select (anchor_index, relation). Only the first dictionary applies to the `paper` recipe.
_RAW_ID_CHECKS = {
    "the answer is a raw id or damaged text": f"""
        SELECT anchor_index, relation FROM path_facts WHERE is_raw_id AND current
        UNION ALL SELECT anchor_index, '{NAME_RELATION}' FROM anchors WHERE is_raw_id
        UNION ALL SELECT anchor_index, relation FROM path_gaps WHERE relation = '{NAME_RELATION}'""",
}
_RELATION_CHECKS = {
    "the path leads through several entities": """
        SELECT anchor_index, relation FROM path_entities GROUP BY anchor_index, relation, hop HAVING count(*) > 1""",
    "a true answer is missing from the KB": f"""
        SELECT anchor_index, relation FROM path_gaps WHERE current AND relation <> '{NAME_RELATION}'""",
    "several values where only one can be right": """
        SELECT anchor_index, relation FROM path_facts JOIN paths USING (relation) WHERE current AND is_single
        GROUP BY ALL HAVING min(key) <> max(key)""",
    "an outranked date is earlier": """
        SELECT anchor_index, relation
        FROM path_facts SEMI JOIN (FROM path_facts WHERE NOT current) USING (anchor_index, relation)
        GROUP BY ALL HAVING min(year) < min(year) FILTER (current)""",
    # One example for each condition: the country of Bank of Ireland, the founder of Ford (Henry Ford), the country of
    # Irish Life, and the product of Oxfam Bookshop (books).
    "the anchor's name gives the answer away": """
        SELECT anchor_index, relation FROM path_facts LEFT JOIN countries USING (key) JOIN anchors USING (anchor_index)
        WHERE is_answer AND (contains_phrase_or_plural(label_key, path_facts.key)
                             OR contains_phrase(path_facts.key, anchors.key)
                             OR contains_phrase(label_key, lower(demonym))
                             OR (length(stem) > 3 AND contains(' ' || label_key, ' ' || stem)))""",
    "a namesake has another answer": """
        SELECT anchor_index, relation
        FROM (SELECT anchor_index, relation, anchors.key, namesake_count,
                     to_sorted_set(list(path_facts.key)) AS value_keys
              FROM path_facts JOIN anchors USING (anchor_index) WHERE is_answer AND namesake_count > 1 GROUP BY ALL)
        QUALIFY count(*) OVER (PARTITION BY key, relation, value_keys) < namesake_count""",
}
# These queries select (anchor_index, program_index).
_PROGRAM_CHECKS = {
    ANCHOR_NAME_REASON: "SELECT anchor_index, program_index FROM anchors JOIN wording_phrases USING (key)",
    "a wording holds the answer": """
        SELECT anchor_index, answer_keys.program_index FROM answer_keys JOIN wording_phrases USING (key)
        WHERE (anchor_index, wording_phrases.program_index)
            IN (SELECT (anchor_index, program_index) FROM candidate_questions)""",
    "facts may be incomplete, so a count is unsafe": """
        SELECT anchor_index, program_index
        FROM path_facts JOIN programs USING (relation) LEFT JOIN complete_relations USING (anchor_index, relation)
        WHERE kind = 'count'
          AND NOT (complete_relations.anchor_index IS NOT NULL AND is_from_complete_source AND current)""",
    # This also rejects the Yes questions, so that Yes and No are sampled from the same anchors.
    "facts may be incomplete, so No is unsafe": """
        SELECT anchor_index, program_index FROM candidate_questions JOIN programs USING (program_index)
        ANTI JOIN (FROM complete_relations UNION ALL FROM decidable_relations) USING (anchor_index, relation)
        WHERE is_paired""",
}


def find_valid_questions(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `VALID_QUESTIONS`, `ANSWER_KEYS` and `EXCLUDED_GROUPS`, and reject the other candidate questions."""
    db = workspace.db
    _find_rejected_relations(db, _RAW_ID_CHECKS | _RELATION_CHECKS if settings.is_checked else _RAW_ID_CHECKS)
    _apply_exclusions(db)
    _create_answer_keys(db)
    _create_candidate_questions(db)
    _apply_rejected_relations(workspace)
    if settings.is_checked:
        _apply_program_checks(workspace)
    db.drop_tables("candidate_questions", "rejected_relations", "rejected_candidates")


def _find_rejected_relations(db: Database, checks: dict[str, str]) -> None:
    """Create `rejected_relations`, with its rows in the order of `checks`."""
    db.create_empty_table("rejected_relations", {"anchor_index": "INTEGER", "relation": "VARCHAR", "reason": "VARCHAR"})
    for reason, query in checks.items():
        db.execute(
            f"INSERT INTO rejected_relations SELECT DISTINCT anchor_index, relation, $reason FROM ({query})",
            reason=reason,
        )


def _apply_exclusions(db: Database) -> None:
    """Create `EXCLUDED_GROUPS` and `decidable_relations(anchor_index, relation)`.

    A relation is decidable for an anchor if the exclusion groups alone establish a Yes or a No for some value.
    """
    # Every value of the excluding relation must rule the group out. A value that is in no group, or that has no name,
    # might allow anything.
    db.create_table_as(
        EXCLUDED_GROUPS,
        """WITH excluding_values AS (
               SELECT anchor_index, relation AS excluding_relation, object_id, current FROM path_facts
               WHERE relation IN (SELECT excluding_relation FROM exclusion_rules)
                 AND (anchor_index, relation) NOT IN (SELECT (anchor_index, relation) FROM rejected_relations
                                                      UNION ALL SELECT (anchor_index, relation) FROM path_gaps)),
           value_counts AS (
               SELECT anchor_index, excluding_relation, count(*) AS value_count
               FROM excluding_values GROUP BY ALL HAVING bool_or(current))
           SELECT anchor_index, excluding_relation, excluded_group AS exclusion_group
           FROM excluding_values JOIN value_counts USING (anchor_index, excluding_relation)
           JOIN (FROM exclusion_members WHERE relation = excluding_relation) USING (excluding_relation, object_id)
           JOIN exclusion_rules USING (excluding_relation, exclusion_group)
           GROUP BY anchor_index, excluding_relation, excluded_group, value_count
           HAVING count(DISTINCT object_id) = value_count
           EXCEPT SELECT anchor_index, excluding_relation, exclusion_group
                  FROM path_facts JOIN exclusion_members USING (relation, object_id)""",
    )
    db.create_table_as(
        "decidable_relations",
        """SELECT anchor_index, relation FROM excluded_groups
           JOIN (SELECT DISTINCT relation, exclusion_group FROM exclusion_members) USING (exclusion_group)
           ANTI JOIN path_gaps USING (anchor_index, relation)
           UNION SELECT anchor_index, relation FROM path_facts JOIN exclusion_members USING (relation, object_id)
                 WHERE is_answer""",
    )


def _create_answer_keys(db: Database) -> None:
    db.create_table_as(
        ANSWER_KEYS,
        """SELECT anchor_index, program_index, key FROM path_facts JOIN programs USING (relation)
           WHERE is_answer AND kind IN ('attribute', 'multi_hop')
           UNION ALL
           SELECT anchor_index, program_index, count(*)::VARCHAR FROM path_facts JOIN programs USING (relation)
           WHERE current AND kind = 'count' GROUP BY anchor_index, program_index""",
    )


def _create_candidate_questions(db: Database) -> None:
    """Create `candidate_questions(anchor_index, program_index)`: all that the facts allow on anchors with an image."""
    db.create_table_as(
        "candidate_questions",
        """WITH known_relations AS (
               SELECT anchor_index, relation, bool_or(has_fact) AS has_fact
               FROM (SELECT anchor_index, relation, true AS has_fact FROM path_facts WHERE is_answer
                     UNION ALL SELECT *, false FROM decidable_relations)
               GROUP BY ALL)
           FROM (SELECT anchor_index, program_index FROM known_relations JOIN programs USING (relation)
                 WHERE kind = 'yes_no' OR has_fact AND kind <> 'identify'
                 UNION ALL SELECT anchor_index, program_index FROM anchors, programs WHERE kind = 'identify')
           SEMI JOIN indexed_images USING (anchor_index)""",
    )


def _apply_rejected_relations(workspace: Workspace) -> None:
    """Create `VALID_QUESTIONS` from the candidates whose relation is not in `rejected_relations`."""
    db = workspace.db
    db.create_table_as(
        "rejected_candidates",
        """SELECT anchor_index, program_index, reason, rejected_relations.rowid AS reason_rank
           FROM rejected_relations JOIN programs USING (relation)""",
    )
    db.create_table_as(
        "rejected_candidates",
        "FROM rejected_candidates SEMI JOIN candidate_questions USING (anchor_index, program_index)",
    )
    workspace.reject_rows(
        """SELECT arg_min(reason, reason_rank), template_id, anchor_id
           FROM rejected_candidates JOIN anchors USING (anchor_index) JOIN programs USING (program_index)
           GROUP BY anchor_id, template_id"""
    )
    db.create_table_as(
        VALID_QUESTIONS, "FROM candidate_questions ANTI JOIN rejected_candidates USING (anchor_index, program_index)"
    )


def _apply_program_checks(workspace: Workspace) -> None:
    db = workspace.db
    for reason, query in _PROGRAM_CHECKS.items():
        db.create_table_as(
            "ineligible_questions", f"FROM valid_questions SEMI JOIN ({query}) USING (anchor_index, program_index)"
        )
        reject_questions(workspace, reason, "FROM ineligible_questions")
        db.execute(
            """DELETE FROM valid_questions
               WHERE (anchor_index, program_index)
                   IN (SELECT (anchor_index, program_index) FROM ineligible_questions)"""
        )
