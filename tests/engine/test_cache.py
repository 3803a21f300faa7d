import pickle
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kvqa_build import KvqaError
from kvqa_build.engine.cache import ResultCache
from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.progress import Progress


def create_cache(directory):
    return ResultCache("test", "", TaskExecutor(2, directory), Progress())


def cache_encoded_keys(cache, keys):
    cache.compute_missing("", keys, lambda batch: [key.encode() for key in batch], 2)


@pytest.fixture
def opened_connections(monkeypatch):
    connections = []
    original_connect = sqlite3.connect

    def record_connection(*args, **kwargs):
        connections.append(original_connect(*args, **kwargs))
        return connections[-1]

    monkeypatch.setattr(sqlite3, "connect", record_connection)
    return connections


@pytest.mark.parametrize("error_type", [KvqaError, KeyboardInterrupt])
def test_failure_saves_out_of_order_results_and_cancels_running_work(tmp_path, error_type):
    last_task_started, cancelled = threading.Event(), threading.Event()

    def compute_results(keys):
        if keys == ["failing"]:
            assert last_task_started.wait(30)
            raise error_type
        if keys == ["blocked"]:
            last_task_started.set()
            assert cancelled.wait(30)
        return [keys[0].encode()]

    cache = create_cache(tmp_path)
    with pytest.raises(error_type):
        list(cache.iterate_results("", ["failing", "fast", "blocked"], compute_results, on_cancel=cancelled.set))
    assert cache.get_cached(["fast", "blocked"]) == [b"fast", b"blocked"]


def test_lookups_from_all_threads_share_one_connection(tmp_path, opened_connections):
    cache = create_cache(tmp_path)
    cache_encoded_keys(cache, ["a", "b"])
    opened_connections.clear()
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(cache.get_cached, [["b", "a"]] * 50)) == [[b"b", b"a"]] * 50
    assert len(opened_connections) == 1


def test_open_lookup_connection_does_not_block_or_miss_later_writes(tmp_path):
    cache = create_cache(tmp_path)
    for key in ("a", "b"):
        cache_encoded_keys(cache, [key])
        assert cache.get_cached([key]) == [key.encode()]


def test_cache_with_open_connection_can_be_pickled(tmp_path):
    cache = create_cache(tmp_path)
    cache_encoded_keys(cache, ["a"])
    assert cache.get_cached(["a"]) == [b"a"]
    assert pickle.loads(pickle.dumps(cache)).get_cached(["a"]) == [b"a"]


def test_connections_are_closed_when_cache_is_collected(tmp_path, opened_connections):
    cache = create_cache(tmp_path)
    cache_encoded_keys(cache, ["a"])
    cache.get_cached(["a"])
    del cache
    assert opened_connections
    for connection in opened_connections:
        with pytest.raises(sqlite3.ProgrammingError, match="closed database"):
            connection.execute("SELECT 1")


def test_corrupt_file_error_names_path(tmp_path):
    cache = create_cache(tmp_path)
    cache_encoded_keys(cache, ["a"])
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(KvqaError, match=f"{path.name}: the cache file cannot be used .*delete it"):
        cache.get_cached(["a"])
