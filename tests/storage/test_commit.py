"""A command replaces all of its files or none, and holds the directory's lock while it runs."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import open_dataset_directory
from tests.support.results import read_all_tables, read_directory_files, read_rows
from tests.support.stages import list_executed_stages

# Runs `split` on the first argument. Before each file-system operation it copies the directory, which is then exactly
# what a kill would leave, into the second argument. It kills itself before the operation given by the third argument.
INTERRUPT_SCRIPT = """
import itertools, os, signal, subprocess, sys
from kvqa_build.cli.main import main

directory, snapshot_directory, fatal_operation_index = sys.argv[1:]
operation_indices = itertools.count()

def interrupt_operation(event, arguments):
    if event in ("os.rename", "os.link", "os.symlink", "shutil.rmtree"):
        operation_index = next(operation_indices)
        subprocess.run(["cp", "-a", directory, f"{snapshot_directory}/{operation_index:03}"], check=True)
        if operation_index == int(fatal_operation_index):
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(interrupt_operation)
main(["split", directory, "--seed=1"])
"""


def run_interrupted_split(directory, snapshot_directory, fatal_operation_index=-1):
    """Return the exit status of `INTERRUPT_SCRIPT`."""
    snapshot_directory.mkdir()
    arguments = [directory, snapshot_directory, str(fatal_operation_index)]
    return subprocess.run([sys.executable, "-c", INTERRUPT_SCRIPT, *arguments]).returncode


def read_state(directory):
    manifest = json.loads((directory / "manifest.json").read_text())
    return read_all_tables(directory), manifest["stages"]["assign"]["settings"]


def test_kill_at_any_operation_leaves_the_old_or_the_new_dataset(films, tmp_path):
    old_state = read_state(films.path)
    killed_directory = shutil.copytree(films.path, tmp_path / "killed")
    assert run_interrupted_split(films.path, tmp_path / "snapshots") == 0
    new_state = read_state(films.path)
    snapshots = sorted((tmp_path / "snapshots").iterdir())
    observed_versions = [[old_state, new_state].index(read_state(snapshot)) for snapshot in snapshots]
    assert observed_versions == sorted(observed_versions)
    assert set(observed_versions) == {0, 1}

    last_old_index = observed_versions.index(1) - 1
    assert run_interrupted_split(killed_directory, tmp_path / "unused", last_old_index) == -signal.SIGKILL
    assert read_state(killed_directory) == old_state
    for directory in [*snapshots, killed_directory]:
        Dataset(directory).split(seed=1)
        assert read_state(directory) == new_state
        assert not [path for path in directory.rglob("*") if path.is_symlink() or path.name.endswith(".work")]


def test_commit_works_without_symlinks(films, monkeypatch):
    def raise_permission_error(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(os, "symlink", raise_permission_error)
    previous_splits = read_rows(films, "splits")
    films.split(seed=1)
    assert read_rows(films, "splits") != previous_splits


def test_next_command_completes_an_interrupted_commit(films, tmp_path, monkeypatch):
    expected = Dataset(shutil.copytree(films.path, tmp_path / "finished"))
    expected.split(seed=1)
    original_replace = os.replace

    def fail_for_split_files(source, target):
        if "splits" in str(target):
            raise OSError(errno.EIO, "disk failure", str(target))
        original_replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fail_for_split_files)
        with pytest.raises(KvqaError, match="disk failure"):
            films.split(seed=1)
    assert list_executed_stages(films.build()) == []
    assert read_all_tables(films.path) == read_all_tables(expected.path)


def test_directory_at_an_output_path_aborts_the_commit(films):
    (films.path / "rejects/split.parquet").unlink()
    (films.path / "rejects/split.parquet").mkdir()
    expected_files = read_directory_files(films.path)
    with pytest.raises(KvqaError, match="is a directory"):
        films.split(seed=1)
    assert read_directory_files(films.path) == expected_files


def test_second_command_waits_for_the_lock(films):
    command = [sys.executable, "-m", "kvqa_build", "questions", films.path, "--seed=1"]
    with open_dataset_directory(films.path, Progress()):
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert process.stderr.readline().startswith("Waiting for another")
    assert "questions:" in process.communicate()[1]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [('{"format_version": 2}', "upgrade"), ('{"name": "app"}', "not the manifest"), ('{"format', "corrupt")],
)
def test_unreadable_manifest_is_reported(films, content, expected_message):
    (films.path / "manifest.json").write_text(content)
    with pytest.raises(KvqaError, match=rf"manifest\.json.*{expected_message}"):
        films.build()
