"""Accuracy with a confidence interval that accounts for the correlation between the questions of one anchor."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

from kvqa_build.engine.database import Database

MAX_BLIND_OPEN_ACCURACY = 0.1  # on open questions, for a predictor that sees only their wording


@dataclass(frozen=True)
class Accuracy:
    accuracy: float
    interval: tuple[float, float]
    count: int


def measure_accuracy(db: Database, scores_query: str, confidence: float = 0.95, /, **parameters: object) -> Accuracy:
    """`scores_query` selects (anchor, score from 0 to 1) for each question, and must return at least one row."""
    anchor_count, question_count, score_sum, score_squares, cross_products, count_squares = db.fetch_all(
        f"""SELECT count(*), sum(question_count), sum(score_sum), sum(score_sum * score_sum),
                   sum(score_sum * question_count), sum(question_count * question_count)
            FROM (SELECT count(*) AS question_count, sum(score::DOUBLE) AS score_sum
                  FROM ({scores_query}) scores(anchor, score) GROUP BY anchor)""",
        **parameters,
    )[0]
    accuracy = score_sum / question_count
    clustered_variance = (
        score_squares - 2 * accuracy * cross_products + accuracy**2 * count_squares
    ) / question_count**2
    effective_size = anchor_count
    if clustered_variance > 1e-15:
        effective_size = min(max(accuracy * (1 - accuracy) / clustered_variance, anchor_count), question_count)
    return Accuracy(accuracy, compute_wilson_interval(accuracy, effective_size, confidence), question_count)


def compute_wilson_interval(proportion: float, sample_size: float, confidence: float) -> tuple[float, float]:
    """Unlike the statistics libraries' versions, this accepts a fractional (effective) `sample_size`."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    denominator = 1 + z**2 / sample_size
    centre = (proportion + z**2 / (2 * sample_size)) / denominator
    radius = z * sqrt(proportion * (1 - proportion) / sample_size + z**2 / (4 * sample_size**2)) / denominator
    return max(min(centre - radius, proportion), 0.0), min(max(centre + radius, proportion), 1.0)
