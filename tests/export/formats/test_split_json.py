"""The `textkvqa` and `textvqa` formats."""

import json

import pytest

from tests.support.exports import SPLITS, read_export_files
from tests.support.results import read_rows

QUESTION_COLUMNS = "question_id anchor_id image_id question answers answer_type kind relation template_id pair_id"
ROUND_TRIP_COLUMNS = dict.fromkeys(SPLITS, QUESTION_COLUMNS) | {
    "images": "image_id anchor_id path sha256 width height url licence credit",
    "facts": "subject_id relation value datatype precision",
}


def read_sorted_rows(dataset, table, columns):
    return sorted(map(repr, dataset.table(table).select(columns.split()).to_pylist()))


@pytest.mark.parametrize("format_name", ["textkvqa", "textvqa"])
def test_importing_an_export_restores_the_tables(posters, dataset, tmp_path, format_name):
    first_export, second_export = tmp_path / "first", tmp_path / "second"
    posters.export(format_name, first_export)
    question_files = {split: first_export / f"{split}.json" for split in SPLITS}
    dataset.import_(format_name, question_files, kb=first_export / "kb.json", images=first_export / "images")
    for table, columns in ROUND_TRIP_COLUMNS.items():
        assert read_sorted_rows(dataset, table, columns) == read_sorted_rows(posters, table, columns)

    dataset.export(format_name, second_export)
    ignored_files = {"CREDITS.md": b""}  # The credits name the import as the source.
    assert read_export_files(second_export) | ignored_files == read_export_files(first_export) | ignored_files


def test_textvqa_has_unique_32_bit_ids_and_ten_answers(posters, tmp_path):
    posters.export("textvqa", tmp_path)
    records = [record for split in SPLITS for record in json.loads((tmp_path / f"{split}.json").read_bytes())["data"]]
    valid_ids = {record["question_id"] for record in records if 0 <= record["question_id"] < 2**31}
    assert len(valid_ids) == len(read_rows(posters, "questions"))
    for record in records:
        assert len(record["answers"]) == 10
        assert set(record["answers"]) == set(record["kvqa"]["answers"])
