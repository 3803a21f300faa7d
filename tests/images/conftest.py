import pytest

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.images import write_files


@pytest.fixture
def poster_directory(dataset, tmp_path):
    """Crawl twelve films into `dataset`, and return the path of a directory for their images."""
    crawl_records(dataset, "movie", make_film_records(12))
    return tmp_path / "posters"


@pytest.fixture
def attach_files(dataset, poster_directory):
    """A function that writes files to `poster_directory` and runs the images stage on that directory."""
    return lambda contents_by_path: dataset.images(write_files(poster_directory, contents_by_path))
