"""Reruns, staleness and determinism of the images stage."""

import shutil
from unittest.mock import Mock

import pytest
from PIL import Image

from kvqa_build import Dataset, KvqaError
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.files import write_csv, write_lines
from tests.support.images import make_film_id, make_jpeg, read_attached_anchor_ids, read_image_rejects, write_files
from tests.support.results import read_directory_files, read_rows


def read_images_by_anchor(dataset):
    return {row["anchor_id"]: row for row in read_rows(dataset, "images")}


def test_build_detects_changed_files_and_decodes_only_those(dataset, attach_files, poster_directory, monkeypatch):
    renamed_id, replaced_id, added_id = map(make_film_id, (1, 2, 4))
    attach_files({f"{number}.jpg": make_jpeg(number) for number in (1, 2, 3)})
    before = read_images_by_anchor(dataset)
    assert not any(stage.ran_because for stage in dataset.build().stages)

    open_image = Mock(wraps=Image.open)
    monkeypatch.setattr(Image, "open", open_image)
    (poster_directory / "1.jpg").rename(poster_directory / "tt0000001_9.jpg")
    write_files(poster_directory, {"2.jpg": make_jpeg(20), "4.jpg": make_jpeg(4)})
    (poster_directory / "3.jpg").unlink()
    dataset.build()
    crawl_records(dataset, "movie", make_film_records(13))
    after = read_images_by_anchor(dataset)
    assert open_image.call_count == 2
    assert sorted(after) == [renamed_id, replaced_id, added_id]
    assert after[renamed_id] == before[renamed_id] | {"source_ref": "posters/tt0000001_9.jpg"}
    assert after[replaced_id]["image_id"] != before[replaced_id]["image_id"]
    assert {dataset.path / row["path"] for row in after.values()} == set(dataset.path.glob("images/*/*"))

    stored_path = dataset.path / after[added_id]["path"]
    stored_path.unlink()
    dataset.build()
    assert stored_path.read_bytes() == make_jpeg(4)


def test_edited_source_table_makes_the_stage_stale(dataset, poster_directory):
    write_files(poster_directory, {"a.jpg": make_jpeg(1)})
    table_path = write_lines(poster_directory / "list.csv", "imdb_id,image,licence", "1,a.jpg,CC0")
    dataset.images(table_path)
    write_lines(table_path, "imdb_id,image,licence", "1,a.jpg,All rights reserved")
    with pytest.raises(KvqaError, match="the images stage is stale"):
        dataset.table("images")
    dataset.build()
    assert read_rows(dataset, "images")[0]["licence"] == "All rights reserved"


def test_user_files_in_the_dataset_images_directory_are_not_modified(dataset, poster_directory):
    user_files = {"1.jpg": make_jpeg(1), "2/a.jpg": make_jpeg(2), "12/truncated.jpg": make_jpeg(3)[:700]}
    image_directory = write_files(dataset.path / "images", user_files)
    files_before = read_directory_files(image_directory)
    dataset.images(image_directory)
    expected = read_rows(dataset, "images"), read_image_rejects(dataset)
    dataset.images(image_directory, retry=True)
    assert (read_rows(dataset, "images"), read_image_rejects(dataset)) == expected
    dataset.images(write_files(poster_directory, {"5.jpg": make_jpeg(5)}))
    assert files_before.items() <= read_directory_files(image_directory).items()


def test_moved_dataset_builds_without_its_image_sources(dataset, attach_files, poster_directory, tmp_path):
    attach_files({f"{number}.jpg": make_jpeg(number) for number in range(1, 9)})
    shutil.rmtree(poster_directory)
    shutil.rmtree(dataset.path / "cache")
    moved = Dataset(shutil.move(dataset.path, tmp_path / "moved"))
    moved.questions()
    assert not any(stage.ran_because for stage in moved.build().stages)
    image_ids = {row["image_id"] for row in read_rows(moved, "images")}
    assert {row["image_id"] for row in read_rows(moved, "questions")} == image_ids
    crawl_records(moved, "movie", make_film_records(6))
    assert read_attached_anchor_ids(moved) == [make_film_id(number) for number in range(1, 7)]
    assert all((moved.path / row["path"]).is_file() for row in read_rows(moved, "images"))


def test_output_is_independent_of_row_order_and_thread_count(tmp_path):
    write_files(tmp_path, {f"{index}.jpg": make_jpeg(index % 30) for index in range(60)})
    rows = [{"image": f"{index}.jpg", "imdb_id": index % 15, "credit": f"Person {index}"} for index in range(60)]
    outputs = []
    for threads, ordered_rows in ((1, rows), (4, rows[::-1])):
        dataset = Dataset(tmp_path / f"{threads} threads", threads=threads)
        crawl_records(dataset, "movie", make_film_records(12))
        dataset.images(write_csv(tmp_path / "list.csv", ordered_rows))
        outputs.append([(dataset.path / path).read_bytes() for path in ("images.parquet", "rejects/images.parquet")])
    assert outputs[0] == outputs[1]
