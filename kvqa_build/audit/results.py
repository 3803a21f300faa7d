"""The results of the checks. The field names are public: they are the keys of `audit --json`."""

from dataclasses import dataclass, field

from kvqa_build.engine.database import Database
from kvqa_build.metrics.intervals import Accuracy

# A value exceeds its limit only if its whole confidence interval does, so that sampling noise fails no small dataset.
CONFIDENCE_LEVEL = 0.999
MAX_EXAMPLES_PER_FINDING = 5
RESTORE_FILES_ADVICE = "Move the modified files out of the dataset directory, and run `kvqa-build build`."


@dataclass(frozen=True)
class Finding:
    what: str  # a plural noun phrase that describes what `count` counts
    count: int
    advice: str
    examples: list[str]


@dataclass(frozen=True)
class CheckResult:
    passed: bool | None  # None if the check could not run
    value: float | None  # a fraction
    meaning: str  # completes a sentence that starts with `value` as a percentage
    limit: float | None = None
    findings: list[Finding] = field(default_factory=list)
    probes: dict[str, Accuracy] = field(default_factory=dict)
    not_run: list[str] = field(default_factory=list)  # the parts of the check that could not run, with the reasons


@dataclass(frozen=True)
class DefectQuery:
    """One kind of defect. `query` selects one line of text for each occurrence, which may become an example."""

    what: str
    advice: str
    query: str


def collect_findings(db: Database, *defects: DefectQuery) -> list[Finding]:
    """Return a finding for each of `defects` that occurs. Its examples are the most frequent lines."""
    findings = []
    for defect in defects:
        ((count, examples),) = db.fetch_all(
            f"""SELECT sum(count), min_by(example, (-count, md5(example)), {MAX_EXAMPLES_PER_FINDING})
                FROM (SELECT example, count(*) AS count FROM ({defect.query}) occurrences(example) GROUP BY example)"""
        )
        if count:
            findings.append(Finding(defect.what, count, defect.advice, examples or []))
    return findings


def build_check_result(findings: list[Finding], *, checked_count: int, meaning: str) -> CheckResult:
    """Return the result of a check that tolerates no defect. Its value is the fraction of defective items."""
    fraction = min(sum(finding.count for finding in findings) / max(checked_count, 1), 1.0)
    return CheckResult(passed=not findings, value=fraction, meaning=meaning, limit=0, findings=findings)
