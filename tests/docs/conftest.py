"""The working directory of a page, and the loopback servers that replace public endpoints."""

import shutil
import socket

import pytest
from distributed import LocalCluster

from tests.docs.input_files import create_wikidata_items, write_input_files
from tests.docs.page_runner import PageRunner
from tests.docs.preconditions import build_datasets
from tests.docs.tiny_models import write_tiny_models
from tests.support.chat_server import API_KEY, ChatServer
from tests.support.commons import CommonsServer
from tests.support.http_server import HOST
from tests.support.images import ImageServer


@pytest.fixture(scope="package")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    write_input_files(directory)
    write_tiny_models(directory)
    return directory


@pytest.fixture(scope="package")
def datasets_directory(tmp_path_factory, input_directory):
    directory = tmp_path_factory.mktemp("datasets")
    with ImageServer() as image_server:
        build_datasets(directory, input_directory, image_server)
        yield directory


@pytest.fixture
def _block_network(monkeypatch, tmp_path):
    """Fail before the connection is made if a command names an endpoint that SUBSTITUTIONS does not replace."""
    original_getaddrinfo = socket.getaddrinfo

    def resolve_loopback_only(host, *args, **kwargs):
        if host != HOST:
            pytest.fail(f"host {host!r} is not a test server: add it to SUBSTITUTIONS in tests/docs/rules.py")
        return original_getaddrinfo(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets-cache")


@pytest.fixture
def page_runner(request, tmp_path, monkeypatch, input_directory, datasets_directory, _block_network):
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return PageRunner(datasets_directory, request.getfixturevalue)


@pytest.fixture
def wikidata_source(load_sparql_source):
    return load_sparql_source(create_wikidata_items())


@pytest.fixture
def commons_api_url():
    with CommonsServer() as server:
        yield server.api_url


@pytest.fixture
def chat_url(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with ChatServer() as server:
        yield server.url


@pytest.fixture
def dask_address():
    options = {"host": HOST, "protocol": "tcp://", "dashboard_address": f"{HOST}:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address
