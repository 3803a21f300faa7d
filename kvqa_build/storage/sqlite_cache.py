"""The connection to an SQLite file in the dataset's `cache/` directory."""

import hashlib
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kvqa_build.errors import InputError


def get_cache_path(dataset_directory: Path, name: str, identity: str) -> Path:
    """Return the file of the cache `name`. Each value of `identity` has its own file."""
    digest = hashlib.sha256(identity.encode()).hexdigest()
    return dataset_directory / "cache" / f"{name}-{digest[:16]}.sqlite"


class SqliteCacheFile:
    """A connection that opens on first use, and stays open until `close` is called or this object is collected.

    The database is in memory if `path` is None. Threads that share an instance must hold `lock` while they use the
    connection. An unpickled copy opens its own connection.
    """

    def __init__(self, path: Path | None, create_table_sql: str) -> None:
        self.path = path
        self.lock = threading.Lock()
        self._create_table_sql = create_table_sql
        self._connection: sqlite3.Connection | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.path, self._create_table_sql)

    @property
    def exists(self) -> bool:
        return self._connection is not None or (self.path is not None and self.path.exists())

    @contextmanager
    def use_connection(self, *decode_errors: type[Exception]) -> Iterator[sqlite3.Connection]:
        """Yield the connection. Report SQLite's errors and `decode_errors` as an `InputError` that names the file."""
        cache_errors: tuple[type[Exception], ...] = (sqlite3.DatabaseError, *decode_errors)
        try:
            yield self._connection or self._open_connection()
        except cache_errors as error:
            cause = f"the cache file cannot be used ({error}); delete it to have its contents fetched or computed again"
            raise InputError(self.path or "", cause) from None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open_connection(self) -> sqlite3.Connection:
        if self.path:
            self.path.parent.mkdir(exist_ok=True)
        connection = self._connection = sqlite3.connect(self.path or ":memory:", check_same_thread=False)
        weakref.finalize(self, connection.close)  # An unclosed connection causes a ResourceWarning.
        connection.execute(self._create_table_sql)
        return connection
