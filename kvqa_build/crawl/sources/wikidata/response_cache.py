"""A cache of SPARQL results in the dataset directory, which is kept even if the crawl fails.

Rows are cached per query and key, not per request, so the cache does not depend on how the keys were batched.
"""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from kvqa_build.storage.sqlite_cache import SqliteCacheFile, get_cache_path

ResultRow = dict[str, str]

_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS replies (query, key, rows, PRIMARY KEY (query, key))"
_MAX_RESUMABLE_REFRESH_AGE_SECONDS = 24 * 3600  # An interrupted refresh that is older than this starts again.


class ResponseCache:
    """A cache in the SQLite file `path`, or in memory if that is None.

    The file is created on the first write, so a crawl that the endpoint refuses leaves no dataset directory.
    """

    def __init__(self, path: Path | None, replaced_path: Path | None = None) -> None:
        self._file = SqliteCacheFile(path, _CREATE_TABLE)
        self._replaced_path = replaced_path

    @classmethod
    def for_endpoint(cls, url: str, dataset_directory: Path, *, refresh: bool) -> "ResponseCache":
        """With `refresh`, fill a separate file, so that the cached responses survive if the refresh fails."""
        path = get_cache_path(dataset_directory, "sparql", identity=url)
        if not refresh:
            return cls(path)
        refresh_path = path.with_suffix(".refresh")
        if refresh_path.exists() and time.time() - refresh_path.stat().st_mtime > _MAX_RESUMABLE_REFRESH_AGE_SECONDS:
            refresh_path.unlink()
        return cls(refresh_path, replaced_path=path)

    @property
    def is_empty(self) -> bool:
        return not self._file.exists

    def find_missing_keys(self, query: str, keys: Sequence[str]) -> list[str]:
        if self.is_empty:
            return list(keys)
        with self._file.use_connection() as connection:
            cursor = connection.execute("SELECT key FROM replies WHERE query = ?", [hash_text(query)])
            cached_keys = {key for (key,) in cursor}
        return [key for key in keys if key not in cached_keys]

    def get_rows(self, query: str, keys: Sequence[str]) -> Iterator[tuple[str, list[ResultRow]]]:
        """Yield each of `keys` that is cached, with its rows."""
        if not keys:
            return
        with self._file.use_connection(msgspec.DecodeError) as connection:
            for key, encoded_rows in connection.execute(
                "SELECT key, rows FROM replies WHERE query = ? AND key IN (SELECT value FROM json_each(?))",
                [hash_text(query), msgspec.json.encode(keys).decode()],
            ):
                yield key, msgspec.msgpack.decode(encoded_rows)

    def put_rows(self, query: str, rows_by_key: Mapping[str, list[ResultRow]]) -> None:
        """Save the rows of all keys in one transaction."""
        query_hash = hash_text(query)
        records = ((query_hash, key, msgspec.msgpack.encode(rows)) for key, rows in rows_by_key.items())
        with self._file.use_connection() as connection, connection:
            connection.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", records)

    def commit_refresh(self) -> None:
        """Close the cache. After a refresh, its file replaces the previous one."""
        self.close()
        path = self._file.path
        if self._replaced_path and path and path.exists():
            path.replace(self._replaced_path)

    def close(self) -> None:
        self._file.close()


def hash_text(text: str) -> str:
    """Return the short hash that identifies a query in the cache."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
