import pytest

from kvqa_build.storage.descriptions import describe_count_label, describe_reject_reason, load_descriptions


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("the picture has enough questions", "the image had already reached its question limit"),
        ("host answered HTTP 404", "the server responded with HTTP status 404"),
        ("not a valid isbn id (the row is kept)", "an invalid isbn id was ignored"),
        ("value is not a clear date", "the value cannot be parsed as an unambiguous date"),
        ("it asks for a place, not a time", "the paraphrase asks for a place instead of a time"),
        ("the slot {value} is lost", "the paraphrase omits the slot {value}"),
        ("a reason from a later version", "a reason from a later version"),
    ],
)
def test_reject_reason_is_described(reason, expected):
    assert describe_reject_reason(reason).startswith(expected)


def test_each_description_has_the_variable_parts_of_its_reason():
    descriptions = load_descriptions().reject_reasons
    assert [reason for reason, text in descriptions.items() if reason.count("{}") != text.count("{}")] == []


def test_count_label_without_a_description_is_unchanged():
    assert [describe_count_label(label) for label in ("to try again", "facts")] == ["images to retry", "facts"]
