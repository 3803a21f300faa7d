"""Run one SPARQL query for many keys, in the largest batches that the endpoint can answer. Cached keys are skipped.

Keys and rows use a compact encoding of RDF terms, which the response cache stores. A literal is `en"text`, or `"text`
without a language. An IRI in the `wd:` namespace is its local name, such as `Q42`. A blank node is `_:`.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from urllib.parse import quote_plus

from kvqa_build.crawl.sources.wikidata.client import Binding, QueryResult, QueryTooLargeError
from kvqa_build.crawl.sources.wikidata.response_cache import ResponseCache, ResultRow, hash_text
from kvqa_build.errors import SourceError
from kvqa_build.progress import Progress

QueryFunction = Callable[[str], QueryResult]

KEYS_PLACEHOLDER = "VALUES ?key { }"  # replaced with the keys of a batch
BLANK_NODE = "_:"
_ENTITY_NAMESPACE = "http://www.wikidata.org/entity/"

_INITIAL_BATCH_SIZE = 500  # the initial number of keys in a batch
_MAX_QUERY_BYTES = 180_000  # after form encoding; Blazegraph's server accepts 200 kB
_SLOW_QUERY_SECONDS = 20  # a third of Wikidata's timeout
_INITIAL_GROWTH_FACTOR = 2.0
_GROWTH_FACTOR_AFTER_FAILURE = 1.25
# The attempts for a batch of one key, before the crawl fails or the query is partitioned.
_MAX_SINGLE_KEY_ATTEMPTS = 4
_MAX_ATTEMPTS_BEFORE_PARTITIONING = 2


@dataclass(frozen=True)
class BatchQuery:
    """A query that contains `KEYS_PLACEHOLDER`, and binds `?key` in each row."""

    title: str  # of the progress bar
    text: str
    # Returns queries that together have the same rows. They are used for a key whose rows exceed one response.
    build_partitions: Callable[[], Sequence["BatchQuery"]] = tuple
    is_limited: bool = False  # With a LIMIT clause, the rows of one key depend on the other keys.


def encode_literal(text: str, language: str = "") -> str:
    return f'{language}"{text}'


def decode_literal(term: str) -> tuple[str, str] | None:
    """Return the text and the language of an encoded term, or None if it is not a literal."""
    language, separator, text = term.partition('"')
    return (text, language) if separator else None


def get_literal_text(term: str) -> str:
    return term.partition('"')[2]


class BatchQueryRunner:
    def __init__(self, location: str, execute_query: QueryFunction, cache: ResponseCache, progress: Progress) -> None:
        self._location = location
        self._execute_query = execute_query
        self._cache = cache
        self._progress = progress
        self._batch_sizes: dict[str, int] = {}  # by query text
        self._growth_factor = _INITIAL_GROWTH_FACTOR

    def fetch_rows(self, query: BatchQuery, keys: Iterable[str]) -> Iterator[tuple[str, list[ResultRow]]]:
        """Return each distinct key with its rows."""
        # Some engines decode \u0022 as a quotation mark even inside a string. No name or id contains a backslash.
        requested_keys = sorted({key for key in keys if "\\" not in key})
        if query.is_limited:  # This comment makes the cache key depend on the set of keys.
            query = replace(query, text=f"{query.text}\n# for the keys {hash_text(' '.join(requested_keys))}")
        pending_keys = self._cache.find_missing_keys(query.text, requested_keys)
        with self._progress.open_progress_bar(query.title, len(pending_keys)) as advance:
            while pending_keys:
                key_count = self._cache_next_batch(query, pending_keys)
                del pending_keys[:key_count]
                advance(key_count)
        return self._cache.get_rows(query.text, requested_keys)

    def _cache_next_batch(self, query: BatchQuery, keys: Sequence[str]) -> int:
        """Fetch and cache the rows of as many leading `keys` as fit into one response. Return that number of keys."""
        batch_size = self._choose_batch_size(query, keys)
        partitions = query.build_partitions()
        remaining_attempts = _MAX_ATTEMPTS_BEFORE_PARTITIONING if partitions else _MAX_SINGLE_KEY_ATTEMPTS
        while remaining_attempts:
            batch_keys = keys[:batch_size]
            try:
                bindings, elapsed_seconds = self._execute_query(_insert_keys(query, batch_keys))
            except QueryTooLargeError as error:
                failure_cause = str(error)
                if batch_size == 1:
                    remaining_attempts -= 1
                self._batch_sizes[query.text] = batch_size = ceil(batch_size / 2)
                self._growth_factor = _GROWTH_FACTOR_AFTER_FAILURE
                continue
            self._cache.put_rows(query.text, self._group_rows_by_key(batch_keys, bindings))
            if elapsed_seconds > _SLOW_QUERY_SECONDS:
                self._batch_sizes[query.text] = ceil(batch_size / 2)
            elif batch_size < len(keys):
                self._batch_sizes[query.text] = ceil(batch_size * self._growth_factor)
            return batch_size
        key = keys[0]
        if not partitions:
            cause = f"cannot answer a query for the single key {key}: {failure_cause}"
            raise SourceError(self._location, cause, is_resumable=True)
        rows = [
            row for partition in partitions for _, key_rows in self.fetch_rows(partition, [key]) for row in key_rows
        ]
        self._cache.put_rows(query.text, {key: rows})
        return 1

    def _choose_batch_size(self, query: BatchQuery, keys: Sequence[str]) -> int:
        """Return the current batch size of `query`, reduced until the request is within `_MAX_QUERY_BYTES`."""
        batch_size = min(self._batch_sizes.get(query.text, _INITIAL_BATCH_SIZE), len(keys))
        while batch_size > 1:
            query_bytes = len(quote_plus(_insert_keys(query, keys[:batch_size])))
            if query_bytes <= _MAX_QUERY_BYTES:
                break
            estimated_size = batch_size * _MAX_QUERY_BYTES // query_bytes
            batch_size = max(estimated_size * 9 // 10, 1)  # The margin is for keys of different lengths.
        return batch_size

    def _group_rows_by_key(self, keys: Sequence[str], bindings: list[Binding]) -> dict[str, list[ResultRow]]:
        rows_by_key: dict[str, list[ResultRow]] = {key: [] for key in keys}
        try:
            for binding in bindings:
                row = {variable: _encode_term(term) for variable, term in binding.items()}
                rows_by_key[row.pop("key")].append(row)
        except (KeyError, TypeError, AttributeError):
            raise SourceError(self._location, "returned rows that do not match the query") from None
        return rows_by_key


def _insert_keys(query: BatchQuery, keys: Sequence[str]) -> str:
    return query.text.replace(KEYS_PLACEHOLDER, f"VALUES ?key {{ {' '.join(map(_format_sparql_term, keys))} }}")


def _format_sparql_term(key: str) -> str:
    if not (literal := decode_literal(key)):
        return f"wd:{key}"
    text, language = literal
    quoted_text = json.dumps(text, ensure_ascii=False)
    return f"{quoted_text}@{language}" if language else quoted_text


def _encode_term(term: dict[str, str]) -> str:
    """Encode a term of the SPARQL JSON results format."""
    if term["type"] == "uri":
        return term["value"].removeprefix(_ENTITY_NAMESPACE)
    if term["type"] == "bnode":
        return BLANK_NODE
    return encode_literal(term["value"], term.get("xml:lang", "").lower())
