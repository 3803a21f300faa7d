import shutil

import pytest

from kvqa_build import Dataset
from tests.support.catalogue import crawl_records
from tests.support.image_datasets import draw_poster, save_image, write_images_table
from tests.support.results import read_anchors

# The image_id, the title of its anchor, and the text that it shows.
POSTERS = [
    ("correct", "Night Train", "NIGHT TRAIN"),
    ("misspelt", "Paper Lanterns", "PAPER LANTERS"),
    ("mismatched", "Winter Garden", "COPPER VALLEY"),
    ("blank", "Copper Valley", ""),
]


@pytest.fixture(scope="session")
def poster_template_directory(tmp_path_factory):
    """A dataset with the films and images of `POSTERS`, on which the read stage has not run."""
    directory = tmp_path_factory.mktemp("posters")
    dataset = Dataset(directory / "dataset")
    crawl_records(dataset, "movie", [{"title": title, "year": 1990} for _, title, _ in POSTERS])
    anchors = read_anchors(dataset)
    images = [
        (save_image(directory / f"{image_id}.png", draw_poster((text, 32, 200))), anchors[title]["entity_id"])
        for image_id, title, text in POSTERS
    ]
    write_images_table(dataset, images)
    return dataset.path


@pytest.fixture
def poster_dataset(poster_template_directory, tmp_path):
    return Dataset(shutil.copytree(poster_template_directory, tmp_path / "posters"))
