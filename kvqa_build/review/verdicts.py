"""Build the `Verdict` record for a reviewed question. The web interface and the spreadsheet import both use this."""

from collections.abc import Sequence
from typing import NamedTuple

from kvqa_build.annotations.log import Verdict, VerdictLabel
from kvqa_build.errors import KvqaError


class ReviewedQuestion(NamedTuple):
    question_id: str
    kind: str
    image_id: str | None
    wording_id: str | None
    fact_ids: Sequence[str]


def build_question_verdict(
    question: ReviewedQuestion,
    label: VerdictLabel,
    *,
    pseudonym: str,
    fact_id: str | None,
    is_sampled: bool,
    previous_verdict: Verdict | None,
) -> Verdict:
    """Return a verdict with the id of the fact, image or wording that `label` rejects.

    If the reviewer's `previous_verdict` was part of the sample, the new one is too, even without `is_sampled`.
    """
    if label == "wrong picture" and not question.image_id:
        raise KvqaError(f"the verdict 'wrong picture' requires an image, but question {question.question_id} has none")
    previous_stratum = previous_verdict.stratum if previous_verdict else None
    return Verdict(
        reviewer=pseudonym,
        verdict=label,
        question_id=question.question_id,
        fact_id=_resolve_wrong_fact_id(question, fact_id) if label == "wrong fact" else None,
        image_id=question.image_id if label == "wrong picture" else None,
        wording_id=question.wording_id if label == "wrong wording" else None,
        stratum=question.kind if is_sampled else previous_stratum,
    )


def _resolve_wrong_fact_id(question: ReviewedQuestion, fact_id: str | None) -> str:
    """`fact_id` may be omitted if the question has only one supporting fact."""
    if not fact_id and len(question.fact_ids) == 1:
        return question.fact_ids[0]
    if not fact_id or fact_id not in question.fact_ids:
        raise KvqaError(
            f"the verdict 'wrong fact' requires the fact_id of one of the {len(question.fact_ids)} supporting facts "
            f"of question {question.question_id}, got {fact_id or ''!r}"
        )
    return fact_id
