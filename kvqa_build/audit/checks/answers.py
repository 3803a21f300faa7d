"""The `answers` check: verify the stored answers against the KB."""

from kvqa_build.audit.results import CheckResult, DefectQuery, Finding, collect_findings
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace

MAX_SAMPLED_QUESTIONS = 100_000

_MEANING = "of the answers are reproduced by an independent engine"
_REGENERATE_ADVICE = "Regenerate the questions from the current KB, with the `checked` recipe."

_CONTRADICTED_ANSWERS = DefectQuery(
    what="answers that the KB contradicts",
    advice=_REGENERATE_ADVICE,
    query="""SELECT display_text || ' (the KB gives ' || array_to_string(derived_answers, '; ') || ')'
             FROM answer_mismatches WHERE derived_answers IS NOT NULL""",
)
_UNDETERMINED_ANSWERS = DefectQuery(
    what="answers that cannot be derived from the KB",
    advice="A No requires a complete list of values or an exclusion rule, and a list of values must have no gap. "
    + _REGENERATE_ADVICE,
    query="SELECT display_text FROM answer_mismatches WHERE derived_answers IS NULL",
)


def check_answers(workspace: Workspace, domain: Domain, *, full: bool) -> CheckResult:
    """Without `full`, derive the answers of at most `MAX_SAMPLED_QUESTIONS` questions."""
    db = workspace.db
    ((question_count, program_count),) = db.fetch_all("SELECT count(*), count(program) FROM audit_questions")
    findings = _find_contradicted_nos(db)
    not_run = []
    if program_count < question_count:
        not_run.append(
            f"{question_count - program_count:,} questions have no program, so only those that are answered No were "
            "compared with the KB."
        )
    if not program_count:
        passed = False if findings else None
        return CheckResult(passed=passed, value=None, meaning=_MEANING, findings=findings, not_run=not_run)

    sample_size = program_count if full else min(program_count, MAX_SAMPLED_QUESTIONS)
    mismatch_count = _find_answer_mismatches(workspace, domain, sample_size)
    findings += collect_findings(db, _CONTRADICTED_ANSWERS, _UNDETERMINED_ANSWERS)
    if sample_size < program_count:
        workspace.notes.append(
            f"The answers check used a sample of {sample_size:,} questions. Pass --full to check all of them."
        )
    return CheckResult(
        passed=False if findings else (None if not_run else True),
        value=1 - mismatch_count / sample_size,
        meaning=_MEANING,
        limit=1,
        findings=findings,
        not_run=not_run,
    )


def _find_answer_mismatches(workspace: Workspace, domain: Domain, sample_size: int) -> int:
    """Create `answer_mismatches(display_text, derived_answers)` for a sample of questions. Return its row count."""
    from kvqa_build.audit.derivation import derive_answers  # imports rdflib, which is slow

    db = workspace.db
    db.create_table_as(
        "sampled_programs",
        """SELECT audit_questions.rowid AS row_index, audit_anchors.anchor_id, program
           FROM audit_questions JOIN audit_anchors USING (anchor_index)
           WHERE program IS NOT NULL ORDER BY random_key, question_id LIMIT $sample_size""",
        sample_size=sample_size,
    )
    derive_answers(workspace, domain, programs_table="sampled_programs", output_table="sparql_answers")
    db.create_table_as(
        "answer_mismatches",
        """SELECT display_text, derived_answers FROM question_details SEMI JOIN sampled_programs USING (row_index)
           LEFT JOIN (SELECT row_index, list_sort(list(answer)) AS derived_answers
                      FROM sparql_answers GROUP BY row_index) USING (row_index)
           WHERE derived_answers IS NULL OR derived_answers IS DISTINCT FROM list_sort(answers)""",
    )
    mismatch_count: int = db.fetch_scalar("SELECT count(*) FROM answer_mismatches")
    return mismatch_count


def _find_contradicted_nos(db: Database) -> list[Finding]:
    """Find the questions without a program that are answered No although they mention a value of their anchor.

    Masking that value in the text gives a pattern. The pattern is taken to ask about the relation that most of its
    Yes questions mention. A No is contradicted if the masked value is the anchor's own value of that relation.
    """
    db.create_table_as(
        "masked_questions",
        """WITH yes_no_questions AS (FROM question_details WHERE is_yes_no AND program IS NULL),
           anchor_values AS (
               SELECT subject_id AS anchor_id, relation, value, unnest([key, lower(demonym)]) AS phrase
               FROM (SELECT *, normalize_name(if(datatype = 'date', extract_year(value)::VARCHAR, value)) AS key
                     FROM facts SEMI JOIN yes_no_questions ON anchor_id = subject_id WHERE current)
               LEFT JOIN countries USING (key))
           SELECT DISTINCT row_index, display_text, answers = ['yes'] AS is_yes,
                  anchor_values.relation, anchor_values.value,
                  replace(' ' || normalized_text || ' ', ' ' || phrase || ' ', ' _ ') AS masked_text
           FROM yes_no_questions JOIN anchor_values USING (anchor_id) WHERE contains_phrase(normalized_text, phrase)""",
    )
    contradicted_nos = DefectQuery(
        what="Nos that the KB contradicts",
        advice="Remove these questions. The value in a question that is answered No must not be among the anchor's "
        "own facts.",
        query="""
            WITH yes_counts AS (
                SELECT masked_text, relation, count(*) AS count FROM masked_questions WHERE is_yes GROUP BY ALL),
            inferred_relations AS (
                FROM yes_counts QUALIFY count(*) OVER (PARTITION BY masked_text ORDER BY count DESC) = 1)
            SELECT min(display_text || ' (the KB has ' || relation || ': ' || value || ')')
            FROM masked_questions JOIN inferred_relations USING (masked_text, relation)
            WHERE NOT is_yes GROUP BY row_index""",
    )
    return collect_findings(db, contradicted_nos)
