"""Test whether two sets of predictions for the same questions differ in accuracy."""

from dataclasses import dataclass

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.metrics.intervals import Accuracy, measure_accuracy

_RESAMPLE_COUNT = 10_000
_RESAMPLES_PER_BATCH = 500
_TOLERANCE = 1e-9  # Scores that differ by less than this are equal.


@dataclass(frozen=True)
class Comparison:
    other: Accuracy
    missing: int  # the number of questions that the other predictions do not answer
    difference: float  # the accuracy of the predictions minus that of the other predictions
    interval: tuple[float, float]  # the 95% confidence interval of `difference`
    p_value: float  # two-sided, for the null hypothesis that the accuracies are equal
    better: int  # the number of questions on which the predictions score higher than the other predictions
    worse: int


def compare_scores(db: Database, *, scores_table: TableName, other_scores_table: TableName) -> Comparison:
    """Compare two tables with the columns `question_id`, `anchor_id`, `is_predicted` and `score`.

    The interval comes from a bootstrap, and the p-value from a permutation test that swaps the two sets of predictions.
    Both resample anchors and not questions, because the scores of one anchor's questions are correlated.
    """
    import numpy as np

    db.create_table_as(
        "score_differences",
        f"""SELECT scores.anchor_id, scores.score - other_scores.score AS difference
            FROM {scores_table} scores JOIN {other_scores_table} other_scores USING (question_id)""",
    )
    # Anchors with equal totals are sampled as one group, so that the time does not grow with the dataset.
    difference_sums, question_counts, anchor_counts = np.array(
        db.fetch_all(
            """SELECT difference_sum, question_count, count(*)
               FROM (SELECT round(sum(difference), 6) AS difference_sum, count(*) AS question_count
                     FROM score_differences GROUP BY anchor_id)
               GROUP BY ALL ORDER BY ALL"""
        )
    ).T
    anchor_counts = anchor_counts.astype(int)
    anchor_total = anchor_counts.sum()
    observed_sum = anchor_counts @ difference_sums

    rng = np.random.RandomState(0)  # Unlike NumPy's newer generators, its output is the same in every version.
    bootstrap_differences, permuted_sums = [], []
    for _ in range(_RESAMPLE_COUNT // _RESAMPLES_PER_BATCH):
        resampled_counts = rng.multinomial(anchor_total, anchor_counts / anchor_total, _RESAMPLES_PER_BATCH)
        bootstrap_differences.append(resampled_counts @ difference_sums / (resampled_counts @ question_counts))
        unswapped_counts = rng.binomial(anchor_counts, 0.5, (_RESAMPLES_PER_BATCH, len(anchor_counts)))
        swapped_counts = anchor_counts - unswapped_counts
        permuted_sums.append((unswapped_counts - swapped_counts) @ difference_sums)
    lower_bound, upper_bound = np.quantile(bootstrap_differences, [0.025, 0.975]).tolist()
    extreme_count = int((np.abs(permuted_sums) >= abs(observed_sum) - _TOLERANCE).sum())

    [(better_count, worse_count)] = db.fetch_all(
        """SELECT count(*) FILTER (difference > $tolerance), count(*) FILTER (difference < -$tolerance)
           FROM score_differences""",
        tolerance=_TOLERANCE,
    )
    return Comparison(
        other=measure_accuracy(db, f"SELECT anchor_id, score FROM {other_scores_table}"),
        missing=db.fetch_scalar(f"SELECT count(*) FROM {other_scores_table} WHERE NOT is_predicted"),
        difference=float(observed_sum / (anchor_counts @ question_counts)),
        interval=(lower_bound, upper_bound),
        p_value=(extreme_count + 1) / (_RESAMPLE_COUNT + 1),
        better=better_count,
        worse=worse_count,
    )
