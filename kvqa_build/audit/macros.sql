-- Macros of the audit.

-- A question as findings quote it.
CREATE MACRO format_question(anchor_label, question, answers) AS
    concat('[', anchor_label, '] ', question, ' → ', array_to_string(answers, '; '));

CREATE MACRO count_votes(answers, expected_answer) AS len([answer FOR answer IN answers IF answer = expected_answer]);

-- An imported question may list the answers of ten annotators. This keeps each distinct answer once, and keeps only the
-- majority answer of a yes/no question.
CREATE MACRO merge_annotator_answers(answers, answer_type) AS CASE
    WHEN len(answers) < 2 THEN answers
    WHEN answer_type = 'yes_no' THEN [if(count_votes(answers, 'yes') >= count_votes(answers, 'no'), 'yes', 'no')]
    ELSE to_sorted_set(answers) END;

-- The cheap test of the first two characters avoids normalizing the answer in most rows.
CREATE MACRO contains_answer(normalized_text, answer) AS if(
    contains(normalized_text, lower(left(answer, 2))), contains_phrase(normalized_text, normalize_name(answer)), false);
