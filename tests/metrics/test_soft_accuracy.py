from statistics import fmean

import pytest

from kvqa_build.metrics.soft_accuracy import compute_soft_accuracy


@pytest.mark.parametrize("match_count", range(11))
def test_formula_equals_the_leave_one_out_definition(match_count):
    matches = [True] * match_count + [False] * (10 - match_count)
    expected = fmean(min((match_count - omitted_match) / 3, 1) for omitted_match in matches)
    assert compute_soft_accuracy(match_count) == pytest.approx(expected)
