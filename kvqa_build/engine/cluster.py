"""Connect to a Dask cluster, and validate its workers before they receive tasks."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kvqa_build import __version__
from kvqa_build.errors import KvqaError, SourceError

_CONNECT_TIMEOUT_SECONDS = 10
_NO_WORKER_TIMEOUT_SECONDS = 60
_RESUME_ADVICE = "run the same command again to resume"


@contextmanager
def open_cluster(address: str, shared_directory: Path) -> Iterator[tuple[Executor, int, Callable[[], None]]]:
    """Yield the cluster's executor, its core count, and a function that raises if no worker is left."""
    if not find_spec("distributed"):
        raise KvqaError("--scheduler requires the cluster extra: pip install '.[cluster]'")
    from distributed import Client, KilledWorker
    from distributed.comm.addressing import get_address_host_port
    from distributed.comm.core import CommClosedError

    try:
        get_address_host_port(address)  # `Client` would take 20 s to reject a malformed address.
        client: Any = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SourceError(address, f"cannot connect to a Dask scheduler ({error})") from None
    with closing(client):
        try:
            _validate_workers(client, address, shared_directory)
            core_count = max(sum(client.nthreads().values()), 1)
            yield client.get_executor(pure=False), core_count, partial(_wait_for_worker, client, address)
        except (KilledWorker, CommClosedError, CancelledError) as error:
            raise _create_cluster_error(address, error) from None


def _wait_for_worker(client: Any, address: str) -> None:
    """A scheduler without workers would queue the tasks forever, so time out."""
    try:
        client.wait_for_workers(1, timeout=_NO_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        cause = f"the cluster has had no worker for {_NO_WORKER_TIMEOUT_SECONDS} s"
        raise SourceError(address, f"{cause}; {_RESUME_ADVICE}") from None
    except (OSError, RuntimeError) as error:
        raise _create_cluster_error(address, error) from None


def _create_cluster_error(address: str, error: BaseException) -> SourceError:
    return SourceError(address, f"the cluster failed to complete a task ({type(error).__name__}); {_RESUME_ADVICE}")


def _validate_workers(client: Any, address: str, shared_directory: Path) -> None:
    from importlib.metadata import version

    _wait_for_worker(client, address)
    # An unreachable worker is not an error, because the scheduler reassigns its tasks.
    for worker, worker_version in client.run(version, "kvqa-build", on_error="return").items():
        if worker_version != __version__ and not isinstance(worker_version, OSError):
            raise SourceError(address, f"worker {worker} must have kvqa-build {__version__} installed")
    for worker, has_directory in client.run(os.path.isdir, str(shared_directory), on_error="ignore").items():
        if not has_directory:
            raise SourceError(address, f"worker {worker} cannot access {shared_directory}; use a shared file system")
