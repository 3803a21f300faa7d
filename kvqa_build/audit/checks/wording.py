"""The `wording` check: a question must be well-formed English, match its program, and not reveal its answer."""

from kvqa_build.audit.results import CheckResult, DefectQuery, Finding, build_check_result, collect_findings
from kvqa_build.engine.database import Database

_RAW_IDS = DefectQuery(
    what="questions with a raw id in the text or in an answer",
    advice="Give the entity a label in its source, or remove the fact.",
    query="""SELECT display_text FROM question_details
             WHERE text_index IN (SELECT text_index FROM question_texts WHERE has_raw_id(question))
                OR has_raw_id(array_to_string(answers, ' '))""",
)

# For each text error: its description, the macro that detects it, and the parts of the text in which it is allowed.
# A slot value may contain anything, as in "Dwayne 'The Rock' Johnson" and "Duran Duran". A wording may contain quotes.
_TEXT_ERRORS = (
    ("questions with an unfilled slot", "has_slot", "value"),
    ("questions with stray quotation marks", "has_quote", "before, value, after"),
    ("questions that confuse the articles a and an", "has_wrong_article", "value"),
    ("questions with a doubled word", "has_repeated_word", "value"),
)

_CONTENT_DEFECTS = (
    DefectQuery(
        what="questions that ask for a year but are answered with a date",
        advice="Answer with the year only. A date that is padded to 1 January states a day that the source does not "
        "provide.",
        query=r"""
            SELECT display_text FROM question_details
            WHERE text_index IN (SELECT text_index FROM question_texts WHERE contains_phrase(normalized_text, 'year'))
              AND regexp_full_match(answers[1], '\d{4}-\d\d-\d\d')""",
    ),
    DefectQuery(
        what="questions that name their anchor",
        advice="These questions can be answered without the image. Reword or remove them.",
        query="SELECT display_text FROM question_details WHERE contains_phrase(normalized_text, normalized_name)",
    ),
    DefectQuery(
        what="questions that contain their answer",
        advice="These questions can be answered without the KB. Reword or remove them.",
        query="""
            SELECT DISTINCT display_text FROM question_details SEMI JOIN (
                SELECT row_index FROM (SELECT rowid AS row_index, text_index, unnest(answers) AS answer
                                       FROM audit_questions WHERE NOT is_yes_no)
                JOIN question_texts USING (text_index) WHERE contains_answer(normalized_text, answer))
            USING (row_index)""",
    ),
    DefectQuery(
        what="questions whose answer appears in the anchor's name",
        advice="These questions can be answered without the KB. Remove them, as the `checked` recipe does.",
        query="""
            SELECT DISTINCT display_text FROM question_details SEMI JOIN (
                SELECT row_index FROM (SELECT rowid AS row_index, anchor_index, unnest(answers) AS answer
                                       FROM audit_questions WHERE kind = 'attribute')
                JOIN audit_anchors USING (anchor_index) WHERE contains_answer(normalized_name, answer))
            USING (row_index)""",
    ),
    DefectQuery(
        what="questions whose answer appears in another question about the same image",
        advice="Do not ask both questions about the same image.",
        query="""
            SELECT min(display_text || ', beside ' || other_text.question)
            FROM (SELECT row_index, display_text, normalize_name(unnest(answers)) AS normalized_answer
                  FROM question_details
                  WHERE NOT is_yes_no AND row_index IN (SELECT row_index FROM cooccurring_questions))
            JOIN cooccurring_questions USING (row_index)
            JOIN question_texts other_text ON other_text.text_index = other_text_index
            WHERE contains_phrase(other_text.normalized_text, normalized_answer) GROUP BY row_index""",
    ),
    DefectQuery(
        what="questions whose text does not contain their slot value",
        advice="The text and the program ask different things. Regenerate the questions.",
        query="""
            WITH patterns_with_slot AS (
                SELECT question_pattern FROM audit_questions GROUP BY question_pattern HAVING min(value) <> max(value)),
            slot_values AS (
                SELECT text_index, value, normalized_text, normalize_name(coalesce(short_name, value)) AS value_key
                FROM (SELECT DISTINCT text_index, value, try(program ->> 'entity') AS entity_id
                      FROM audit_questions SEMI JOIN patterns_with_slot USING (question_pattern)
                      WHERE value IS NOT NULL)
                JOIN question_texts USING (text_index) LEFT JOIN entities USING (entity_id)),
            missing_values AS (
                FROM slot_values LEFT JOIN countries ON countries.key = value_key
                WHERE NOT (contains(normalized_text, value_key)
                           OR coalesce(contains_phrase(normalized_text, normalize_name(demonym)), false)))
            SELECT display_text || ' (the value is ' || value || ')'
            FROM question_details SEMI JOIN missing_values USING (text_index, value)""",
    ),
    DefectQuery(
        what="questions whose text or program does not match their wording",
        advice="The text and the program may ask different things. Regenerate the questions.",
        # A question's program is that of its template, with the slot value inserted before the closing brace.
        query="""
            SELECT display_text FROM question_details JOIN audit_wordings USING (wording_id)
            WHERE NOT (starts_with(program, program_json[:-2]) AND starts_with(question, before)
                       AND if(slot_format IS NULL, question = before, ends_with(lower(question), lower(after))))""",
    ),
)


def check_wording(db: Database) -> CheckResult:
    findings = collect_findings(db, _RAW_IDS) + _find_text_errors(db) + collect_findings(db, *_CONTENT_DEFECTS)
    return build_check_result(
        findings,
        checked_count=db.fetch_scalar("SELECT count(*) FROM audit_questions"),
        meaning="of the questions have a wording defect",
    )


def _find_text_errors(db: Database) -> list[Finding]:
    findings = []
    for what, macro, exempt_columns in _TEXT_ERRORS:
        db.create_table_as("malformed_texts", f"SELECT text_index FROM question_texts WHERE {macro}(question)")
        defect = DefectQuery(
            what=what,
            advice="Fix the wording in the templates, and rebuild the dataset.",
            query=f"""SELECT display_text FROM question_details SEMI JOIN malformed_texts USING (text_index)
                      LEFT JOIN audit_wordings USING (wording_id) WHERE NOT {macro}(concat({exempt_columns}))""",
        )
        findings += collect_findings(db, defect)
    return findings
