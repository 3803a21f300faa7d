"""Checklists of illegible images, and the effect of their verdicts on exports, audits and baselines."""

import csv
import json
import shutil
from collections import Counter

import pytest

from kvqa_build import Dataset, KvqaError
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.files import write_csv, write_lines
from tests.support.images import make_jpeg, write_files
from tests.support.results import read_rows

FILMS = make_film_records(60)
ILLEGIBLE_TITLES = {film["title"] for film in FILMS[:20]}
CHECKLIST_FILE = "pictures-to-check.csv"


def attach_posters(dataset, films):
    files = {f"{film['imdb_id']}.jpg": make_jpeg(film["title"]) for film in films}
    dataset.images(write_files(dataset.path.parent / "posters", files))


def attach_and_read_posters(dataset, films):
    """The OCR file refers to each image by its original file name. An illegible image shows a spreadsheet formula."""
    attach_posters(dataset, films)
    box = {"left": 5, "top": 5, "right": 100, "bottom": 30}
    words = [
        {
            "image": f"{film['imdb_id']}.jpg",
            "text": "=1+1" if film["title"] in ILLEGIBLE_TITLES else film["title"],
            **box,
        }
        for film in films
    ]
    dataset.read(ocr=write_csv(dataset.path.parent / "words.csv", words))


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A dataset in which the first film has no image, the next 19 have an illegible one, and 40 have a legible one."""
    dataset = Dataset(tmp_path_factory.mktemp("image_verdicts") / "dataset")
    crawl_records(dataset, "movie", FILMS)
    attach_and_read_posters(dataset, FILMS[1:])
    dataset.split()
    return dataset.path


@pytest.fixture
def poster_dataset(template_directory, tmp_path):
    return Dataset(shutil.copytree(template_directory, tmp_path / "dataset"))


def read_checklist(dataset, file_name=CHECKLIST_FILE):
    with (dataset.path / file_name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def export_questions(dataset, output_path):
    questions_path = dataset.export("rdf", output_path).files[1]
    return [json.loads(line) for line in questions_path.read_text().splitlines()]


def test_illegible_images_are_excluded_from_exports_until_marked_keep(poster_dataset, tmp_path):
    checklist = read_checklist(poster_dataset)
    assert {row["anchor"] for row in checklist} == ILLEGIBLE_TITLES - {FILMS[0]["title"]}
    assert {row["text read"] for row in checklist} == {"'=1+1"}
    assert all((poster_dataset.path / row["picture"]).is_file() for row in checklist)
    questions = export_questions(poster_dataset, tmp_path / "before")
    exported_image_ids = {question["image_id"] for question in questions}
    assert len(exported_image_ids) == 40
    assert exported_image_ids.isdisjoint(row["image_id"] for row in checklist)
    yes_counts, no_counts = (
        Counter((question["split"], question["question"]) for question in questions if question["answers"] == [answer])
        for answer in ("yes", "no")
    )
    assert yes_counts == no_counts != {}

    write_csv(poster_dataset.path / CHECKLIST_FILE, [row | {"verdict": " Keep"} for row in checklist])
    assert len(export_questions(poster_dataset, tmp_path / "after")) == len(read_rows(poster_dataset, "questions"))


def test_audit_recall_includes_dropped_images(poster_dataset):
    checklist = read_checklist(poster_dataset)
    legible_id = next(row["image_id"] for row in read_rows(poster_dataset, "legibility") if row["found_raw"])
    verdicts = [f"keep;{checklist[0]['image_id']}", f"drop;{checklist[1]['image_id']}", f"drop;{legible_id}"]
    write_lines(poster_dataset.path / "pictures-to-check-mine.csv", "verdict;image_id", *verdicts)
    audit = poster_dataset.audit()
    reading = audit.reading
    assert audit.passed
    assert (reading.pictures, reading.unnamed, reading.to_check, reading.dropped) == (59, 19, 17, 2)
    assert reading.recall_raw == reading.recall_corrected == reading.linked == pytest.approx(40 / 59)
    assert "67.8%" in audit.report.read_text()


def test_lookup_baseline_identifies_only_linked_images(poster_dataset):
    poster_dataset.split(ratios=(50, 0, 50))
    linker_run, oracle_run = (poster_dataset.baseline("lookup", oracle=oracle).runs[0] for oracle in (False, True))
    linked_ids = {row["image_id"] for row in read_rows(poster_dataset, "links")}
    is_linked = [
        row["image_id"] in linked_ids for row in read_rows(poster_dataset, "test") if row["kind"] == "identify"
    ]
    assert (linker_run.oracle, oracle_run.by_kind["identify"].accuracy) == (False, 1)
    assert linker_run.by_kind["identify"].accuracy == pytest.approx(sum(is_linked) / len(is_linked))
    assert not all(is_linked)


def test_second_read_lists_only_new_images_and_preserves_verdicts(poster_dataset):
    rows = [row | {"verdict": "drop"} for row in read_checklist(poster_dataset)]
    checklist_path = write_csv(poster_dataset.path / CHECKLIST_FILE, rows)
    expected_content = checklist_path.read_bytes()
    attach_and_read_posters(poster_dataset, FILMS)
    assert checklist_path.read_bytes() == expected_content
    assert [row["anchor"] for row in read_checklist(poster_dataset, "pictures-to-check-2.csv")] == [FILMS[0]["title"]]


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (["maybe,{image_id}"], "line 2: verdict must be keep, drop or empty, got 'maybe'"),
        (["keep,{image_id}", "drop,{image_id}"], r"line 3: the verdict for i\w+ is drop, but an earlier row"),
        (["drop,"], "line 2: the row has the verdict drop but no image_id"),
    ],
)
def test_invalid_verdict_fails_the_export(poster_dataset, tmp_path, lines, expected_message):
    image_id = read_checklist(poster_dataset)[0]["image_id"]
    rows = (line.format(image_id=image_id) for line in lines)
    write_lines(poster_dataset.path / CHECKLIST_FILE, "verdict,image_id", *rows)
    with pytest.raises(KvqaError, match=rf"pictures-to-check\.csv, {expected_message}"):
        poster_dataset.export("rdf", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_audit_reports_missing_and_changed_images(poster_dataset):
    missing_path, changed_path, *_ = (poster_dataset.path / row["path"] for row in read_rows(poster_dataset, "images"))
    missing_path.unlink()
    changed_path.write_bytes(make_jpeg(0))
    (finding,) = poster_dataset.audit().checks["pictures"].findings
    assert finding.count == 2


def test_weak_name_match_is_listed_unless_the_linker_confirms_it(dataset, tmp_path):
    ocr_texts = {"Heat": "THE GREAT ESCAPE", "Paper Lanterns": "PAPER LANT", "The Great Escape": "THE GREAT ESCAPE"}
    films = [{"imdb_id": f"tt{number:07}", "title": title} for number, title in enumerate(ocr_texts, 1)]
    crawl_records(dataset, "movie", films)
    attach_posters(dataset, films)
    lines = (f"{film['imdb_id']}.jpg,{ocr_texts[film['title']]},5,5,100,30" for film in films)
    dataset.read(ocr=write_lines(tmp_path / "words.csv", "image,text,x,y,w,h", *lines))
    assert sorted(0.5 <= row["score"] < 0.8 for row in read_rows(dataset, "legibility")) == [False, True, True]
    assert [row["anchor"] for row in read_checklist(dataset)] == ["Heat"]


def test_read_recreates_a_deleted_checklist(poster_dataset, template_directory):
    expected = read_checklist(poster_dataset)
    (poster_dataset.path / CHECKLIST_FILE).unlink()
    poster_dataset.read(ocr=template_directory.parent / "words.csv")
    assert read_checklist(poster_dataset) == expected


def test_drop_verdict_for_unknown_id_produces_a_note(poster_dataset, tmp_path):
    write_lines(poster_dataset.path / "pictures-to-check-mine.csv", "verdict,image_id", "drop,i123")
    notes = poster_dataset.export("rdf", tmp_path / "out").notes
    assert "drops 1 image ids that are not in the dataset, such as i123" in notes[0]
