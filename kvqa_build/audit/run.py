"""Run all checks on the stored tables of a dataset. `docs/audit.md` describes each check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kvqa_build.annotations.log import Annotations
from kvqa_build.audit.agreement import ReviewStatistics, compute_review_statistics
from kvqa_build.audit.checks.answers import check_answers
from kvqa_build.audit.checks.blind import check_blind_open, check_blind_yes_no
from kvqa_build.audit.checks.consistency import check_contradictions, check_tables
from kvqa_build.audit.checks.distribution import check_balance, check_diversity, check_skew
from kvqa_build.audit.checks.images import check_image_files
from kvqa_build.audit.checks.leakage import check_leakage
from kvqa_build.audit.checks.wording import check_wording
from kvqa_build.audit.inputs import load_audit_questions, load_audit_wordings
from kvqa_build.audit.legibility import LegibilityStatistics, compute_legibility_statistics
from kvqa_build.audit.report import REPORT_FILE, write_report
from kvqa_build.audit.results import CheckResult
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.workspace import Workspace


@dataclass(frozen=True)
class AuditResult:
    passed: bool  # whether no check failed
    checks: dict[str, CheckResult]
    questions: int
    reading: LegibilityStatistics | None  # None until `read` has run
    review: ReviewStatistics | None  # None until a sampled question has a verdict
    notes: list[str]
    report: Path


def run_audit(
    workspace: Workspace, domain: Domain, templates: Sequence[Template], *, has_split_files: bool, full: bool, seed: int
) -> AuditResult:
    """Run the checks and stage the report. `templates` is empty for an imported dataset."""
    db = workspace.db
    annotations = Annotations(workspace.directory.root)
    load_audit_wordings(db, domain, templates, annotations.paraphrases)
    question_count = load_audit_questions(workspace, seed, has_split_files=has_split_files)
    check_functions: dict[str, Callable[[], CheckResult]] = {
        "answers": lambda: check_answers(workspace, domain, full=full),
        "contradictions": lambda: check_contradictions(db),
        "balance": lambda: check_balance(db),
        "blind_yes_no": lambda: check_blind_yes_no(db),
        "blind_open": lambda: check_blind_open(db),
        "leakage": lambda: check_leakage(db, domain),
        "wording": lambda: check_wording(db),
        "skew": lambda: check_skew(db),
        "diversity": lambda: check_diversity(db),
        "tables": lambda: check_tables(db, is_generated=bool(templates)),
    }
    if db.fetch_scalar("SELECT count(sha256) FROM images"):
        check_functions["pictures"] = lambda: check_image_files(workspace)
    legibility = compute_legibility_statistics(workspace)
    check_names = workspace.progress.track_items("Auditing", list(check_functions))
    checks = {name: check_functions[name]() for name in check_names}
    review = compute_review_statistics(db, annotations)
    write_report(workspace, checks, legibility, review)
    return AuditResult(
        passed=all(check.passed is not False for check in checks.values()),
        checks=checks,
        questions=question_count,
        reading=legibility,
        review=review,
        notes=workspace.notes,
        report=workspace.directory.root / REPORT_FILE,
    )
