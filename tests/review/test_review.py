"""The statistics that the audit computes from a review."""

import json
import random
from collections import Counter

import pytest

from tests.support.cli import run_cli
from tests.support.results import read_directory_files, read_rows
from tests.support.review import export_sample_rows, import_verdict_rows, read_question_ids


def test_correctness_rate_weights_kinds_and_counts_removed_questions(films, tmp_path):
    sample = export_sample_rows(films, tmp_path / "sample.csv", 100)
    wrong_ids = [row["question_id"] for row in sample if row["kind"] == "identify"][:10]
    verdict_rows = [row | {"verdict": "wrong" if row["question_id"] in wrong_ids else "correct"} for row in sample]
    import_verdict_rows(films, "first", *verdict_rows)
    review = json.loads(run_cli("audit", films.path, "--json").stdout)["review"]
    kind_sizes = Counter(question["kind"] for question in read_rows(films, "questions"))
    identify_weight = kind_sizes["identify"] / kind_sizes.total()
    identify_error_rate = 10 / sum(row["kind"] == "identify" for row in sample)
    accuracy = review["correct"]["accuracy"]
    lower_bound, upper_bound = review["correct"]["interval"]
    assert accuracy == pytest.approx(1 - identify_weight * identify_error_rate)
    assert (review["correct"]["count"], review["remaining"], review["agreement"]) == (100, 90, None)
    assert lower_bound < accuracy < upper_bound
    assert f"{accuracy:.1%}" in (films.path / "report.html").read_text().partition('id="review"')[2]


def test_confidence_interval_has_nominal_coverage():
    from kvqa_build.audit.agreement import estimate_stratified_accuracy

    rng = random.Random(0)
    strata = [(9000, 0.95, 60), (900, 0.7, 25), (100, 0.3, 15)]  # (size, true accuracy, sample size)
    true_accuracy = sum(size * accuracy for size, accuracy, _ in strata) / 10_000
    simulation_count = 2000
    covered_count = 0
    for _ in range(simulation_count):
        samples = [
            (size, [rng.random() < accuracy for _ in range(sample_size)]) for size, accuracy, sample_size in strata
        ]
        lower_bound, upper_bound = estimate_stratified_accuracy(samples).interval
        covered_count += lower_bound <= true_accuracy <= upper_bound
    assert 0.94 < covered_count / simulation_count < 0.995


def test_agreement_matches_reference_and_majority_decides_removal(films, tmp_path):
    sample = export_sample_rows(films, tmp_path / "sample.csv", 10)
    # This is Krippendorff's example of binary data, whose alpha is 0.095.
    for reviewer, error_flags in (("first", "0100000010"), ("second", "1110010000")):
        verdict_rows = [
            row | {"verdict": "wrong" if flag == "1" else "correct"}
            for row, flag in zip(sample, error_flags, strict=True)
        ]
        import_verdict_rows(films, reviewer, *verdict_rows)
    review = films.audit().review
    assert (review.reviewers, review.shared, review.agreement) == (2, 10, pytest.approx(0.6))
    assert review.alpha == pytest.approx(0.095, abs=5e-4)
    assert sample[0]["question_id"] not in read_question_ids(films)
    import_verdict_rows(films, "third", sample[0] | {"verdict": "correct"})
    assert sample[0]["question_id"] in read_question_ids(films)
    assert b"second" not in b"".join(read_directory_files(films.path / "annotations").values())
