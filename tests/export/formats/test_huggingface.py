"""Read an `hf` export with the tools that its users have: `datasets`, `mlcroissant`, `images` and `score`."""

import hashlib
import json
import shutil

import pytest
import yaml

from kvqa_build import Dataset
from kvqa_build.export.formats import huggingface
from tests.support.catalogue import crawl_records
from tests.support.cli import run_cli
from tests.support.exports import (
    CATALOGUE_LICENCE,
    MARKUP_TEXT,
    POSTER_FILMS,
    SPLITS,
    read_export_files,
    read_export_text,
    read_jsonl,
    read_parquet_rows,
)
from tests.support.files import write_csv
from tests.support.results import read_rows

IMAGE_SIZE = (120, 180)


@pytest.fixture(scope="module")
def release_directory(posters):
    """A public release whose train split has several shards."""
    output_directory = posters.path.parent / "release"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(huggingface, "MAX_SHARD_BYTES", 20_000)
        monkeypatch.setattr(huggingface, "ROWS_PER_GROUP_WITH_IMAGES", 30)
        posters.export("hf", output_directory, licences=CATALOGUE_LICENCE)
    return output_directory


@pytest.fixture(scope="module")
def withheld_directory(posters):
    output_directory = posters.path.parent / "withheld"
    posters.export("hf", output_directory, licences=CATALOGUE_LICENCE, withhold_test=True)
    return output_directory


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    """`datasets.load_dataset`, with network access disabled and a temporary cache."""
    import datasets
    import huggingface_hub.constants

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    return lambda directory, *config: datasets.load_dataset(str(directory), *config, cache_dir=str(tmp_path / "cache"))


def read_croissant_records(directory, record_set):
    import mlcroissant

    dataset = mlcroissant.Dataset(directory / "croissant.json")  # raises if the file is invalid
    return [
        {field_id.removeprefix(f"{record_set}/"): value for field_id, value in record.items()}
        for record in dataset.records(record_set)
    ]


def test_datasets_loads_release_and_decodes_free_images(posters, release_directory, load_dataset):
    assert len(list(release_directory.glob("data/train-*"))) > 1
    images = {row["image_id"]: row for row in read_rows(posters, "images")}
    loaded_splits = load_dataset(release_directory)
    for split in SPLITS:
        expected_rows = {row["question_id"]: row for row in read_rows(posters, split)}
        assert sorted(loaded_splits[split]["question_id"]) == sorted(expected_rows)
        for row in loaded_splits[split]:
            assert row.items() >= expected_rows[row["question_id"]].items()
            image = images[row["image_id"]]
            assert (row["image_url"], row["image_sha256"]) == (image["url"], image["sha256"])
            if image["licence"] in ("CC BY-SA 4.0", "CC0"):
                assert row["image"].convert("RGB").size == IMAGE_SIZE
            else:
                assert row["image"] is None
    for row in read_parquet_rows(release_directory, "data/*"):
        assert not row["image"] or hashlib.sha256(row["image"]["bytes"]).hexdigest() == row["image_sha256"]
    expected_fact_ids = [row["fact_id"] for row in read_rows(posters, "facts")]
    assert list(load_dataset(release_directory, "kb")["train"]["fact_id"]) == expected_fact_ids


def test_croissant_is_valid_and_yields_the_records(posters, release_directory):
    records = read_croissant_records(release_directory, "train")
    answers = [(row["question_id"].decode(), [answer.decode() for answer in row["answers"]]) for row in records]
    assert sorted(answers) == sorted((row["question_id"], row["answers"]) for row in read_rows(posters, "train"))
    assert {row["image"] and row["image"].size for row in records} == {IMAGE_SIZE, None}
    assert len(read_croissant_records(release_directory, "kb")) == len(read_rows(posters, "facts"))
    metadata = json.loads((release_directory / "croissant.json").read_text())
    assert "100.0% of a sample of 5" in metadata["rai:dataAnnotationAnalysis"][0]


def test_relevant_passages_contain_the_answers(release_directory):
    corpus = {row["passage_id"]: row["text"] for row in read_parquet_rows(release_directory, "corpus.parquet")}
    kinds = ("attribute", "identify", "compare")
    questions = [row for row in read_parquet_rows(release_directory, "data/*") if row["kind"] in kinds]
    assert {row["kind"] for row in questions} >= {"attribute", "identify"}
    for row in questions:
        text = " ".join(corpus[passage_id] for passage_id in row["passage_ids"])
        assert row["kind"] == "compare" or all(answer in text for answer in row["answers"])


def test_card_and_credits_escape_dataset_text(release_directory):
    _, front_matter, card = (release_directory / "README.md").read_text("utf-8").split("---\n", 2)
    assert yaml.safe_load(front_matter)["license"] == "other"
    assert r'\<b\>\| \[x\](y) "é' in card
    assert MARKUP_TEXT not in card
    assert "| `balance` | passed |" in card
    assert "of a sample of 5 questions correct" in card
    assert "CC BY-SA 4.0,'=Studio of tt0000001" in (release_directory / "credits.csv").read_text("utf-8")


