"""Convert the rendered questions to rows of `questions.parquet`, with their ids, answers and supporting facts."""

from kvqa_build.engine.database import Database
from kvqa_build.questions.tables import KNOWN_FIXED_VALUES, QUESTION_ROWS, RENDERED_QUESTIONS


def combine_questions(db: Database) -> None:
    """Create `RENDERED_QUESTIONS`."""
    db.create_table_as(
        RENDERED_QUESTIONS,
        """SELECT * EXCLUDE (key, text_key) FROM paired_questions
           UNION ALL BY NAME FROM open_questions
           UNION ALL BY NAME SELECT * EXCLUDE (fact_id) FROM given_value_questions""",
    )


def collect_evidence(db: Database) -> None:
    """Create `evidence(image_index, program_index, answers, fact_ids)` and `KNOWN_FIXED_VALUES`.

    They hold everything that later steps need from `PATH_FACTS`.
    """
    # The four parts of `supporting_facts` are:
    # 1. the facts with the slot value for a Yes, and all the values of the relation for any other answer;
    # 2. the facts that rule out the slot value of a No;
    # 3. the facts of the reference anchor of a comparison;
    # 4. the fact that has the slot value of an `identify` question.
    db.create_table_as(
        "evidence",
        """WITH supporting_facts AS (
               SELECT image_index, program_index, answer, fact_id, path_fact_ids
               FROM rendered_questions JOIN programs USING (program_index)
               JOIN path_facts USING (anchor_index, relation)
               WHERE if(kind = 'count', current, is_answer)
                 AND (kind <> 'yes_no' OR yes_no_answer = 'no' OR answer = value)
               UNION ALL
               SELECT image_index, program_index, NULL, fact_id, path_fact_ids
               FROM rendered_questions JOIN programs USING (program_index)
               JOIN exclusion_members USING (relation, object_id)
               SEMI JOIN excluded_groups USING (anchor_index, exclusion_group) JOIN path_facts USING (anchor_index)
               WHERE path_facts.relation = excluding_relation AND is_answer
               UNION ALL
               SELECT image_index, program_index, NULL, fact_id, path_fact_ids
               FROM rendered_questions JOIN programs USING (program_index)
               JOIN anchors reference_anchor ON reference_anchor.anchor_id = rendered_questions.object_id
               JOIN path_facts ON path_facts.anchor_index = reference_anchor.anchor_index
                              AND path_facts.relation = programs.relation
               WHERE is_against_anchor AND is_answer
               UNION ALL
               SELECT image_index, program_index, NULL, fact_id, NULL FROM given_value_questions)
           SELECT image_index, program_index, list(answer) AS answers,
                  list_concat(list(fact_id), flatten(list(path_fact_ids) FILTER (path_fact_ids IS NOT NULL)))
                      AS fact_ids
           FROM supporting_facts GROUP BY ALL""",
    )
    db.create_table_as(
        KNOWN_FIXED_VALUES, "SELECT DISTINCT key FROM path_facts WHERE key IN (SELECT fixed_value_key FROM templates)"
    )


def create_question_rows_view(db: Database) -> None:
    """Create `QUESTION_ROWS`."""
    # `program_json[:-2]` omits the closing brace, so that the slot value can be appended to the JSON object.
    db.create_view(
        QUESTION_ROWS,
        """SELECT 'q' || compute_id_hash(concat(anchor_id, '|', image_id, '|', template_id, '|', object_id, literal))
                      AS question_id,
                  anchor_id, image_id, question, answer_type, kind, value, template_id, wording_id,
                  CASE WHEN yes_no_answer IS NOT NULL THEN [yes_no_answer] WHEN kind = 'identify' THEN [label]
                       WHEN kind = 'count' THEN [len(answers)::VARCHAR]
                       ELSE to_sorted_set(answers) END AS answers,
                  if(kind = 'identify', NULL, relation) AS relation, false AS paraphrased, pair_id,
                  coalesce(to_sorted_set(fact_ids), []) AS fact_ids,
                  CASE WHEN object_id IS NOT NULL THEN program_json[:-2] || ',"entity":' || to_json(object_id) || '}'
                       WHEN literal IS NOT NULL THEN program_json[:-2] || ',"value":' || to_json(literal) || '}'
                       ELSE program_json END AS program
           FROM rendered_questions
           JOIN indexed_images USING (image_index, anchor_index) JOIN anchors USING (anchor_index)
           JOIN templates USING (template_index, program_index)
           LEFT JOIN evidence USING (image_index, program_index)""",
    )
