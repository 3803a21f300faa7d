"""Importing text-KVQA."""

import json
import re

import pytest

from kvqa_build import KvqaError
from tests.support.catalogue import crawl_records
from tests.support.cli import run_cli
from tests.support.files import read_gzip_lines, write_lines
from tests.support.images import make_jpeg, write_files
from tests.support.results import read_reject_reasons, read_rows

KB = {
    "Q1": {"has title": "Acme", "produces": "['anvils', 'rope']", "established on date": "1920-01-01"},
    "Q2": {"has title": "Zip", "produces": "['nails']", "has parent company": "Acme", "has ceo": float("nan")},
}


def write_json(path, content):
    return write_lines(path, json.dumps(content))


def test_per_image_and_per_question_files_are_imported_with_their_ids(dataset, tmp_path):
    kb_path = write_json(tmp_path / "kb.json", KB)
    per_image_path = write_json(
        tmp_path / "per_image.json",
        {"Q1_7": {"questions": ["What is this?", "Is it old?"], "answers": ["Acme", "Yes"], "image_url": "u"}},
    )
    per_question_path = write_json(
        tmp_path / "per_question.json",
        {"41": {"img_id": "Q2_0", "question": "What does it sell?", "answer": "nails", "image_path": "p.jpg"}},
    )
    question_arguments = ("--questions", f"val={per_image_path}", f"test={per_question_path}")
    result = run_cli("import", dataset.path, "--format=textkvqa", "--kb", kb_path, *question_arguments)
    assert result.returncode == 0, result.stderr
    columns = ("question_id", "anchor_id", "image_id", "answers", "kind", "relation")
    questions = read_rows(dataset, "validation") + read_rows(dataset, "test")
    assert [[row[column] for column in columns] for row in questions] == [
        ["Q1_7_0", "Q1", "Q1_7", ["Acme"], "identify", None],
        ["Q1_7_1", "Q1", "Q1_7", ["yes"], "yes_no", None],
        ["41", "Q2", "Q2_0", ["nails"], "attribute", "product"],
    ]
    products = [row["value"] for row in read_rows(dataset, "facts") if row["relation"] == "product"]
    assert sorted(products) == ["anvils", "nails", "rope"]
    assert [row["reason"] for row in read_rows(dataset, "rejects/import")] == ["value is empty"]
    checks = dataset.audit().checks
    assert checks["answers"].passed is None
    assert checks["leakage"].findings[0].examples == ["Zip (test), Acme (validation)"]
    with pytest.raises(KvqaError, match="contains an imported dataset"):
        dataset.questions()


def test_duplicate_question_id_gets_a_suffix(dataset, tmp_path):
    entry = '"1": {"img_id": "Q1_0", "question": "Which?", "answer": 1990}'
    dataset.import_("textkvqa", {"test": write_lines(tmp_path / "q.json", f"{{{entry}, {entry}}}")})
    assert [(row["question_id"], row["answers"]) for row in read_rows(dataset, "test")] == [
        ("1", ["1990"]),
        ("1#2", ["1990"]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"Q1_0": {"questions": ["A?", "B?"], "answers": ["a"]}}', "record 'Q1_0': has 2 questions and 1 answers"),
        ('{"7": {"img_id": "Q1_0", "question": "A?"}}', "record '7': .*`answer`"),
        ('{"7": {"img_id": "Q1', "line 1, column .*truncated"),
        ("[]", "expected a JSON object"),
    ],
)
def test_invalid_file_is_rejected_and_no_directory_is_created(dataset, tmp_path, text, message):
    with pytest.raises(KvqaError, match=rf"q\.json.*{message}"):
        dataset.import_("textkvqa", {"test": write_lines(tmp_path / "q.json", text)})
    assert not dataset.path.exists()


def test_import_does_not_replace_a_crawled_dataset(dataset, tmp_path):
    crawl_records(dataset, "book", [{"title": "Tides"}])
    questions_path = write_json(tmp_path / "q.json", {"1": {"img_id": "Q1_0", "question": "Which?", "answer": "A"}})
    with pytest.raises(KvqaError, match="contains a dataset that was built from sources"):
        dataset.import_("textkvqa", {"test": questions_path})


def test_images_are_attached_linked_and_dropped_by_their_imported_ids(dataset, tmp_path):
    question = {"question": "What is this?", "answer": "A shop"}
    records = {
        number: question | {"img_id": f"Q{number}_0", "image_path": f"/data/Q{number}/front.jpg"}
        for number in (1, 2, 3)
    }
    kb = {"Q1": {"has title": "Copper Valley"}, "Q2": {"has title": "Winter Garden"}, "Q3": {"has title": "Zip"}}
    dataset.import_(
        "textkvqa",
        {"test": write_json(tmp_path / "q.json", records)},
        kb=write_json(tmp_path / "kb.json", kb),
        images=write_files(tmp_path / "scenes", {"Q1/front.jpg": make_jpeg(1), "Q2_0.jpg": make_jpeg(2)}),
    )
    ocr_path = write_lines(
        tmp_path / "ocr.csv",
        "image_id,text,x,y,w,h",
        "Q1_0,COPPER VALLEY,5,5,100,30",
        "Q2_0,WINTER GARDEN,5,5,100,30",
        "Q3_0,A,5,5,9,9",
    )
    dataset.read(ocr=ocr_path)
    assert [(row["image_id"], row["anchor_id"]) for row in read_rows(dataset, "links")] == [
        ("Q1_0", "Q1"),
        ("Q2_0", "Q2"),
    ]
    assert read_reject_reasons(dataset, "read")["word is placed in pixels, and its picture has no known size"] == 1
    write_lines(dataset.path / "pictures-to-check.csv", "verdict,image_id", "drop,Q2_0")
    assert dataset.export("rdf", tmp_path / "out").counts["questions"] == 2


def test_audit_finds_the_defects_of_the_published_dataset(dataset, real_data_directory):
    question_paths = {
        split: real_data_directory / f"textkvqa/kalma/QA-scene-{split}_modified.json.gz" for split in ("val", "test")
    }
    dataset.import_("textkvqa", question_paths, kb=real_data_directory / "textkvqa/KB-business.json")
    assert len(read_rows(dataset, "test")) == len(json.loads("".join(read_gzip_lines(question_paths["test"]))))
    audit = dataset.audit()
    findings = "\n".join(
        f"{name}: {finding.what}" for name, check in audit.checks.items() for finding in check.findings
    )
    assert not audit.passed
    assert audit.checks["blind_yes_no"].probes["text"].accuracy > 0.7
    expected_patterns = [
        "apostrophe .* gives away",
        "Nos that the KB contradicts",
        "raw id",
        "with a date",
        "by family",
    ]
    for pattern in expected_patterns:
        assert re.search(pattern, findings), findings
