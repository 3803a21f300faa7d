"""The rows that all formats share: withheld questions, passages and images."""

import pytest

from kvqa_build import KvqaError
from kvqa_build.export import contents
from tests.support.exports import CATALOGUE_LICENCE, read_export_files, read_jsonl
from tests.support.results import read_rows


@pytest.mark.parametrize("format_name", ["jsonl", "textkvqa", "textvqa"])
def test_withheld_test_file_contains_no_original_ids_or_answers(posters, dataset, tmp_path, format_name):
    output_directory = tmp_path / "out"
    posters.export(format_name, output_directory, withhold_test=True)
    (test_path,) = output_directory.glob("test.*")
    text_and_file_names = test_path.read_text("utf-8") + " ".join(read_export_files(output_directory))
    original_rows = read_rows(posters, "test")
    for row in original_rows:
        for secret in (row["anchor_id"].removeprefix("imdb:"), row["question_id"], row["image_id"], '"yes"'):
            assert secret not in text_and_file_names
    if format_name != "jsonl":
        import_result = dataset.import_(format_name, {"test": test_path})
        assert import_result.stages[0].counts["test questions"] == len(original_rows)
        assert not any(row["answers"] for row in read_rows(dataset, "test"))


def test_withholding_fails_without_images(films, tmp_path):
    with pytest.raises(KvqaError, match="no withheld test question could be answered"):
        films.export("jsonl", tmp_path / "out", withhold_test=True)


@pytest.mark.parametrize(("is_public", "expected_image_count"), [(False, 40), (True, 30)])
def test_declared_image_licence_applies_only_to_unlicensed_images(posters, tmp_path, is_public, expected_image_count):
    result = posters.export("jsonl", tmp_path, licences=CATALOGUE_LICENCE | {"pictures": "CC0-1.0"}, public=is_public)
    assert result.counts["pictures"] == len(list(tmp_path.glob("images/*.jpg"))) == expected_image_count
    assert ("Not for publishing" in (tmp_path / "CREDITS.md").read_text()) == (not is_public)
    for row in read_jsonl(tmp_path / "test.jsonl"):
        assert not row["image_file"] or (tmp_path / row["image_file"]).exists()


def test_id_range_size_does_not_affect_passages(films, tmp_path, monkeypatch):
    films.export("jsonl", tmp_path / "one-range")
    monkeypatch.setattr(contents, "ROWS_PER_ID_RANGE", 97)
    films.export("jsonl", tmp_path / "many-ranges")
    for name in ("corpus.jsonl", "train.jsonl"):
        assert (tmp_path / "many-ranges" / name).read_bytes() == (tmp_path / "one-range" / name).read_bytes()
