import pytest

from kvqa_build import KvqaError
from kvqa_build.questions.settings import QuestionSettings


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({"yesno": 0.2}, "unknown mix kind 'yesno'; did you mean 'yes_no'"),
        ({"count": 0.7, "yes_no": 0.7}, r"^mix must .* add up to at most 1 .*, got count=0\.7,yes_no=0\.7"),
        ({"count": -1}, "^mix must have fractions from 0 to 1 .*, got count=-1"),
        ({"yes_no": "x"}, r"^mix\['yes_no'\] must be a number, got 'x'"),
        ("yes_no=0.3", r"^mix must be a mapping, got 'yes_no=0\.3'"),
    ],
)
def test_invalid_mix_error_names_parameter_and_value(films, mix, message):
    with pytest.raises(KvqaError, match=message):
        films.questions(mix=mix)


@pytest.mark.parametrize(("field", "parameter"), [("paraphrase_rate", "rate"), ("test_only", "test_only")])
def test_invalid_paraphrase_fraction_error_names_parameter_and_value(field, parameter):
    with pytest.raises(KvqaError, match=rf"^{parameter} must be a number from 0 to 1, got 1\.5"):
        QuestionSettings(**{field: 1.5})
