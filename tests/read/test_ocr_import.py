"""The read stage with OCR results that the user supplies."""

import json

import pytest

from kvqa_build import KvqaError
from tests.support.files import write_lines
from tests.support.image_datasets import read_top_links
from tests.support.results import read_reject_reasons, read_rows

HEADER = "image_id,text,left,top,right,bottom"


def make_rosetta_word(text, left):
    return {"word": text, "bounding_box": {"top_left_x": left, "top_left_y": 0.2, "width": 0.3, "height": 0.1}}


ROSETTA_WORDS = [make_rosetta_word("NIGHT", 0.1), make_rosetta_word("TRAIN", 0.45)]
# The same two words in each supported format.
OCR_FILE_LINES = {
    "pixels.csv": [HEADER, "correct,TRAIN,135,90,225,135", "correct,NIGHT,30,90,120,135"],
    "fractions.csv": [
        "image;word;x;y;w;h",
        "images/correct.png;NIGHT;0,1;0,2;0,3;0,1",
        "correct.png;TRAIN;0,45;0,2;0,3;0,1",
    ],
    "tesseract.tsv": [
        "file\tleft\ttop\twidth\theight\tconf\ttext",
        "/scans/correct.png\t0\t0\t300\t450\t-1\t",
        "/scans/correct.png\t30\t90\t90\t45\t100\tNIGHT",
        "/scans/correct.png\t135\t90\t90\t45\t100\tTRAIN",
    ],
    "rosetta.json": [json.dumps({"data": [{"image_id": "correct", "ocr_info": ROSETTA_WORDS}]})],
}


@pytest.mark.parametrize("file_name", OCR_FILE_LINES)
def test_each_ocr_format_is_imported(poster_dataset, tmp_path, file_name):
    poster_dataset.read(ocr=write_lines(tmp_path / file_name, *OCR_FILE_LINES[file_name]))
    assert [tuple(row.values()) for row in read_rows(poster_dataset, "words")] == [
        ("correct", 1, "NIGHT", 0, 0.1, 0.2, 0.4, 0.3, 0.1, 1),
        ("correct", 2, "TRAIN", 0, 0.45, 0.2, 0.75, 0.3, 0.1, 1),
    ]
    assert read_top_links(poster_dataset) == {"correct": "Night Train"}


def test_build_rereads_an_edited_ocr_file_and_rejects_words_of_unknown_images(poster_dataset, tmp_path):
    header = HEADER.replace("text", "Wort")
    ocr_path = write_lines(tmp_path / "ocr.csv", header, "correct,NIGHT TRAIN,10,10,90,40")
    poster_dataset.read(ocr=ocr_path, columns={"text": "Wort"})
    write_lines(ocr_path, header, "correct,Copper Valley,10,10,90,40", "unknown,A,1,1,9,9")
    poster_dataset.build()
    assert read_top_links(poster_dataset) == {"correct": "Copper Valley"}
    assert read_reject_reasons(poster_dataset, "read") == {"word of a picture that is not in the dataset": 1}


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        (["image_id,text", "correct,A"], "header: there is no column 'left'"),
        ([HEADER], "has no words"),
        ([HEADER, "correct,A,1,1,9,9", "correct,B,1,wide,9,9"], "line 3: column 'top' must be a number, got 'wide'"),
        ([HEADER, 'correct,A,1,1,"1,200",9'], "line 2: column 'right' has the ambiguous number '1,200'"),
        ([HEADER, "correct,A,50,1,9,9"], "line 2: image 'correct' has a box with a negative width or height"),
        ([HEADER, "correct,A,600,1,900,9"], "line 2: image 'correct' has a box outside the image"),
        (
            [HEADER, "a/correct.png,A,1,1,9,9", "b/correct.png,B,1,1,9,9"],
            "line 2: image 'a/correct.png' is not in the dataset",
        ),
        ([HEADER, "unknown,A,1,1,9,9"], "line 2: image 'unknown' is not in the dataset"),
    ],
)
def test_invalid_ocr_file_error_names_location_and_cause(poster_dataset, tmp_path, lines, expected_message):
    with pytest.raises(KvqaError, match=rf"ocr\.csv.*{expected_message}"):
        poster_dataset.read(ocr=write_lines(tmp_path / "ocr.csv", *lines))
