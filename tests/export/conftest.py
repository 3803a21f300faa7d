import csv
from itertools import cycle

import pytest

from kvqa_build import Dataset
from tests.support.catalogue import crawl_records
from tests.support.exports import POSTER_FILMS
from tests.support.files import write_csv
from tests.support.images import ImageServer, make_jpeg

IMAGE_LICENCES = ("CC BY-SA 4.0", "CC BY-NC 2.0", "", "CC0")


@pytest.fixture(scope="session")
def poster_server():
    with ImageServer() as server:
        yield server


@pytest.fixture(scope="session")
def posters(tmp_path_factory, poster_server):
    """A reviewed dataset of 40 films with one downloaded image each. Ten images have each of `IMAGE_LICENCES`."""
    directory = tmp_path_factory.mktemp("posters")
    dataset = Dataset(directory / "dataset")
    crawl_records(dataset, "movie", POSTER_FILMS)
    imdb_ids = [record["imdb_id"] for record in POSTER_FILMS]
    urls = poster_server.add_pages({f"{imdb_id}.jpg": make_jpeg(index) for index, imdb_id in enumerate(imdb_ids)})
    image_records = [
        {"url": url, "imdb_id": imdb_id, "licence": licence, "credit": f"=Studio of {imdb_id}"}
        for imdb_id, url, licence in zip(imdb_ids, urls, cycle(IMAGE_LICENCES))
    ]
    dataset.images(write_csv(directory / "posters.csv", image_records), allow_private=True)
    dataset.split(ratios=(60, 15, 25))

    sample_path = directory / "sample.csv"
    dataset.review_export(sample_path, sample=5)
    with sample_path.open(encoding="utf-8-sig") as file:
        verdicts = [row | {"verdict": "correct"} for row in csv.DictReader(file)]
    dataset.review_import(write_csv(sample_path, verdicts), reviewer="first-reviewer")
    return dataset
