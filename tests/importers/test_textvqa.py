"""Importing TextVQA and ST-VQA, with their images and OCR files."""

import hashlib
import json
import shutil

import pytest

from kvqa_build import KvqaError
from tests.support.cli import run_cli
from tests.support.files import write_lines
from tests.support.image_datasets import draw_poster
from tests.support.images import encode_image, make_jpeg, write_files
from tests.support.results import read_reject_reasons, read_rows
from tests.support.textvqa import DEFAULT_ANSWERS, make_rosetta_record, make_textvqa_record


def write_records(path, *records):
    path.parent.mkdir(exist_ok=True)
    return write_lines(path, json.dumps({"data": records}))


def read_images_by_id(dataset):
    return {row["image_id"]: row for row in read_rows(dataset, "images")}


def compute_jpeg_sha256(seed):
    return hashlib.sha256(make_jpeg(seed)).hexdigest()


def test_ids_and_all_answers_are_preserved(dataset, tmp_path):
    mostly_yes_no = ["unanswerable", "No", *["yes"] * 5, *["no"] * 3]
    half_yes_no = ["yes"] * 5 + ["red"] * 5
    questions_path = write_records(
        tmp_path / "q.json",
        make_textvqa_record(7, "a_1"),
        make_textvqa_record(8, "a_1", mostly_yes_no),
        make_textvqa_record(9.0, "007", half_yes_no, image_width=640.0),
    )
    dataset.import_("textvqa", {"train": questions_path})
    columns = ("question_id", "anchor_id", "image_id", "answers", "kind")
    assert [[row[column] for column in columns] for row in read_rows(dataset, "train")] == [
        ["9", "007", "007", half_yes_no, "attribute"],
        ["7", "a_1", "a_1", DEFAULT_ANSWERS, "attribute"],
        ["8", "a_1", "a_1", [answer.lower() for answer in mostly_yes_no], "yes_no"],
    ]


def test_audit_counts_a_question_with_ten_answers_once(dataset, tmp_path):
    yes_no_answers = [["no"] + ["yes"] * 9, ["yes"] + ["no"] * 9]
    records = [make_textvqa_record(index, f"p{index}", question="what is it?") for index in range(30)]
    records += [
        make_textvqa_record(30 + index, f"p{index}", yes_no_answers[index % 2], question="is it open?")
        for index in range(30)
    ]
    records += [
        make_textvqa_record(60 + index, f"p{30 + index}", [f"word{index}"], question="what is it?")
        for index in range(90)
    ]
    dataset.import_("textvqa", {"train": write_records(tmp_path / "q.json", *records)})
    checks = dataset.audit().checks
    assert checks["balance"].passed
    assert checks["skew"].value == 30 / 120


def test_split_without_answers_can_be_audited_but_not_scored(dataset, tmp_path):
    train_records = [make_textvqa_record(index, f"p{index}") for index in range(9)]
    question_paths = {
        "train": write_records(tmp_path / "train.json", *train_records),
        "test": write_records(tmp_path / "test.json", make_textvqa_record(9, "t", answers=None)),
    }
    result = dataset.import_("textvqa", question_paths)
    assert result.stages[0].notes == ["1 test questions have no answers."]
    audit = dataset.audit()
    assert audit.checks["tables"].passed
    assert audit.checks["blind_open"].value == 1
    assert "The test split has no answers" in audit.notes[0]
    predictions_path = write_lines(tmp_path / "predictions.jsonl", '{"question_id": 9, "answer": "stop"}')
    with pytest.raises(KvqaError, match=r"test split ha(ve|s) no answer"):
        dataset.score(predictions_path)
    with pytest.raises(KvqaError, match=r"test split ha(ve|s) no answer"):
        dataset.baseline("prior")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"data": [{"question_id": 1, "image_id": "a"}]}', "record 1: .*`question`"),
        (b'{"data": [{"question_id": 1, "question": "A?"}]}', "record 1: has no `image_id`"),
        (b'{"data": [{"question_id": 1, "question": "A?", "answers": "a"}]}', r"record 1: .*\$\.answers"),
        (b'{"Q1_0": {"questions": []}}', "has no questions; the TextVQA format has .* under the key `data`"),
        (b'{"data": [{"question": "caf\xe9?"}]}', "byte 27: is not UTF-8"),
    ],
)
def test_invalid_file_is_rejected_and_no_directory_is_created(dataset, tmp_path, content, message):
    write_files(tmp_path, {"q.json": content})
    with pytest.raises(KvqaError, match=rf"q\.json.*{message}"):
        dataset.import_("textvqa", {"test": tmp_path / "q.json"})
    assert not dataset.path.exists()


def test_images_are_stored_and_questions_without_a_valid_image_are_kept(dataset, tmp_path):
    image_ids = ["a", "b", "corrupt", "missing", "twice"]
    records = [make_textvqa_record(index, image_id) for index, image_id in enumerate(image_ids)]
    questions_path = write_records(tmp_path / "q.json", *records)
    first_directory = write_files(
        tmp_path / "first", {"a.jpg": make_jpeg(1), "a.json": b"{}", "twice.jpg": make_jpeg(3)}
    )
    second_directory = write_files(
        tmp_path / "second", {"x/b.PNG": make_jpeg(1), "corrupt.jpg": make_jpeg(2)[:900], "twice.jpg": make_jpeg(4)}
    )
    image_arguments = ("--images", first_directory, "--images", second_directory)
    result = run_cli("import", dataset.path, "--format=textvqa", *image_arguments, f"--questions=test={questions_path}")
    assert result.returncode == 0, result.stderr
    images = read_images_by_id(dataset)
    assert [images[image_id]["sha256"] for image_id in image_ids] == [compute_jpeg_sha256(1)] * 2 + [None] * 3
    assert (dataset.path / images["b"]["path"]).read_bytes() == make_jpeg(1)
    assert (images["a"]["width"], images["a"]["height"], len(images["a"]["phash"])) == (120, 180, 64)
    assert {row["where"]: row["reason"] for row in read_rows(dataset, "rejects/import")} == {
        "corrupt": "picture is cut short or damaged",
        "missing": "no file has its id or path",
        "twice": "several different files fit",
    }
    assert [row["image_id"] for row in read_rows(dataset, "test")] == image_ids
    assert dataset.audit().checks["pictures"].passed


