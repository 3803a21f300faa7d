"""Review statistics: the fraction of the questions that reviewers found correct, and how well the reviewers agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from kvqa_build.annotations.log import Annotations, Verdict, is_accepted
from kvqa_build.engine.database import Database
from kvqa_build.metrics.intervals import Accuracy, compute_wilson_interval

_CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class ReviewStatistics:
    correct: Accuracy  # before any rejected question was removed
    by_kind: dict[str, Accuracy]
    unreviewed: list[str]  # the kinds that have no verdict
    remaining: int  # the number of sampled questions that are still in the dataset
    reviewers: int
    shared: int  # the number of questions with several verdicts
    agreement: float | None  # the probability that two reviewers of such a question agree
    alpha: float | None  # Krippendorff's alpha, which is undefined if all verdicts are equal


def compute_review_statistics(db: Database, annotations: Annotations) -> ReviewStatistics | None:
    """Return None if no sampled question has a verdict."""
    strata = _group_sample_by_kind(annotations)
    sample = [verdicts for stratum in strata.values() for verdicts in stratum]
    if not sample:
        return None
    outcomes_by_kind = {kind: list(map(is_accepted, strata[kind])) for kind in sorted(strata)}
    question_counts = dict(db.fetch_all("SELECT kind, count(*) FROM questions GROUP BY kind"))
    remaining_count = db.fetch_scalar(
        "SELECT count(*) FROM questions WHERE question_id IN (SELECT unnest($question_ids))",
        question_ids=[verdicts[0].subject_id for verdicts in sample],
    )
    shared_ratings = [[record.verdict == "correct" for record in verdicts] for verdicts in sample if len(verdicts) > 1]
    agreement, alpha = _compute_agreement(shared_ratings)
    return ReviewStatistics(
        correct=estimate_stratified_accuracy(
            [(question_counts.get(kind, len(outcomes)), outcomes) for kind, outcomes in outcomes_by_kind.items()]
        ),
        by_kind={kind: estimate_stratified_accuracy([(1, outcomes)]) for kind, outcomes in outcomes_by_kind.items()},
        unreviewed=sorted(question_counts.keys() - outcomes_by_kind.keys()),
        remaining=remaining_count,
        reviewers=len({record.reviewer for verdicts in sample for record in verdicts}),
        shared=len(shared_ratings),
        agreement=agreement,
        alpha=alpha,
    )


def _group_sample_by_kind(annotations: Annotations) -> dict[str, list[list[Verdict]]]:
    """Map each kind to its sampled questions, each of which is represented by its verdicts."""
    strata: dict[str, list[list[Verdict]]] = {}
    for verdicts in annotations.votes.values():
        if kind := next((record.stratum for record in verdicts if record.stratum), None):
            strata.setdefault(kind, []).append(verdicts)
    return strata


def estimate_stratified_accuracy(strata: Sequence[tuple[int, list[bool]]]) -> Accuracy:
    """Estimate the accuracy from a stratified sample, given the population size and sampled outcomes of each stratum.

    The interval is Wilson's, computed with Kish's effective sample size.
    """
    population_size = sum(size for size, _ in strata)
    accuracy = sum(size * fmean(outcomes) for size, outcomes in strata) / population_size
    effective_size = population_size**2 / sum(size**2 / len(outcomes) for size, outcomes in strata)
    sample_size = sum(len(outcomes) for _, outcomes in strata)
    return Accuracy(accuracy, compute_wilson_interval(accuracy, effective_size, _CONFIDENCE_LEVEL), sample_size)


def _compute_agreement(question_ratings: Sequence[list[bool]]) -> tuple[float | None, float | None]:
    """Return the pairwise agreement and Krippendorff's alpha, given several binary ratings of each question."""
    if not question_ratings:
        return None, None
    rating_count = sum(map(len, question_ratings))
    positive_count = sum(map(sum, question_ratings))
    weighted_disagreements = sum(
        2 * ratings.count(True) * ratings.count(False) / (len(ratings) - 1) for ratings in question_ratings
    )
    observed_disagreement = weighted_disagreements / rating_count
    expected_disagreement = 2 * positive_count * (rating_count - positive_count) / (rating_count * (rating_count - 1))
    alpha = 1 - observed_disagreement / expected_disagreement if expected_disagreement else None
    return 1 - observed_disagreement, alpha