def test_release_contains_no_local_paths_or_reviewer_ids(posters, release_directory):
    pseudonym = read_jsonl(posters.path / "annotations/verdicts.jsonl")[0]["reviewer"]
    text = read_export_text(release_directory)
    for private in (str(posters.path.parent), "rows.csv", "posters.csv", "source_ref", "first-reviewer", pseudonym):
        assert private not in text


def test_images_command_downloads_the_exported_image_table(posters, release_directory, dataset):
    crawl_records(dataset, "movie", POSTER_FILMS)
    dataset.images(release_directory / "pictures.parquet", allow_private=True)
    columns = ["image_id", "anchor_id", "sha256", "licence", "credit"]
    assert dataset.table("images").select(columns) == posters.table("images").select(columns)


def test_withheld_test_row_reveals_only_its_question_and_image(posters, withheld_directory, load_dataset):
    original_rows = read_rows(posters, "test")
    exported_rows = read_parquet_rows(withheld_directory, "data/test-*")
    non_null_columns = {name for row in exported_rows for name, value in row.items() if value is not None}
    assert non_null_columns == {"question_id", "question", "image_id", "image", "image_sha256"}
    assert sorted(row["question"] for row in exported_rows) == sorted(row["question"] for row in original_rows)

    anchor_ids_by_hash = {row["sha256"]: row["anchor_id"] for row in read_rows(posters, "images")}
    anchor_order = [anchor_ids_by_hash[row["image_sha256"]] for row in exported_rows]
    assert anchor_order != sorted(anchor_order)

    text = read_export_text(withheld_directory)
    for row in original_rows:
        image_file_name = f"{row['anchor_id'].removeprefix('imdb:')}.jpg"
        for secret in (row["question_id"], row["image_id"], row["pair_id"], image_file_name):
            assert not secret or secret not in text

    withheld_image_ids = {row["image_id"] for row in exported_rows}
    images = read_parquet_rows(withheld_directory, "pictures.parquet")
    withheld_images = [row for row in images if row["image_id"] in withheld_image_ids]
    assert {(row["anchor_id"], row["url"], row["credit"]) for row in withheld_images} == {(None, None, None)}
    credit_without_url = f"'=Studio of {original_rows[0]['anchor_id'].removeprefix('imdb:')},\n"
    assert credit_without_url in (withheld_directory / "credits.csv").read_text("utf-8")

    assert "cannot be answered from this release alone" in text
    assert set(load_dataset(withheld_directory)["test"]["answers"]) == {None}
    assert len(read_croissant_records(withheld_directory, "test")) == len(original_rows)


def test_release_key_scores_predictions_with_withheld_ids(posters, withheld_directory, tmp_path):
    image_hashes = {row["image_id"]: row["sha256"] for row in read_rows(posters, "images")}
    original_rows = read_rows(posters, "test")
    answers = {(image_hashes[row["image_id"]], row["question"]): row["answers"][0] for row in original_rows}
    predictions = [
        {"question_id": row["question_id"], "answer": answers[row["image_sha256"], row["question"]]}
        for row in read_parquet_rows(withheld_directory, "data/test-*")
    ]
    incomplete_path = write_csv(tmp_path / "withheld-ids.csv", predictions[1:])
    score = posters.score(incomplete_path)
    assert (score.count, score.missing, score.accuracy) == (len(predictions), 1, 1 - 1 / len(predictions))

    original_id_predictions = [
        {"question_id": row["question_id"], "answer": row["answers"][0]} for row in original_rows
    ]
    score = posters.score(write_csv(tmp_path / "original-ids.csv", original_id_predictions), against=incomplete_path)
    assert (score.accuracy, score.comparison.better, score.comparison.worse) == (1, 1, 0)


def test_copied_dataset_exports_identical_bytes_with_one_thread(posters, withheld_directory, tmp_path):
    copy_path = shutil.copytree(posters.path, tmp_path / "copy", ignore=shutil.ignore_patterns("releases"))
    Dataset(copy_path, threads=1).export("hf", tmp_path / "out", licences=CATALOGUE_LICENCE, withhold_test=True)
    actual_files, expected_files = read_export_files(tmp_path / "out"), read_export_files(withheld_directory)
    for files in (actual_files, expected_files):
        files["croissant.json"] = json.loads(files["croissant.json"]) | {"datePublished": None}
    assert actual_files == expected_files


def test_failed_audit_is_reported_and_empty_split_is_not_listed(dataset, tmp_path, load_dataset):
    crawl_records(dataset, "movie", POSTER_FILMS)
    dataset.questions(recipe="paper")
    dataset.split(ratios=(80, 0, 20))
    output_directory = tmp_path / "out"
    result = run_cli("export", dataset.path, "--format=hf", "--out", output_directory, "--licence=catalogue=MIT")
    assert result.returncode == 1
    assert "FAILS THE AUDIT" in result.stderr
    card = (output_directory / "README.md").read_text("utf-8")
    assert "This release fails its audit" in card
    assert "license: mit" in card
    assert not (dataset.path / "report.html").exists()
    expected_sizes = {split: len(read_rows(dataset, split)) for split in ("train", "test")}
    assert {split: len(rows) for split, rows in load_dataset(output_directory).items()} == expected_sizes
    assert len(read_croissant_records(output_directory, "test")) == expected_sizes["test"]
