"""Fixtures that the tests of several packages share."""

import gc
import shutil
from pathlib import Path

import pytest

from kvqa_build import Dataset
from kvqa_build.crawl.sources.wikidata import client, shards
from kvqa_build.inputs import streams
from tests.support.catalogue import make_film_records
from tests.support.files import REPOSITORY, write_csv
from tests.support.sparql_server import SparqlProxy, start_oxigraph
from tests.support.wikibase import write_rdf
from tests.support.wikidata import write_dump_source


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full garbage collection traverses all the imported libraries.


@pytest.fixture(scope="session")
def real_data_directory() -> Path:
    directory = REPOSITORY.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the directory of real test data, ../shared/data, does not exist")
    return directory


@pytest.fixture
def dataset(tmp_path):
    return Dataset(tmp_path / "dataset")


@pytest.fixture(scope="session")
def film_dataset_template(tmp_path_factory):
    """The directory that `films` copies. It contains `dataset/` and `films.csv`."""
    directory = tmp_path_factory.mktemp("built")
    catalogue_path = write_csv(directory / "films.csv", make_film_records(120))
    dataset = Dataset(directory / "dataset")
    dataset.crawl("movie", f"catalogue={catalogue_path}")
    dataset.split()
    return directory


@pytest.fixture
def films(dataset, film_dataset_template, tmp_path):
    """A complete dataset of 120 synthetic films, crawled from `films.csv` in `tmp_path`."""
    shutil.copytree(film_dataset_template, tmp_path, dirs_exist_ok=True)
    manifest_path = dataset.path / "manifest.json"
    manifest_path.write_text(manifest_path.read_text().replace(str(film_dataset_template), str(tmp_path)))
    return dataset


@pytest.fixture(scope="session")
def sparql_server():
    with start_oxigraph() as server:
        yield server


@pytest.fixture
def proxy(sparql_server):
    with SparqlProxy(sparql_server) as server:
        yield server


@pytest.fixture
def load_sparql_source(proxy, tmp_path):
    """A function that replaces the SPARQL server's graph with `items`, and returns the `--source` value for it."""

    def load_items(items, redirects=None):
        proxy.upstream.replace_graph(write_rdf(tmp_path / "served.nt", items, redirects))
        return f"wikidata={proxy.url}"

    return load_items


@pytest.fixture(params=["dump", "sparql"])
def make_wikidata_source(request, tmp_path):
    """A function that returns a `--source` value for `items`. A test runs once with a dump and once with SPARQL."""
    if request.param == "sparql":
        return request.getfixturevalue("load_sparql_source")
    return lambda items: write_dump_source(tmp_path / "dump.json", items)


@pytest.fixture
def sleep_durations(monkeypatch):
    """The seconds of each `sleep` call of the SPARQL client. The calls return at once and advance a fake clock."""
    durations = []
    monkeypatch.setattr(client, "sleep", durations.append)
    monkeypatch.setattr(client, "monotonic", lambda: sum(durations))
    return durations


@pytest.fixture
def small_dump_chunks(monkeypatch):
    """Reduce the block and chunk sizes, so that a dump of a few entities is scanned in several chunks."""
    monkeypatch.setattr(streams, "_BLOCK_BYTES", 97)
    monkeypatch.setattr(shards, "_MIN_CHUNK_BYTES", 200)
