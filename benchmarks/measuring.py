"""Measure kvqa-build and its peers as complete processes, and print the results as rows of a Markdown table."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import psutil

from benchmarks.markdown_tables import print_header, print_row

PYTHON = shlex.quote(sys.executable)
REPEAT_COUNT = 3  # for the measurements that are repeated
_CLI_OPTION_NAMES = {"sources": "source", "models": "model", "origins": "from"}  # if not the same as the keyword
_NEGATED_FLAG_NAMES = {"public": "private"}
_MEMORY_SAMPLE_INTERVAL_SECONDS = 0.25
_MAX_ERROR_OUTPUT_CHARACTERS = 2000

Setup = Callable[[], object]  # runs before each measurement, and is not timed


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: int


class DatasetCall:
    """A call of a `Dataset` method, which can run through either the command line or the Python API."""

    def __init__(self, method: str, directory: str, *arguments: str, **options: Any) -> None:
        self._method = method
        self._directory = directory
        self._arguments = arguments
        self._options = options

    @property
    def cli_command(self) -> str:
        words = [*self._method.replace("_", " ").split(), self._directory, *self._arguments]
        for keyword, value in self._options.items():
            words += _format_cli_option(keyword, value)
        return f"{PYTHON} -m kvqa_build {shlex.join(words)}"

    @property
    def api_command(self) -> str:
        call = f"Dataset({self._directory!r}).{self._method}(*{self._arguments!r}, **{self._options!r})"
        return f"{PYTHON} -c {shlex.quote(f'from kvqa_build import Dataset; {call}')}"


@dataclass(frozen=True)
class Peer:
    """A shell command, and two queries that must return the same rows: on kvqa-build's output and on the peer's."""

    command: str
    kvqa_query: str
    peer_query: str

    def check_outputs_agree(self, label: str) -> None:
        kvqa_rows, peer_rows = (set(duckdb.sql(query).fetchall()) for query in (self.kvqa_query, self.peer_query))
        differing_rows = kvqa_rows ^ peer_rows
        if differing_rows or not kvqa_rows:
            example = min(differing_rows, key=repr, default=None)
            sys.exit(f"{label}: {len(differing_rows):,} results differ, such as {example}")


def measure_command(command: str, setup: Setup | None = None, repeat_count: int = 1) -> Measurement:
    """Return the median time and the peak memory of a shell command.

    The peak is the sampled total of all its processes, or the exact peak of a single process if that is higher.
    """
    durations, memory_samples = [], [0]
    log_path, peak_path = Path("command.log"), Path("peak-kilobytes.txt")
    # GNU time reports the peak, because a direct child's peak would start at the memory of this process.
    arguments = ["time", "-f", "%M", "-o", str(peak_path), "bash", "-o", "pipefail", "-c", command]
    for _ in range(repeat_count):
        if setup:
            setup()
        start_time, finished = time.perf_counter(), threading.Event()
        with log_path.open("w") as log:
            process = subprocess.Popen(arguments, stdout=log, stderr=log)
            threading.Thread(target=_sample_memory, args=(process.pid, memory_samples, finished), daemon=True).start()
            process.wait()
        durations.append(time.perf_counter() - start_time)
        finished.set()
        if process.returncode:
            sys.exit(f"command failed: {command}\n{log_path.read_text()[-_MAX_ERROR_OUTPUT_CHARACTERS:]}")
        memory_samples.append(int(peak_path.read_text()) * 1024)
    return Measurement(median(durations), max(memory_samples) // 1024**2)


def print_benchmark_header(title: str) -> None:
    """Start a table for the rows that `run_benchmark` prints."""
    print_header(title, "CLI (s)", "Python (s)", "Peak MB", "Peer (s)", "Peer MB", "Speedup")


def run_benchmark(
    label: str,
    call: DatasetCall,
    setup: Setup | None = None,
    peer: Peer | None = None,
    *,
    repeat_count: int = 1,
    measure_api: bool = True,
) -> None:
    """Print one table row. The command line and the peer run `repeat_count` times, and the Python API runs once."""
    api_cell = f"{measure_command(call.api_command, setup).seconds:.2f}" if measure_api else ""
    cli_result = measure_command(call.cli_command, setup, repeat_count)
    peer_cells = ["", "", ""]
    if peer:
        peer_result = measure_command(peer.command, repeat_count=repeat_count)
        peer.check_outputs_agree(label)
        speedup = peer_result.seconds / cli_result.seconds
        peer_cells = [f"{peer_result.seconds:.2f}", f"{peer_result.peak_megabytes:,}", f"{speedup:.1f}x"]
    cells = [label, f"{cli_result.seconds:.2f}", api_cell, f"{cli_result.peak_megabytes:,}", *peer_cells]
    print_row(cells)


def reset_directory(directory: str, *, copy_from: str | None = None) -> None:
    """Remove `directory`, and recreate it as a copy of `copy_from` if that is set."""
    shutil.rmtree(directory, ignore_errors=True)
    if copy_from:
        shutil.copytree(copy_from, directory)
    os.sync()


def make_reset_setup(directory: str, *, copy_from: str | None = None) -> Setup:
    return partial(reset_directory, directory, copy_from=copy_from)


def generate_input(name: str, write_input: Callable[..., None], *arguments: object) -> str:
    """Call `write_input(path, *arguments)` to create the input `name`, unless an earlier run did. Return `name`."""
    if not Path(name).exists():
        # The input is renamed only when it is complete, so that an interrupted run leaves no partial input.
        temp_path = Path("unfinished", name)
        reset_directory("unfinished")
        temp_path.parent.mkdir()
        with ProcessPoolExecutor(1) as pool:  # A separate process releases its memory when it exits.
            pool.submit(write_input, temp_path, *arguments).result()
        temp_path.rename(name)
    return name


def _format_cli_option(keyword: str, value: object) -> list[str]:
    if value is False:
        return [f"--{_NEGATED_FLAG_NAMES[keyword]}"]
    option = f"--{_CLI_OPTION_NAMES.get(keyword, keyword)}"
    if value is True:
        return [option]
    if isinstance(value, dict):
        value = list(map("=".join, value.items()))
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in (option, str(item))]


def _sample_memory(pid: int, samples: list[int], finished: threading.Event) -> None:
    """Append the total resident bytes of a process and its descendants to `samples`, until `finished` is set."""
    while not finished.wait(_MEMORY_SAMPLE_INTERVAL_SECONDS):
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            samples.append(sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True))))
