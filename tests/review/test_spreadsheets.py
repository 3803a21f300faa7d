"""Reading verdicts from a spreadsheet."""

import pytest

from kvqa_build import KvqaError
from tests.support.results import read_directory_files, read_rows
from tests.support.review import export_sample_rows, find_single_fact_row, import_verdict_rows


def test_import_is_idempotent_and_accepts_verdicts_on_removed_questions(films, tmp_path):
    sample = export_sample_rows(films, tmp_path / "sample.csv", 1000)
    compare_text = next(row["question"] for row in sample if row["kind"] == "compare")
    first_compare_row, second_compare_row = [row for row in sample if row["question"] == compare_text][:2]
    first_rows = [
        first_compare_row | {"verdict": "wrong"},
        find_single_fact_row(sample[1:]) | {"verdict": "wrong fact"},
        sample[0] | {"verdict": "ok"},
    ]
    import_verdict_rows(films, "first", *first_rows)
    expected_files = read_directory_files(films.path)
    assert import_verdict_rows(films, "first", *first_rows).known == 3
    assert read_directory_files(films.path) == expected_files
    second_rows = [second_compare_row | {"verdict": "correct"}, sample[0] | {"verdict": "ok"}]
    assert import_verdict_rows(films, "second", *second_rows).verdicts == {"correct": 2}
    assert films.audit().review.by_kind["compare"].count == 2


def test_only_verdicts_on_random_sample_count_towards_statistics(films, tmp_path):
    sample = export_sample_rows(films, tmp_path / "sample.csv", 20)
    error_only_rows = [row | {"verdict": "wrong" if index % 5 == 4 else ""} for index, row in enumerate(sample)]
    assert "Only wrong questions are marked" in import_verdict_rows(films, "first", *error_only_rows).notes[0]
    unranked_rows = [{"question_id": row["question_id"], "verdict": "correct"} for row in sample[:3]]
    import_verdict_rows(films, "first", *unranked_rows)
    assert films.audit().review is None
    import_verdict_rows(films, "first", *unranked_rows, random=True)
    assert "1 verdicts replace" in import_verdict_rows(films, "first", unranked_rows[0] | {"verdict": "wrong"}).notes[0]
    assert films.audit().review.correct.count == 3
    with pytest.raises(KvqaError, match="the verdict has no reviewer"):
        import_verdict_rows(films, None, *unranked_rows)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        (
            {"verdict": "yes"},
            "line 3: 'yes' is not a valid verdict, because it could be the answer to the question; "
            "choose from correct, wrong",
        ),
        ({"verdict": "wrong"}, "line 3: an earlier row has a different verdict"),
        ({"verdict": "wrong picture"}, "line 3: the verdict 'wrong picture' requires an image"),
        ({"verdict": "wrong image"}, "line 3: the verdict 'wrong picture' requires an image"),
        ({"verdict": "wrong fact"}, "line 3: the verdict 'wrong fact' requires the fact_id of one of the 2 supporting"),
        ({"question_id": ""}, "line 3: a verdict requires a question_id"),
    ],
)
def test_invalid_row_rejects_entire_file(films, overrides, expected_message):
    question = next(question for question in read_rows(films, "questions") if len(question["fact_ids"]) == 2)
    valid_row = {"question_id": question["question_id"], "verdict": "correct"}
    with pytest.raises(KvqaError, match=expected_message):
        import_verdict_rows(films, "first", valid_row, valid_row | overrides)
    assert not (films.path / "annotations").exists()
