"""Read and save reviewers' verdicts on questions."""

from pathlib import Path

from msgspec import Struct

from kvqa_build.annotations.log import VERDICT_LOG, Verdict, VerdictLabel, create_pseudonym
from kvqa_build.engine.database import Database
from kvqa_build.errors import KvqaError
from kvqa_build.review.verdicts import ReviewedQuestion, build_question_verdict
from kvqa_build.web.file_signature import FileSignature, read_file_signature
from kvqa_build.web.question_details import QuestionDetails
from kvqa_build.web.tables import QUESTION_VERDICTS


class VerdictRequest(Struct, frozen=True, forbid_unknown_fields=True):
    reviewer: str  # the name, of which only a pseudonym is stored
    question_id: str
    verdict: VerdictLabel
    fact_id: str | None = None
    is_sampled: bool = False  # True on the Review page, and False on the Browse page


class QuestionVerdictStore:
    """An in-memory cache of the verdict log."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._cache_signature: FileSignature = ()  # of the log, when it was last read
        self._table_signature: FileSignature | None = None  # of the log, when `QUESTION_VERDICTS` was last created
        self._verdicts: dict[str, dict[str, Verdict]] = {}  # by question id, then by pseudonym

    def reload_if_changed(self) -> None:
        signature = read_file_signature(self._root, VERDICT_LOG.path)
        if signature == self._cache_signature:
            return
        verdicts: dict[str, dict[str, Verdict]] = {}
        for verdict in VERDICT_LOG.read_records(self._root):
            if verdict.question_id:
                verdicts.setdefault(verdict.question_id, {})[verdict.reviewer] = verdict
        self._verdicts = verdicts
        self._cache_signature = signature

    def get_own_verdict(self, reviewer_name: str, question_id: str) -> Verdict | None:
        verdicts_by_pseudonym = self._verdicts.get(question_id)
        return verdicts_by_pseudonym.get(create_pseudonym(reviewer_name)) if verdicts_by_pseudonym else None

    def list_other_labels(self, reviewer_name: str, question_id: str) -> list[VerdictLabel]:
        """Return the verdict labels of all reviewers except `reviewer_name`."""
        own_verdict = self.get_own_verdict(reviewer_name, question_id)
        verdicts = self._verdicts.get(question_id, {}).values()
        return [verdict.verdict for verdict in verdicts if verdict is not own_verdict]

    def update_table(self, db: Database) -> FileSignature:
        """Create `QUESTION_VERDICTS` unless it is up to date. Return a value that changes whenever the table does."""
        if self._table_signature != self._cache_signature:
            rows = (
                (question_id, verdict.verdict)
                for question_id, verdicts_by_pseudonym in self._verdicts.items()
                for verdict in verdicts_by_pseudonym.values()
            )
            db.load_records("logged_verdicts", rows, question_id="VARCHAR", verdict="VARCHAR")
            db.create_table_as(
                QUESTION_VERDICTS,
                "SELECT question_index, verdict FROM logged_verdicts JOIN displayed_questions USING (question_id)",
            )
            db.drop_tables("logged_verdicts")
            self._table_signature = self._cache_signature
        return self._cache_signature

    def save_verdict(self, request: VerdictRequest, details: QuestionDetails) -> Verdict:
        if not request.reviewer.strip():
            raise KvqaError("a verdict requires the reviewer's name")
        question = ReviewedQuestion(
            question_id=request.question_id,
            kind=details["kind"],
            image_id=details["image_id"],
            wording_id=details["wording_id"],
            fact_ids=[fact["fact_id"] for fact in details["facts"]],
        )
        verdict = build_question_verdict(
            question,
            request.verdict,
            pseudonym=create_pseudonym(request.reviewer),
            fact_id=request.fact_id,
            is_sampled=request.is_sampled,
            previous_verdict=self.get_own_verdict(request.reviewer, request.question_id),
        )
        VERDICT_LOG.append_records(self._root, [verdict])
        return verdict
