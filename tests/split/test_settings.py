import pytest

from kvqa_build import KvqaError


@pytest.mark.parametrize(
    ("ratios", "message"),
    [
        ((80, 20), "^ratios must be three non-negative numbers .*, got 80,20$"),
        ((80, 10, 20), "^ratios must be three non-negative numbers .*, got 80,10,20$"),
        ((110, -5, -5), "^ratios must be three non-negative numbers .*, got 110,-5,-5$"),
        ((float("nan"), 1, 1), "^ratios must be three non-negative numbers .*, got nan,1,1$"),
        ("80,10,10", "^ratios must be a sequence of numbers, got '80,10,10'$"),
        ([80, "x", 10], r"^ratios\[1\] must be a number, got 'x'$"),
    ],
)
def test_invalid_ratios_error_names_parameter_and_value(films, ratios, message):
    with pytest.raises(KvqaError, match=message):
        films.split(ratios=ratios)
