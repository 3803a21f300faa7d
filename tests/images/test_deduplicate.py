"""The rejection of placeholder images and duplicates."""

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.images import (
    encode_image,
    make_film_id,
    make_jpeg,
    make_test_image,
    read_attached_anchor_ids,
    write_files,
)
from tests.support.results import read_reject_reasons, read_rows


def test_shared_image_is_a_placeholder_unless_its_anchors_form_a_series(dataset, tmp_path):
    """Films 1 to 6 are unrelated and share one image. Films 7 to 12 are a series and share another."""
    films = [film | {"series": "Roads" if number > 6 else ""} for number, film in enumerate(make_film_records(12), 1)]
    crawl_records(dataset, "movie", films)
    files = {
        f"{number}.jpg": encode_image(make_test_image(seed=int(number > 6)), quality=70 + number)
        for number in range(1, 13)
    }
    dataset.images(write_files(tmp_path / "posters", files))
    assert read_attached_anchor_ids(dataset) == [make_film_id(number) for number in range(7, 13)]
    assert read_reject_reasons(dataset, "images") == {"placeholder: one picture for many unrelated anchors": 6}
    assert len(list(dataset.path.glob("images/*/*"))) == 6
    dataset.images(tmp_path / "posters", placeholder_from=7)
    assert len(read_attached_anchor_ids(dataset)) == 12


def test_largest_duplicate_of_an_anchor_is_kept(dataset, attach_files):
    attach_files(
        {
            "1_1.jpg": make_jpeg(1),
            "1_2.png": encode_image(make_test_image(1, (240, 360)), "PNG"),
            "1_3.jpg": make_jpeg(1),
        }
    )
    assert [row["width"] for row in read_rows(dataset, "images")] == [240]
    assert read_reject_reasons(dataset, "images") == {"copy of another picture of its anchor": 2}
