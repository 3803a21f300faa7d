"""Which questions the review sample contains."""

from collections import Counter
from math import sqrt

import pytest

from tests.support.results import read_rows
from tests.support.review import export_sample_rows, find_single_fact_row, import_verdict_rows


def test_sample_is_stratified_and_is_prefix_of_larger_sample(films, tmp_path):
    small_sample = export_sample_rows(films, tmp_path / "small.csv", 10)
    large_sample = export_sample_rows(films, tmp_path / "large.csv", 100)
    kind_sizes = Counter(question["kind"] for question in read_rows(films, "questions"))
    assert small_sample == large_sample[:10]
    assert {row["kind"] for row in small_sample} == set(kind_sizes)
    total_weight = sum(map(sqrt, kind_sizes.values()))
    expected_counts = {kind: 100 * sqrt(size) / total_weight for kind, size in kind_sizes.items()}
    assert Counter(row["kind"] for row in large_sample) == pytest.approx(expected_counts, abs=1.5)


def test_sample_includes_questions_and_facts_removed_by_earlier_reviewers(films, tmp_path):
    sample = export_sample_rows(films, tmp_path / "first.csv", 12)
    fact_row = find_single_fact_row(sample)
    import_verdict_rows(films, "first", *(row | {"verdict": "wrong"} for row in sample[:6] if row is not fact_row))
    assert export_sample_rows(films, tmp_path / "second.csv", 12) == sample
    import_verdict_rows(films, "first", fact_row | {"verdict": "wrong fact"})
    films.questions(per_image=6)
    assert fact_row["facts"] in [row["facts"] for row in export_sample_rows(films, tmp_path / "third.csv", 1000)]
    import_verdict_rows(films, "first", {"fact_id": fact_row["facts"].partition(":")[0], "verdict": "unsure"})
    assert read_rows(films, "withdrawn") == []
