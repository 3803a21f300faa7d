"""The confidence intervals and the p-value, checked against direct resampling."""

import json
import random
from itertools import product
from operator import mul, sub
from statistics import fmean, quantiles

import pytest

from kvqa_build import KvqaError
from kvqa_build.engine.database import Database
from kvqa_build.metrics.intervals import measure_accuracy
from kvqa_build.scoring.comparison import compare_scores
from tests.support.cli import run_cli
from tests.support.predictions import make_correct_predictions, write_predictions


def load_scores(db, table, scores_by_anchor):
    records = (
        (f"{anchor_index}.{question_index}", anchor_index, True, score)
        for anchor_index, scores in enumerate(scores_by_anchor)
        for question_index, score in enumerate(scores)
    )
    db.load_records(table, records, question_id="VARCHAR", anchor_id="INTEGER", is_predicted="BOOLEAN", score="DOUBLE")


def test_intervals_match_a_bootstrap_over_anchors(tmp_path):
    rng, db = random.Random(0), Database(tmp_path, 1)
    anchors = [(rng.choice([0.05, 0.6, 0.95]), rng.randint(1, 9)) for _ in range(300)]

    def sample_scores(advantage):
        return [
            [float(rng.random() < probability + advantage) for _ in range(question_count)]
            for probability, question_count in anchors
        ]

    scores, other_scores = sample_scores(advantage=0.1), sample_scores(advantage=0)
    load_scores(db, "scores", scores)
    load_scores(db, "other_scores", other_scores)
    resamples = [rng.choices(range(len(anchors)), k=len(anchors)) for _ in range(2000)]

    def compute_resampled_accuracies(scores_by_anchor):
        return [
            sum(sum(scores_by_anchor[index]) for index in resample)
            / sum(len(scores_by_anchor[index]) for index in resample)
            for resample in resamples
        ]

    def approximate_95_percent_interval(values):
        cut_points = quantiles(values, n=40)
        return pytest.approx((cut_points[0], cut_points[-1]), abs=0.006)

    accuracies = compute_resampled_accuracies(scores)
    differences = list(map(sub, accuracies, compute_resampled_accuracies(other_scores)))
    accuracy = measure_accuracy(db, "SELECT anchor_id, score FROM scores")
    comparison = compare_scores(db, scores_table="scores", other_scores_table="other_scores")
    assert accuracy.interval == approximate_95_percent_interval(accuracies)
    assert comparison.interval == approximate_95_percent_interval(differences)


def test_p_value_matches_an_exact_permutation_test_over_anchors(tmp_path):
    db = Database(tmp_path, 1)
    differences = [3, 2, 2, 1, 1, 1, 0, -1, -1]  # for each anchor, which has three questions
    win_counts = [max(difference, 0) for difference in differences]
    loss_counts = [max(-difference, 0) for difference in differences]
    load_scores(db, "scores", [[1.0] * count + [0.0] * (3 - count) for count in win_counts])
    load_scores(db, "other_scores", [[0.0] * (3 - count) + [1.0] * count for count in loss_counts])
    expected_p_value = fmean(
        abs(sum(map(mul, signs, differences))) >= sum(differences)
        for signs in product((1, -1), repeat=len(differences))
    )
    comparison = compare_scores(db, scores_table="scores", other_scores_table="other_scores")
    assert comparison.p_value == pytest.approx(expected_p_value, abs=0.01)
    assert (comparison.difference, comparison.better, comparison.worse) == (pytest.approx(8 / 27), 10, 2)


def test_against_compares_two_files_and_marks_does_not_overwrite(films, tmp_path):
    records = make_correct_predictions(films)
    complete_path = write_predictions(tmp_path / "complete.jsonl", records)
    partial_path = write_predictions(tmp_path / "partial.jsonl", records[::2])
    process = run_cli("score", films.path, complete_path, "--against", partial_path, "--json")
    comparison = json.loads(process.stdout)["comparison"]
    omitted_fraction = len(records[1::2]) / len(records)
    assert comparison["difference"] == pytest.approx(1 - comparison["other"]["accuracy"]) == omitted_fraction
    assert (comparison["missing"], comparison["worse"]) == (comparison["better"], 0)
    assert comparison["p_value"] < 0.01
    assert films.score(complete_path, against=complete_path).comparison.p_value == 1
    with pytest.raises(KvqaError, match="already exists"):
        films.score(partial_path, marks=complete_path)
