"""Running stages on a real Dask scheduler and its workers, on the loopback interface."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest
from distributed import LocalCluster

from kvqa_build import Dataset, KvqaError
from kvqa_build.crawl.sources.wikidata import shards
from kvqa_build.engine import cluster as cluster_module
from tests.support.catalogue import make_word
from tests.support.cli import run_cli
from tests.support.image_datasets import draw_poster
from tests.support.results import read_all_tables, read_rows
from tests.support.wikidata import FILM, make_item, make_string, write_dump_source

TITLES_BY_IMDB_ID = {f"tt{index + 1:07}": f"{make_word(index)} Road" for index in range(40)}


@pytest.fixture
def cluster():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local_cluster:
        yield local_cluster


@pytest.fixture
def workers(cluster):
    """The processes of two workers of `cluster`. They are not restarted when they are killed."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
    command += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        processes = [stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)) for _ in range(2)]
        for process in processes:
            stack.callback(process.kill)
        cluster.wait_for_workers(2, timeout=60)
        yield processes


def kill_workers_during_dump_scan(monkeypatch, workers):
    original_write_shard = shards._DumpScan.write_shard

    def kill_workers_and_write_shard(*args):
        for worker in workers:
            worker.kill()
        original_write_shard(*args)

    monkeypatch.setattr(shards._DumpScan, "write_shard", kill_workers_and_write_shard)


def test_losing_one_worker_does_not_change_tables(cluster, workers, tmp_path, small_dump_chunks, monkeypatch):
    films = [
        make_item(f"Q{number}", title, P31=FILM, P345=make_string(imdb_id))
        for number, (imdb_id, title) in enumerate(TITLES_BY_IMDB_ID.items(), 100)
    ]
    source = write_dump_source(tmp_path / "dump.json", films)
    poster_directory = tmp_path / "posters"
    poster_directory.mkdir()
    for imdb_id, title in list(TITLES_BY_IMDB_ID.items())[:3]:
        draw_poster((title, 36, 200)).save(poster_directory / f"{imdb_id}.png")
    (poster_directory / "tt0000009.png").write_text("not found")

    def run_stages(dataset):
        """Return the number of tasks that each stage submitted to the scheduler."""
        stages = [partial(dataset.crawl, "movie", source), partial(dataset.images, poster_directory), dataset.read]
        task_counts = []
        for run_stage in stages:
            previous_task_count = cluster.scheduler.n_tasks
            run_stage()
            task_counts.append(cluster.scheduler.n_tasks - previous_task_count)
        return task_counts

    local_dataset = Dataset(tmp_path / "local", threads=1)
    assert run_stages(local_dataset) == [0, 0, 0]

    kill_workers_during_dump_scan(monkeypatch, workers[:1])
    remote_dataset = Dataset(tmp_path / "remote", scheduler=cluster.scheduler_address)
    assert all(run_stages(remote_dataset))
    assert workers[0].poll() is not None
    assert len(read_rows(remote_dataset, "links")) >= 3
    assert read_all_tables(remote_dataset.path) == read_all_tables(local_dataset.path)


def test_losing_all_workers_fails_and_keeps_shards(cluster, workers, tmp_path, small_dump_chunks, monkeypatch):
    films = [make_item(f"Q{index + 100}", make_word(index), P31=FILM) for index in range(40)]
    source = write_dump_source(tmp_path / "dump.json", films)
    monkeypatch.setattr(cluster_module, "_NO_WORKER_TIMEOUT_SECONDS", 1)
    kill_workers_during_dump_scan(monkeypatch, workers)
    with pytest.raises(KvqaError, match="has had no worker for 1 s"):
        Dataset(tmp_path / "new", scheduler=cluster.scheduler_address).crawl("movie", source)
    assert list(tmp_path.glob("new/cache/*/*/*.parquet"))


def test_invalid_scheduler_address_is_reported_without_traceback(tmp_path):
    source = write_dump_source(tmp_path / "dump.json", [make_item("Q1", "Dusk", P31=FILM)])
    result = run_cli("crawl", tmp_path / "new", "--domain=movie", "--source", source, "--scheduler=tcp://127.0.0.1:x")
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert "cannot connect to a Dask scheduler" in result.stderr
    assert not (tmp_path / "new").exists()
