"""The read stage with the built-in OCR."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from unittest.mock import Mock

import pyarrow.parquet as pq
import pytest
from PIL import Image

from kvqa_build import Dataset, KvqaError
from kvqa_build.models.reading.readings import read_picture
from kvqa_build.ocr import engine
from tests.support.catalogue import crawl_records
from tests.support.cli import run_cli
from tests.support.files import write_lines
from tests.support.image_datasets import draw_poster, read_top_links, save_image, write_images_table
from tests.support.results import read_anchors, read_reject_reasons, read_rows


def get_anchor_id(dataset, title):
    return read_anchors(dataset)[title]["entity_id"]


def count_cached_ocr_results(dataset):
    for path in dataset.path.glob("cache/ocr-*.sqlite"):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as connection:
            return connection.execute("SELECT count(*) FROM results").fetchone()[0]
    return 0


def test_read_links_images_and_measures_legibility(poster_dataset):
    result = run_cli("read", poster_dataset.path, "--json")
    assert [line.partition(":")[0] for line in result.stderr.splitlines() if line[0] != " "] == ["read", "Next"]
    assert json.loads(result.stdout)["stages"][0]["counts"] == {
        "pictures": 4,
        "words": 6,
        "with no text": 1,
        "show their anchor's name": 1,
        "after correction": 2,
        "linked": 3,
        "to their own anchor": 2,
    }
    assert read_top_links(poster_dataset) == {
        "correct": "Night Train",
        "misspelt": "Paper Lanterns",
        "mismatched": "Copper Valley",
    }
    legibility = {row["image_id"]: row for row in read_rows(poster_dataset, "legibility")}
    assert {image_id: (row["found_raw"], row["found_corrected"]) for image_id, row in legibility.items()} == {
        "correct": (True, True),
        "misspelt": (False, True),
        "mismatched": (False, False),
        "blank": (False, False),
    }
    proposal = next(row for row in read_rows(poster_dataset, "word_proposals") if row["image_id"] == "misspelt")
    for row in (legibility["misspelt"], proposal):
        assert (row["name"], row["text"], row["score"]) == ("Paper Lanterns", "PAPER LANTERS", pytest.approx(12 / 13))
    assert poster_dataset.read().stages[0].ran_because is None


def test_links_are_independent_of_true_anchors_file_names_order_and_threads(
    poster_dataset, poster_template_directory, tmp_path
):
    relabelled = Dataset(shutil.copytree(poster_template_directory, tmp_path / "relabelled"), threads=3)
    wrong_anchor_id = get_anchor_id(relabelled, "Winter Garden")
    misleading_ids = {
        "correct": "Winter Garden",
        "mismatched": "Night Train",
        "misspelt": wrong_anchor_id.replace(":", "_"),
        "blank": "a",
    }
    paths = [
        shutil.copy(poster_template_directory / f"images/{old_id}.png", tmp_path / f"{new_id}.png")
        for old_id, new_id in misleading_ids.items()
    ]
    write_images_table(relabelled, [(path, wrong_anchor_id) for path in paths])
    relabelled.read()
    Dataset(poster_dataset.path, threads=1).read()
    for table in ("links", "words", "word_proposals"):
        expected = [row | {"image_id": misleading_ids[row["image_id"]]} for row in read_rows(poster_dataset, table)]
        assert read_rows(relabelled, table) == sorted(expected, key=lambda row: row["image_id"])


def test_read_picture_links_an_image_from_outside_the_dataset(poster_dataset):
    links = read_picture(poster_dataset.linker(), draw_poster(("Winter Garden", 36, 90))).links
    assert [link.anchor_id for link in links] == [get_anchor_id(poster_dataset, "Winter Garden")]


def test_killed_read_resumes_from_the_ocr_cache(poster_dataset, tmp_path, monkeypatch):
    anchor_id = get_anchor_id(poster_dataset, "Night Train")
    paths = [
        save_image(tmp_path / f"{index}.png", draw_poster(("NIGHT TRAIN", 32, 100 + index))) for index in range(24)
    ]
    write_images_table(poster_dataset, [(path, anchor_id) for path in paths])
    command = [sys.executable, "-m", "kvqa_build", "read", poster_dataset.path, "--threads", "1"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not count_cached_ocr_results(poster_dataset):
            time.sleep(0.01)
        process.kill()
    cached_count = count_cached_ocr_results(poster_dataset)
    assert cached_count > 0
    assert not (poster_dataset.path / "links.parquet").exists()

    read_words = Mock(wraps=engine.read_words)
    monkeypatch.setattr(engine, "read_words", read_words)
    poster_dataset.read()
    assert len(read_words.call_args_list) == len(paths) - cached_count
    assert list(read_top_links(poster_dataset).values()) == ["Night Train"] * len(paths)


def test_missing_or_changed_image_fails_even_an_up_to_date_read(poster_dataset, tmp_path):
    ocr_path = write_lines(tmp_path / "ocr.csv", "image_id,text,left,top,right,bottom", "correct,NIGHT,10,10,90,40")
    poster_dataset.read(ocr=ocr_path)
    (poster_dataset.path / "images/correct.png").unlink()
    with pytest.raises(KvqaError, match=r"correct\.png: the image is missing; restore the file"):
        poster_dataset.read(ocr=ocr_path)
    draw_poster(colour="red").save(poster_dataset.path / "images/blank.png")
    with pytest.raises(KvqaError, match=r"blank\.png: the image has changed since it was attached \(and 1 more"):
        poster_dataset.read()


def test_image_above_the_pixel_limit_is_rejected_without_decoding(poster_dataset, tmp_path):
    path = save_image(tmp_path / "oversized.png", Image.new("1", (9000, 9000)))
    path.write_bytes(path.read_bytes()[:200])  # Decoding would reject it as truncated instead.
    write_images_table(poster_dataset, [(path, get_anchor_id(poster_dataset, "Night Train"))])
    poster_dataset.read()
    assert read_reject_reasons(poster_dataset, "read") == {"picture has more than 64,000,000 pixels": 1}
    assert [row["found_corrected"] for row in read_rows(poster_dataset, "legibility")] == [False]


def test_read_requires_images(poster_dataset):
    (poster_dataset.path / "images.parquet").unlink()
    with pytest.raises(KvqaError, match="has no image files to read; attach them with `kvqa-build images`"):
        poster_dataset.read()


def test_visual_option_without_torch_names_the_required_extra(poster_dataset, monkeypatch):
    films = [{"title": title, "year": 1990, "genre": "drama"} for title in read_anchors(poster_dataset)]
    crawl_records(poster_dataset, "movie", films)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(KvqaError, match="--visual needs the models extra"):
        poster_dataset.read(visual=True)


def test_importing_the_api_loads_no_ocr_library():
    script = "import sys, kvqa_build.dataset, kvqa_build.cli.main; print(*sys.modules)"
    loaded_modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded_modules & {"cv2", "onnxruntime", "rapidfuzz"}


def test_real_posters_are_linked_among_all_films(dataset, real_data_directory):
    dataset.crawl("movie", f"imdb={real_data_directory / 'imdb/popular'}")
    anchor_ids = {
        row["external_ids"][0]: row["entity_id"] for row in read_rows(dataset, "entities") if row["is_anchor"]
    }
    images = [
        (path, anchor_id)
        for path in sorted((real_data_directory / "movie-posters/images").iterdir())
        if (anchor_id := anchor_ids.get(f"imdb:{path.stem}"))
    ]
    write_images_table(dataset, images[::130])
    counts = dataset.read().stages[0].counts
    assert counts["pictures"] == pq.read_metadata(dataset.path / "images.parquet").num_rows == 10
    assert counts["to their own anchor"] >= 8
