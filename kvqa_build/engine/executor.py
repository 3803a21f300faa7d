"""An ordered parallel map, on the local cores or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from kvqa_build.engine.cluster import open_cluster
from kvqa_build.errors import KvqaError

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class TaskExecutor:
    threads: int
    shared_directory: Path  # the dataset directory, which cluster workers must be able to access
    scheduler: str | None = None

    def map_tasks(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        *,
        prefetch_count: int,
        holds_gil: bool = False,
        on_cancel: Callable[[], None] = lambda: None,
        on_partial_result: Callable[[Task, Result], None] = lambda task, result: None,
    ) -> Generator[tuple[Task, Result], None, None]:
        """Yield each task with its result, in order. The caller must close the generator.

        Up to `prefetch_count` tasks per core are in flight. With `holds_gil`, they run in processes. When the iteration
        ends, `on_cancel` interrupts running tasks, and `on_partial_result` receives results that were not yielded.
        """
        tasks = iter(tasks)
        if not (first_tasks := list(islice(tasks, 2))):
            return
        tasks = chain(first_tasks, tasks)
        needs_processes = holds_gil and len(first_tasks) > 1
        in_flight: deque[tuple[Task, Future[Result]]] = deque()
        try:
            with self._open_executor(needs_processes=needs_processes) as (executor, core_count, check_workers):
                try:
                    while True:
                        for task in islice(tasks, core_count * prefetch_count - len(in_flight)):
                            in_flight.append((task, executor.submit(function, task)))
                        if not in_flight:
                            break
                        task, future = in_flight[0]
                        while wait([future], timeout=1).not_done and not future.cancelled():
                            check_workers()
                        result = future.result()
                        in_flight.popleft()
                        yield task, result
                finally:
                    on_cancel()
                    for _, future in in_flight:
                        future.cancel()
        finally:
            for task, future in in_flight:
                if future.done() and not future.cancelled() and not future.exception():
                    on_partial_result(task, future.result())

    @contextmanager
    def _open_executor(self, *, needs_processes: bool) -> Iterator[tuple[Executor, int, Callable[[], None]]]:
        """Yield an executor, its core count, and a function that raises if no worker is left."""
        if self.scheduler:
            with open_cluster(self.scheduler, self.shared_directory) as cluster:
                yield cluster
        elif needs_processes and self.threads > 1:
            import loky  # Unlike multiprocessing, it needs no `__main__` guard in the user's script.

            try:
                with loky.ProcessPoolExecutor(
                    self.threads, initializer=_initialize_worker, initargs=(os.getpid(),)
                ) as pool:
                    yield pool, self.threads, lambda: None
            except BrokenExecutor:
                cause = "a worker process was killed, possibly because memory ran out"
                raise KvqaError(f"{self.shared_directory}: {cause}; run the command again") from None
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                yield pool, self.threads, lambda: None


def _initialize_worker(parent_pid: int) -> None:
    """Ignore Ctrl-C, which the parent process handles, and exit when the parent exits or is killed."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On Windows, the direct parent may be a launcher process.
        threading.Thread(target=exit_with_parent, daemon=True).start()
