"""Dataset directories written by commit 7b1c428 (format 1) must stay usable without any recomputation.

A failure means that a stored name, hash or cache key has changed. Fix the code: do not regenerate `format_1/`.
"""

import hashlib
import json
import shutil
import socket
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from kvqa_build import Dataset

FIXTURE_DIRECTORY = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))
FILM_TABLE_HASHES = EXPECTED["table_hashes"]["films"]


@pytest.fixture(autouse=True)
def forbid_network(monkeypatch):
    """The manifest has the URL of a server that no longer runs, so a cache miss must fail before it connects."""

    def fail_connection(*arguments, **options):
        pytest.fail(f"cache miss: network access with {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", fail_connection)
    monkeypatch.setattr(socket.socket, "connect", fail_connection)


@pytest.fixture(autouse=True)
def pin_rapidocr_version(tmp_path, monkeypatch):
    """The OCR cache key includes rapidocr's version, so shadow the installed metadata with the recorded version."""
    version = EXPECTED["rapidocr_version"]
    (metadata_directory := tmp_path / "site-packages" / f"rapidocr-{version}.dist-info").mkdir(parents=True)
    (metadata_directory / "METADATA").write_text(f"Metadata-Version: 2.1\nName: rapidocr\nVersion: {version}\n")
    monkeypatch.syspath_prepend(metadata_directory.parent)


@pytest.fixture
def films(tmp_path):
    return copy_dataset("films", tmp_path)


def copy_dataset(name, parent_directory):
    return Dataset(shutil.copytree(FIXTURE_DIRECTORY / name, parent_directory / name), threads=1)


def hash_table(table):
    content = [[f"{field.name}: {field.type}" for field in table.schema], table.to_pylist()]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def assert_tables_unchanged(dataset, *table_names):
    actual = {name: hash_table(dataset.table(name)) for name in table_names}
    assert actual == {name: FILM_TABLE_HASHES[name] for name in table_names}


def hash_files(directory):
    return {
        path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in directory.rglob("*")
        if path.is_file() and path.name not in ("manifest.json", ".kvqa-build.lock")
    }


def read_manifest(directory):
    """Omit `modified_ns`: Git does not preserve mtimes, and `build` records the current ones."""
    text = (directory / "manifest.json").read_text("utf-8")
    return json.loads(text, object_hook=lambda fields: {key: fields[key] for key in fields if key != "modified_ns"})


def get_executed_stages(report):
    return [stage.stage for stage in report.stages if stage.ran_because]


@pytest.mark.parametrize("name", ["films", "imported"])
def test_tables_open_with_recorded_content(name, tmp_path):
    dataset, expected = copy_dataset(name, tmp_path), EXPECTED["table_hashes"][name]
    assert {table_name: hash_table(dataset.table(table_name)) for table_name in expected} == expected


@pytest.mark.parametrize(
    ("name", "stage_names"),
    [
        ("films", ["crawl", "images", "read", "assign", "questions", "split"]),
        ("book", ["crawl", "assign", "questions"]),
        ("business", ["crawl", "assign", "questions"]),
        ("imported", ["import"]),
    ],
)
def test_build_runs_no_stage_and_changes_no_file(name, stage_names, tmp_path):
    dataset, original_directory = copy_dataset(name, tmp_path), FIXTURE_DIRECTORY / name
    report = dataset.build()
    assert [stage.stage for stage in report.stages] == stage_names
    assert get_executed_stages(report) == []
    assert hash_files(dataset.path) == hash_files(original_directory)
    assert read_manifest(dataset.path) == read_manifest(original_directory)


def test_crawl_uses_sparql_cache_and_withdraws_rejected_fact(films):
    (films.path / "kb/facts.parquet").unlink()
    assert "crawl" in get_executed_stages(films.build())
    assert_tables_unchanged(films, "entities", "facts", "gaps", "withdrawn", "former_ids", "picture_refs")
    assert films.table("withdrawn").num_rows == 1
    assert hash_files(films.path / "cache") == hash_files(FIXTURE_DIRECTORY / "films/cache")


def test_images_uses_journal_instead_of_downloading(films):
    (image_directory := films.path / "posters").mkdir()
    for image in films.table("images").to_pylist():
        if image["source_ref"].startswith("posters/"):
            shutil.copy(films.path / image["path"], films.path / image["source_ref"])
    (films.path / "images.parquet").unlink()
    report = films.images([image_directory, "urls", f"commons={EXPECTED['server_url']}/api.php"], allow_private=True)
    assert "images" in get_executed_stages(report)
    assert_tables_unchanged(films, "images")


def test_read_uses_ocr_cache(films):
    (films.path / "links.parquet").unlink()
    assert "read" in get_executed_stages(films.read())
    # Every OCR run writes its result to the cache.
    assert hash_files(films.path / "cache") == hash_files(FIXTURE_DIRECTORY / "films/cache")
    assert_tables_unchanged(films, "words", "word_proposals", "links", "legibility")


def test_regenerated_questions_keep_ids_pairs_and_annotations(films):
    for path in ("questions.parquet", "struck.parquet", "splits/test.parquet"):
        (films.path / path).unlink()
    assert get_executed_stages(films.build()) == ["questions", "split"]
    assert_tables_unchanged(films, "questions", "struck", "train", "validation", "test")
    questions = films.table("questions").to_pylist()
    assert any(question["pair_id"] for question in questions)
    assert any(question["paraphrased"] for question in questions)
    assert films.table("struck").num_rows > 0


def test_split_restores_assignment_from_history(films):
    (films.path / "splits/anchors.parquet").unlink()
    assert "assign" in get_executed_stages(films.split())
    assert_tables_unchanged(films, "splits", "history", "train", "validation", "test")


def test_fresh_split_gives_recorded_assignment(films):
    films.split(fresh=True)
    assert hash_table(films.table("splits")) == EXPECTED["fresh_splits_hash"]


def test_export_applies_image_verdicts_and_reproduces_release_key(films, tmp_path):
    shutil.rmtree(films.path / "releases")
    films.export("textvqa", tmp_path / "release", withhold_test=True)
    # The exported test images have new ids; the release key has the dataset's own.
    (key_path,) = films.path.glob("releases/*")
    assert key_path == films.path / EXPECTED["score"]["release"]
    image_ids = set(pq.read_table(key_path)["image_id"].to_pylist())
    assert image_ids.issuperset(EXPECTED["kept_image_ids"])
    assert image_ids.isdisjoint(EXPECTED["dropped_image_ids"])


def test_predictions_with_release_ids_are_scored(films):
    score = films.score(FIXTURE_DIRECTORY / "predictions.jsonl")
    assert {name: getattr(score, name) for name in EXPECTED["score"]} == pytest.approx(EXPECTED["score"])


def test_audit_reads_review_and_ladder(films):
    audit = films.audit()
    assert {name: getattr(audit.review, name) for name in EXPECTED["review"]} == pytest.approx(EXPECTED["review"])
    report = Path(audit.report).read_text("utf-8")
    assert 'id="ladder"' in report
    for model in ("prior", "lookup"):
        assert f">{model}<" in report
