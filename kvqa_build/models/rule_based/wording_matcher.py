"""Recognize the wording of a test question from its text alone."""

from kvqa_build.engine.database import Database
from kvqa_build.models.rule_based.tables import MATCHED_WORDINGS, WORDING_OPERATIONS, WORDING_PATTERNS


def match_wordings(db: Database) -> None:
    """Learn `WORDING_OPERATIONS` and `WORDING_PATTERNS` from `train`, and create `MATCHED_WORDINGS` for `RULE_INPUTS`.

    The pattern of a wording is the words that all its training questions share, which excludes the slot value. A text
    matches the pattern with the most words that it contains and the fewest that it lacks.
    """
    db.execute_script(__package__)
    db.create_table_as(
        WORDING_OPERATIONS,
        """SELECT wording_id, min(kind) AS kind, min(relation) AS relation, min(program ->> 'direction') AS direction,
                  bool_or(contains(program, '"entity"')) AS has_entity,
                  if(min(value) = max(value), min(value), NULL) AS constant_value
           FROM (SELECT DISTINCT wording_id, kind, relation, program, value FROM train) GROUP BY wording_id""",
    )
    # If the slot value never varies, all the questions share its words too, so they are removed explicitly.
    db.create_table_as(
        WORDING_PATTERNS,
        """WITH training_texts AS (
               SELECT DISTINCT wording_id, question, normalize_name(coalesce(value, '')) AS slot_value FROM train),
           wording_statistics AS (
               SELECT wording_id, count(*) AS text_count, min(slot_value) < max(slot_value) AS has_varying_value
               FROM training_texts GROUP BY 1),
           text_words AS (SELECT *, unnest(list_distinct(tokenize_question(question))) AS word FROM training_texts)
           SELECT wording_id, list(word) AS pattern_words
           FROM (SELECT wording_id, word FROM text_words JOIN wording_statistics USING (wording_id)
                 WHERE has_varying_value OR NOT contains_phrase(slot_value, word)
                 GROUP BY wording_id, word, text_count HAVING count(*) = text_count)
           GROUP BY ALL""",
    )
    db.create_table_as(
        MATCHED_WORDINGS,
        """WITH test_texts AS (
               SELECT question, tokenize_question(question) AS words FROM (SELECT DISTINCT question FROM rule_inputs)),
           pattern_overlaps AS (
               SELECT question, wording_id, len(list_intersect(words, pattern_words)) AS shared_count,
                      len(pattern_words) - shared_count AS missing_count
               FROM test_texts, wording_patterns)
           SELECT question, arg_min(wording_id, (2 * missing_count - shared_count, wording_id)) AS wording_id
           FROM pattern_overlaps GROUP BY question""",
    )
