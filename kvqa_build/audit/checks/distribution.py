"""The `balance`, `skew` and `diversity` checks: no answer or question text may be too frequent."""

from kvqa_build.audit.results import (
    CONFIDENCE_LEVEL,
    MAX_EXAMPLES_PER_FINDING,
    CheckResult,
    DefectQuery,
    Finding,
    build_check_result,
    collect_findings,
)
from kvqa_build.audit.tables import TOP_ANSWERS
from kvqa_build.engine.database import Database
from kvqa_build.metrics.intervals import compute_wilson_interval

_MAX_ANSWER_FRACTION = 0.6  # of the questions of one open template
_MAX_TEXT_FRACTION = 0.5  # of all questions
_MIN_ANCHORS_PER_TEMPLATE = 20  # With fewer anchors, the frequency of an answer is not meaningful.

_UNBALANCED_TEXTS = DefectQuery(
    what="yes/no texts that are not answered Yes and No equally often within a split",
    advice="Generate yes/no questions in pairs within each split, and never remove only one question of a pair.",
    query="""SELECT format('{} ({}: {} Yes, {} No)', question, split, yes_count, no_count)
             FROM yes_no_counts WHERE yes_count <> no_count""",
)
_DUPLICATE_QUESTIONS = DefectQuery(
    what="questions that are asked twice about the same image",
    advice="A duplicate counts twice in a score. Keep only one copy of each question.",
    query="""
        SELECT min(display_text) FROM question_details
        SEMI JOIN (SELECT anchor_index, text_index FROM audit_questions
                   GROUP BY anchor_index, image_id, text_index HAVING count(*) > 1) USING (anchor_index, text_index)
        GROUP BY anchor_index, image_id, text_index HAVING count(*) > 1""",
)


def check_balance(db: Database) -> CheckResult:
    meaning = "of the yes/no texts are unbalanced within a split"
    db.create_table_as(
        "yes_no_counts",
        """SELECT split, question, count(*) FILTER (answers = ['yes']) AS yes_count, count(*) - yes_count AS no_count
           FROM audit_questions WHERE is_yes_no GROUP BY split, question""",
    )
    if not (text_count := db.fetch_scalar("SELECT count(*) FROM yes_no_counts")):
        return CheckResult(passed=None, value=None, meaning=meaning, not_run=["There are no yes/no questions."])
    return build_check_result(collect_findings(db, _UNBALANCED_TEXTS), checked_count=text_count, meaning=meaning)


def check_skew(db: Database) -> CheckResult:
    """This also creates `TOP_ANSWERS`, which the report shows."""
    meaning = "of the questions of the most skewed open template have the same answer"
    _create_top_answers(db)
    top_answers = db.fetch_all(
        """SELECT fraction, question_pattern, answer, question_count, anchor_count FROM top_answers
           WHERE anchor_count >= $min_anchors ORDER BY fraction DESC, question_pattern""",
        min_anchors=_MIN_ANCHORS_PER_TEMPLATE,
    )
    if not top_answers:
        reason = f"No open template covers at least {_MIN_ANCHORS_PER_TEMPLATE} anchors."
        return CheckResult(passed=None, value=None, meaning=meaning, limit=_MAX_ANSWER_FRACTION, not_run=[reason])
    skewed_templates = [
        f"{question_pattern}: {answer} is the answer to {fraction:.0%} of {question_count:,} questions"
        for fraction, question_pattern, answer, question_count, anchor_count in top_answers
        if compute_wilson_interval(fraction, anchor_count, CONFIDENCE_LEVEL)[0] > _MAX_ANSWER_FRACTION
    ]
    findings = []
    if skewed_templates:
        findings.append(
            Finding(
                what="open templates in which one answer is too frequent",
                count=len(skewed_templates),
                advice="Downsample the frequent answers, as `kvqa-build questions` does by default.",
                examples=skewed_templates[:MAX_EXAMPLES_PER_FINDING],
            )
        )
    highest_fraction = top_answers[0][0]
    return CheckResult(
        passed=not findings, value=highest_fraction, meaning=meaning, limit=_MAX_ANSWER_FRACTION, findings=findings
    )


def check_diversity(db: Database) -> CheckResult:
    ((top_text, top_text_count, question_count),) = db.fetch_all(
        """SELECT question, count(*) AS count, sum(count) OVER () FROM audit_questions
           GROUP BY ALL ORDER BY count DESC, question LIMIT 1"""
    )
    fraction = top_text_count / question_count
    findings = collect_findings(db, _DUPLICATE_QUESTIONS)
    if compute_wilson_interval(fraction, question_count, CONFIDENCE_LEVEL)[0] > _MAX_TEXT_FRACTION:
        findings.append(
            Finding(
                what="questions that have the same text",
                count=top_text_count,
                advice="Add more templates and wordings.",
                examples=[top_text],
            )
        )
    return CheckResult(
        passed=not findings,
        value=fraction,
        meaning="of the questions have the most frequent text",
        limit=_MAX_TEXT_FRACTION,
        findings=findings,
    )


def _create_top_answers(db: Database) -> None:
    db.create_table_as(
        TOP_ANSWERS,
        """WITH pattern_sizes AS (
               SELECT question_pattern, count(*) AS question_count, count(DISTINCT anchor_index) AS anchor_count
               FROM audit_questions WHERE NOT is_yes_no AND len(answers) > 0 GROUP BY question_pattern),
           answer_counts AS (
               SELECT question_pattern, answer, count(*) AS count
               FROM (SELECT question_pattern, unnest(answers) AS answer FROM audit_questions WHERE NOT is_yes_no)
               GROUP BY ALL),
           pattern_answers AS (
               SELECT question_pattern, max({count: count, answer: answer}) AS top, count(*) AS distinct_answer_count
               FROM answer_counts GROUP BY question_pattern)
           SELECT question_pattern, top.answer, least(top.count / question_count, 1) AS fraction,
                  question_count, anchor_count, distinct_answer_count
           FROM pattern_answers JOIN pattern_sizes USING (question_pattern)""",
    )
