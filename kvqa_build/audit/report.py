"""Write the audit report as one HTML page that needs no other file, no script and no network access."""

from collections.abc import Mapping

from kvqa_build import __version__
from kvqa_build.audit.agreement import ReviewStatistics
from kvqa_build.audit.legibility import LegibilityStatistics
from kvqa_build.audit.results import CheckResult
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.metrics.ladder import ERROR_CATEGORIES, LEVEL_TITLES, load_ladder
from kvqa_build.storage.descriptions import TEMPLATE_FILTERS
from kvqa_build.storage.schemas import SPLIT_FILES

REPORT_FILE = "report.html"  # also the name of its template
_MAX_LISTED_TEMPLATES = 30
_EXAMPLES_PER_KIND = 4


def write_report(
    workspace: Workspace,
    checks: Mapping[str, CheckResult],
    legibility: LegibilityStatistics | None,
    review: ReviewStatistics | None,
) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    stages = workspace.directory.manifest.stages
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= TEMPLATE_FILTERS
    page = environment.get_template(REPORT_FILE).render(
        dataset_name=workspace.directory.root.name,
        version=__version__,
        checks=checks,
        audit_notes=workspace.notes,
        legibility=legibility,
        review=review,
        baseline=load_ladder(workspace.directory),
        level_titles=LEVEL_TITLES,
        error_categories=ERROR_CATEGORIES,
        reject_counts=stages["questions"].left_out if "questions" in stages else {},
        stage_notes=[note for stage in stages.values() for note in stage.notes],
        **_query_question_statistics(workspace.db),
    )
    workspace.directory.get_staging_path(REPORT_FILE).write_text(page, "utf-8")


def _query_question_statistics(db: Database) -> dict[str, object]:
    """Return the template variables that describe the questions."""
    ((question_count, anchor_count, text_count),) = db.fetch_all(
        "SELECT count(*), count(DISTINCT anchor_index), count(DISTINCT text_index) FROM audit_questions"
    )
    return {
        "question_count": question_count,
        "anchor_count": anchor_count,
        "text_count": text_count,
        "kind_counts": db.fetch_all(
            "SELECT kind, count(*) AS count FROM audit_questions GROUP BY kind ORDER BY count DESC, kind"
        ),
        "split_sizes": db.fetch_all(
            """SELECT split, count(DISTINCT anchor_index), count(*) FROM audit_questions
               GROUP BY split ORDER BY list_position($split_order, split), split""",
            split_order=list(SPLIT_FILES),
        ),
        "top_answers": db.fetch_all(
            """SELECT question_pattern, answer, fraction, question_count, distinct_answer_count FROM top_answers
               ORDER BY question_count DESC, question_pattern LIMIT $max_templates""",
            max_templates=_MAX_LISTED_TEMPLATES,
        ),
        "example_questions": db.fetch_all(
            f"""SELECT kind, label, question, answers FROM question_details
                WHERE row_index IN (SELECT unnest(min_by(rowid, md5(question_id), {_EXAMPLES_PER_KIND}))
                                    FROM audit_questions GROUP BY kind)
                ORDER BY kind, question_id"""
        ),
    }
