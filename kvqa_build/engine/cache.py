"""Expensive results, computed in parallel and cached in the dataset directory even if the command fails."""

import sqlite3
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from time import monotonic
from typing import Any

from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.progress import Progress
from kvqa_build.storage.sqlite_cache import SqliteCacheFile, get_cache_path

BatchResults = Sequence[bytes | None]  # one item for each key of a batch; None if the key has no result
BatchFunction = Callable[[Any], BatchResults]

_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, result)"
_SELECT_RESULT = "SELECT result FROM results WHERE key = ?"
_COMMIT_INTERVAL_SECONDS = 1
_PREFETCH_BATCHES_PER_THREAD = 16


class ResultCache:
    """Maps string keys to bytes. It can be pickled, and `get_cached` can be called from several threads."""

    def __init__(self, name: str, identity: str, executor: TaskExecutor, progress: Progress) -> None:
        """`identity` describes everything, other than the key, that a result depends on."""
        self._path = get_cache_path(executor.shared_directory, name, identity=identity)
        self._executor = executor
        self._progress = progress
        self._lookup_file = SqliteCacheFile(self._path, _CREATE_TABLE)  # stays open between training batches

    def iterate_results(
        self,
        progress_title: str,
        keys: Sequence[str],
        compute_batch: BatchFunction,
        batch_size: int = 1,
        on_cancel: Callable[[], None] = lambda: None,
        build_task: Callable[[list[str]], Collection[str]] = list,
    ) -> Generator[tuple[str, bytes], None, None]:
        """Yield each key with its result: first the cached ones, and then the others as `compute_batch` computes them.

        `build_task` converts a batch of keys to the argument of `compute_batch`, such as a mapping from the keys to
        their files. `on_cancel` must interrupt running calls of `compute_batch`.
        """
        with (
            self._open_connection() as connection,
            self._progress.open_progress_bar(progress_title, len(keys)) as advance,
        ):
            missing_keys = []
            for key in keys:
                if rows := connection.execute(_SELECT_RESULT, [key]).fetchall():
                    advance(1)
                    yield key, rows[0][0]
                else:
                    missing_keys.append(key)
            last_commit_time = monotonic()

            def save_results(batch: Collection[str], results: BatchResults) -> None:
                nonlocal last_commit_time
                connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", _pair_results(batch, results))
                if monotonic() - last_commit_time > _COMMIT_INTERVAL_SECONDS:
                    connection.commit()
                    last_commit_time = monotonic()

            batch_starts = range(0, len(missing_keys), batch_size)
            batches = (build_task(missing_keys[start : start + batch_size]) for start in batch_starts)
            completed_batches = self._executor.map_tasks(
                compute_batch,
                batches,
                prefetch_count=_PREFETCH_BATCHES_PER_THREAD,
                on_cancel=on_cancel,
                on_partial_result=save_results,  # Results that completed out of order may have cost money.
            )
            with closing(completed_batches):
                for batch, results in completed_batches:
                    save_results(batch, results)
                    advance(len(batch))
                    yield from _pair_results(batch, results)

    def compute_missing(
        self, progress_title: str, keys: Sequence[str], compute_batch: BatchFunction, batch_size: int
    ) -> None:
        """Compute and cache the results of the keys that have none, without loading the cached results."""
        with self._open_connection() as connection:
            query = "SELECT 1 FROM results WHERE key = ?"
            missing_keys = [key for key in keys if not connection.execute(query, [key]).fetchall()]
        if missing_keys:
            for _ in self.iterate_results(progress_title, missing_keys, compute_batch, batch_size):
                pass

    def get_cached(self, keys: Sequence[str]) -> list[bytes]:
        """Return the results of `keys`, all of which must be cached."""
        with self._lookup_file.lock, self._lookup_file.use_connection() as connection:
            return [connection.execute(_SELECT_RESULT, [key]).fetchall()[0][0] for key in keys]

    @contextmanager
    def _open_connection(self) -> Iterator[sqlite3.Connection]:
        """Yield a separate connection, which commits and closes on exit, even after an error."""
        with closing(SqliteCacheFile(self._path, _CREATE_TABLE)) as file, file.use_connection() as connection:
            try:
                yield connection
            finally:
                connection.commit()


def _pair_results(batch: Collection[str], results: BatchResults) -> list[tuple[str, bytes]]:
    """Return each key of `batch` that has a result, with that result."""
    return [(key, result) for key, result in zip(batch, results, strict=True) if result is not None]