@pytest.mark.parametrize("directories", [["all"], ["all/icdar", "all/coco"]])
def test_file_with_the_same_name_in_another_collection_is_not_attached(dataset, tmp_path, directories):
    seed_by_path = {"icdar/1.jpg": 1, "coco/1.jpg": 2, "coco/2.jpg": 3}
    write_files(tmp_path / "all", {path: make_jpeg(seed) for path, seed in seed_by_path.items()})
    expected_hashes = {path: compute_jpeg_sha256(seed) for path, seed in seed_by_path.items()} | {"icdar/2.jpg": None}
    records = [
        make_textvqa_record(index, None, file_path=path, file_name=path.rpartition("/")[2])
        for index, path in enumerate(expected_hashes)
    ]
    dataset.import_(
        "textvqa",
        {"test": write_records(tmp_path / "q.json", *records)},
        images=[tmp_path / directory for directory in directories],
    )
    assert {image_id: row["sha256"] for image_id, row in read_images_by_id(dataset).items()} == expected_hashes


def test_directory_without_any_matching_image_is_rejected(dataset, tmp_path):
    image_directory = write_files(tmp_path / "unrelated", {"z.jpg": make_jpeg(1)})
    questions_path = write_records(tmp_path / "q.json", make_textvqa_record(1, "a"))
    with pytest.raises(
        KvqaError, match=r"no image could be attached\n  1  no file matches the image.s id .*, such as a"
    ):
        dataset.import_("textvqa", {"test": questions_path}, images=image_directory)


def test_read_works_without_a_kb_and_build_reruns_import_and_read(dataset, tmp_path):
    signs = {f"{word}.jpg": encode_image(draw_poster((word.upper(), 40, 100))) for word in ("stop", "exit")}
    image_directory = write_files(tmp_path / "signs", {"stop.jpg": signs["stop.jpg"]})
    records = make_textvqa_record(1, "stop"), make_textvqa_record(2, "exit")
    question_paths = {"test": write_records(tmp_path / "q.json", *records)}
    dataset.import_("textvqa", question_paths)
    with pytest.raises(KvqaError, match="no image files to read; attach them with `kvqa-build import --images`"):
        dataset.read()
    dataset.import_("textvqa", question_paths, images=image_directory)
    assert dataset.read().stages[0].counts == {"pictures": 1, "words": 1, "with no text": 0}
    assert read_reject_reasons(dataset, "read") == {"picture has no file": 1}
    # An anchor's id is not treated as its name, even if the image shows that text.
    assert read_rows(dataset, "links") == read_rows(dataset, "word_proposals") == read_rows(dataset, "legibility") == []
    assert not list(dataset.path.glob("pictures-to-check*"))

    write_files(image_directory, signs)
    assert all(stage.ran_because for stage in dataset.build().stages)
    assert [(row["image_id"], row["text"]) for row in read_rows(dataset, "words")] == [
        ("exit", "EXIT"),
        ("stop", "STOP"),
    ]
    shutil.rmtree(image_directory)
    assert [stage.ran_because for stage in dataset.build().stages] == [None, None]


def test_rosetta_directory_is_read_without_image_files(dataset, tmp_path):
    records = make_textvqa_record(1, "a"), make_textvqa_record(2, "b", image_width=None, image_height=None)
    dataset.import_("textvqa", {"test": write_records(tmp_path / "q.json", *records)})
    ocr_directory = tmp_path / "ocr"
    write_records(
        ocr_directory / "train.json",
        make_rosetta_record("a", *["STOP"] * 200),
        make_rosetta_record("a", "OUTSIDE", left=1.7),
    )
    write_records(ocr_directory / "unused.json", make_rosetta_record("z", "OTHER"))
    write_records(ocr_directory / "val.json", make_rosetta_record("b", "EXIT"))
    dataset.read(ocr=ocr_directory)
    words = {(row["image_id"], row["text"], row["left"], row["bottom"]) for row in read_rows(dataset, "words")}
    assert words == {("a", "STOP", 0.1, 0.3), ("b", "EXIT", 0.1, 0.3)}
    assert read_reject_reasons(dataset, "read") == {
        "word is outside its picture": 1,
        "word of a picture that is not in the dataset": 1,
    }
    write_records(ocr_directory / "val2.json", make_rosetta_record("b", "EXIT"))
    with pytest.raises(KvqaError, match=r"val2\.json, record 1: image 'b' also has words in an earlier file"):
        dataset.build()


def test_published_validation_file_is_imported(dataset, real_data_directory):
    dataset.import_("textvqa", {"val": real_data_directory / "textvqa/TextVQA_0.5.1_val.json.gz"})
    questions = {row["question_id"]: row for row in read_rows(dataset, "validation")}
    assert len(questions) == 3712
    assert {len(row["answers"]) for row in questions.values()} == {10}
    assert questions["34603"]["image_id"] == "b9dc400eb20bad64"
