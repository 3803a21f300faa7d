"""Count the generated questions, and report the templates and anchors that have none."""

from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.storage.descriptions import describe_reject_reason
from kvqa_build.storage.schemas import KINDS

_SHORTFALL_THRESHOLD = 0.75  # A note reports each kind that reaches less than this multiple of its requested fraction.


def summarize_questions(workspace: Workspace, settings: QuestionSettings) -> dict[str, int]:
    """Add the stage's final notes and rejects. Return the counts that the command reports."""
    db = workspace.db
    _report_unused_templates(workspace)
    workspace.reject_rows(
        """SELECT if(anchor_index IN (SELECT anchor_index FROM indexed_images),
                     'anchor with no question', 'anchor with no picture'),
                  anchor_id, label
           FROM anchors ANTI JOIN rendered_questions USING (anchor_index)"""
    )
    kind_counts = dict(
        db.fetch_all(
            """SELECT kind, count(question_id)
               FROM (SELECT DISTINCT kind FROM programs) LEFT JOIN output_questions USING (kind) GROUP BY kind"""
        )
    )
    _report_shortfalls(workspace, settings, kind_counts)
    counts = {"questions": sum(kind_counts.values())}
    counts |= {kind: kind_counts[kind] for kind in KINDS if kind in kind_counts}
    if paraphrased_count := db.fetch_scalar("SELECT count(*) FROM output_questions WHERE paraphrased"):
        counts["paraphrased"] = paraphrased_count
    return counts


def _report_shortfalls(workspace: Workspace, settings: QuestionSettings, kind_counts: dict[str, int]) -> None:
    total_count = sum(kind_counts.values())
    for kind, fraction in settings.kind_fractions.items():
        count = kind_counts.get(kind, 0)
        if (count or kind in settings.mix) and count < _SHORTFALL_THRESHOLD * fraction * total_count:
            workspace.notes.append(
                f"The facts allow only {count / total_count:.0%} of the questions to be {kind}, "
                f"but the mix requests {fraction:.0%}."
            )


def _report_unused_templates(workspace: Workspace) -> None:
    """Add notes that list the unused templates by cause. An unused program reports its most frequent reject reason."""
    workspace.db.create_table_as(
        "unused_templates",
        """WITH most_frequent_reasons AS (
               SELECT program_index, arg_max(reason, (reject_count, reason)) AS reason
               FROM (SELECT program_index, reason, sum(count) AS reject_count
                     FROM rejects JOIN programs ON template_id = "where" GROUP BY ALL)
               GROUP BY program_index)
           SELECT template_index, template_id,
                  CASE WHEN fixed_value_key IS NOT NULL AND fixed_value_key NOT IN (FROM known_fixed_values)
                           THEN 'their `value` is not in the KB'
                       WHEN program_index NOT IN (SELECT program_index FROM rendered_questions)
                           THEN coalesce(reason, 'the KB has no matching facts')
                       WHEN given_relation IS NOT NULL THEN 'no `given` value is usable without revealing an answer'
                       WHEN fixed_value_key IS NOT NULL THEN 'no yes/no pair has their `value`'
                       ELSE 'other templates with the same program were selected' END AS reason
           FROM templates ANTI JOIN rendered_questions USING (template_index)
           LEFT JOIN most_frequent_reasons USING (program_index)""",
    )
    for reason, template_ids in workspace.db.fetch_all(
        """SELECT reason, string_agg(template_id, ', ' ORDER BY template_index)
           FROM unused_templates GROUP BY reason ORDER BY reason"""
    ):
        workspace.notes.append(
            f"These templates have no questions, because {describe_reject_reason(reason)}: {template_ids}."
        )
