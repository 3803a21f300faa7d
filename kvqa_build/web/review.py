"""Present the review sample one question at a time, and save verdicts.

Other reviewers' verdicts and the models' predictions are omitted, because they would bias the reviewer.
"""

from typing import Any

from kvqa_build.annotations.log import Verdict
from kvqa_build.engine.database import Database
from kvqa_build.errors import KvqaError
from kvqa_build.review.sample import create_review_sample
from kvqa_build.web.question_details import QuestionDetailsReader
from kvqa_build.web.verdicts import QuestionVerdictStore, VerdictRequest

_SAMPLE_SIZE = 2_000


class QuestionReview:
    def __init__(
        self, db: Database, details_reader: QuestionDetailsReader, verdict_store: QuestionVerdictStore
    ) -> None:
        self._details_reader = details_reader
        self._verdict_store = verdict_store
        create_review_sample(db, _SAMPLE_SIZE, output_table="review_sample")
        self._question_indices_by_sampled_id: dict[str, int] = dict(
            db.fetch_all(
                """SELECT question_id, min(question_index)
                   FROM review_sample JOIN displayed_questions USING (question_id)
                   GROUP BY question_id ORDER BY min(sample_rank)"""
            )
        )

    def get_sample_question(self, reviewer_name: str, sample_rank: int | None) -> dict[str, Any]:
        """Return the question at `sample_rank`, which starts at 1, and the reviewer's progress.

        The default is the first question that the reviewer has not reviewed. Past the end, `question` is None.
        """
        question_ids = list(self._question_indices_by_sampled_id)
        verdicts = [self._verdict_store.get_own_verdict(reviewer_name, question_id) for question_id in question_ids]
        reviewed_flags = [bool(verdict and verdict.stratum) for verdict in verdicts]
        end_rank = len(question_ids) + 1
        if sample_rank is None:
            sample_rank = end_rank if all(reviewed_flags) else reviewed_flags.index(False) + 1
        sample_rank = min(max(sample_rank, 1), end_rank)
        question = None
        if sample_rank < end_rank:
            question_index = self._question_indices_by_sampled_id[question_ids[sample_rank - 1]]
            question = self._details_reader.read_question(question_index)
            # The split is hidden, because `REMOVED_SPLIT` would reveal that other reviewers rejected the question.
            question |= {"own_verdict": verdicts[sample_rank - 1], "split": None}
        return {
            "sample_rank": sample_rank,
            "sample_size": len(question_ids),
            "reviewed_count": sum(reviewed_flags),
            "question": question,
        }

    def save_verdict(self, request: VerdictRequest) -> Verdict:
        if request.is_sampled:
            question_index = self._question_indices_by_sampled_id.get(request.question_id)
        else:
            question_index = self._details_reader.find_question_index(request.question_id)
        if question_index is None:
            scope = "review sample" if request.is_sampled else "dataset"
            raise KvqaError(f"question {request.question_id} is not in the {scope}; reload the page")
        return self._verdict_store.save_verdict(request, self._details_reader.read_question(question_index))
