"""Importing paraphrases from Mechanical Turk, from Label Studio and from invalid files."""

import json
from pathlib import Path

import pytest

from kvqa_build import KvqaError
from tests.support.files import write_csv
from tests.support.paraphrases import read_accepted_texts
from tests.support.results import read_directory_files, read_rows

LABEL_STUDIO_EXPORTS = Path(__file__).parent / "label-studio"


def find_wording_id(dataset, question_text):
    return next(row["wording_id"] for row in read_rows(dataset, "questions") if row["question"] == question_text)


def make_label_studio_annotation(text, **fields):
    return {"result": [{"type": "textarea", "from_name": "any", "value": {"text": text}}], **fields}


def test_mechanical_turk_results_are_imported_without_worker_ids(films, tmp_path):
    assignment = {"HITId": "H1", "WorkerId": "A9SECRET", "AssignmentStatus": "Approved"}
    numbered_row = assignment | {
        "Input.wording_id1": find_wording_id(films, "Who directed this movie?"),
        "Input.sentence2": "Which film is this?",
        "Answer.comment": "nice hit",
        "Answer.Paraphrase1-1": "Who helmed it?",
        "Answer.Paraphrase1-2": "{}",
        "Answer.Paraphrase2-1": "Name this film.",
    }
    rejected_row = numbered_row | {
        "AssignmentStatus": "Rejected",
        "Answer.Paraphrase1-1": "Who shot it?",
        "Answer.Paraphrase2-1": "",
    }
    json_answers_row = assignment | {
        "Input.wording_id": find_wording_id(films, "Which film is this?"),
        "Answer.taskAnswers": json.dumps([{"paraphrase": "What film\nis shown here?"}]),
    }
    paths = [
        write_csv(tmp_path / "numbered.csv", [numbered_row, rejected_row]),
        write_csv(tmp_path / "json-answers.csv", [json_answers_row]),
    ]
    for path in paths:  # Mechanical Turk writes two final columns in the header, but omits their cells from the rows.
        header, body = path.read_text().split("\n", 1)
        path.write_text(f"{header},Approve,Reject\n{body}")
    assert films.paraphrase_import(paths).rejected == {"its assignment was rejected": 1}
    assert read_accepted_texts(films) == ["Who helmed it?", "Name this film.", "What film is shown here?"]
    assert not [path for path, content in read_directory_files(films.path).items() if b"A9SECRET" in content]


@pytest.mark.parametrize("file_name", ["export.json", "export-min.json", "export.csv"])
def test_real_label_studio_export_is_imported(films, file_name):
    result = films.paraphrase_import(LABEL_STUDIO_EXPORTS / file_name)
    assert sorted(read_accepted_texts(films)) == [
        "Tell me who directed it.",
        "Was {value} at the helm here?",
        "Which filmmaker was behind this?",
    ]
    assert result.rejected == {"a negation was added or lost": 1}


def test_label_studio_drafts_and_cancelled_or_rejected_annotations_are_ignored(films, tmp_path):
    data = {"wording_id": find_wording_id(films, "Who directed this movie?")}
    tasks = [
        {
            "data": data,
            "completions": [make_label_studio_annotation("Who helmed it?")],
            "drafts": [make_label_studio_annotation("Who shot it?")],
        },
        {
            "data": data,
            "annotations": [
                make_label_studio_annotation(["Who ran it?"], was_cancelled=True),
                make_label_studio_annotation(["Who led it?"], last_action="rejected"),
            ],
        },
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    films.paraphrase_import(tmp_path / "export.json")
    assert read_accepted_texts(films) == ["Who helmed it?"]


@pytest.mark.parametrize(
    ("file_name", "content", "expected_message"),
    [
        ("a.csv", "wording_id,text,paraphrase\ndirector:1,Who?,\n", "a.csv: contains no paraphrases"),
        ("b.csv", "wording_id,text,custom\ndirector:1,Who?,Who is?\n", "--column paraphrase=NAME"),
        ("c.csv", "wording_id,paraphrase\nother:1,Who is it?\n", "c.csv, line 2: no paraphrase refers to a wording"),
        ("d.json", '[{"data": 3}]', "d.json, record 1: is neither a flat record nor a Label Studio task"),
    ],
)
def test_invalid_file_leaves_dataset_unchanged(
    films, completed_tasks_path, tmp_path, file_name, content, expected_message
):
    (tmp_path / file_name).write_text(content)
    expected_files = read_directory_files(films.path)
    with pytest.raises(KvqaError, match=expected_message):
        films.paraphrase_import([completed_tasks_path, tmp_path / file_name])
    assert read_directory_files(films.path) == expected_files


def test_exports_of_unrelated_projects_are_rejected(films, real_data_directory):
    for path in (real_data_directory / "crowd-exports").iterdir():
        with pytest.raises(KvqaError, match=path.name):
            films.paraphrase_import(path)
