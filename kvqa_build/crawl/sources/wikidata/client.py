"""A rate-limited SPARQL client that sends one query at a time and accepts only complete responses."""

import json
import re
import socket
import ssl
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException, HTTPMessage, HTTPResponse, InvalidURL
from time import monotonic, sleep
from typing import NamedTuple
from urllib.error import URLError
from urllib.parse import urlsplit

from kvqa_build.errors import KvqaError, SourceError
from kvqa_build.network.body import BodyTimeoutError, BodyTooLargeError, read_body
from kvqa_build.network.headers import (
    LOOPBACK_HOSTS,
    WIKIMEDIA_HOSTS,
    is_ascii_http_url,
    parse_retry_after,
    require_contact,
    resolve_contact,
)
from kvqa_build.network.retry import RetriesAbortedError, RetryableError, RetryPolicy
from kvqa_build.progress import Progress

WIKIDATA_URL = "https://query.wikidata.org/sparql"

# Wikimedia allows 200 requests and 30 errors per minute, and cancels a query after 60 seconds.
_DELAY_AFTER_SUCCESS_SECONDS = 0.5
_DELAY_AFTER_FAILURE_SECONDS = 2.5
_WIKIMEDIA_THROTTLE_DELAY_SECONDS = 60  # after HTTP 429 that specifies no delay
READ_TIMEOUT_SECONDS = 75
TOTAL_TIMEOUT_SECONDS = 300  # for one response body
MAX_RESPONSE_BYTES = 1 << 30  # after decompression

_RETRY_POLICY = RetryPolicy(max_attempts=8, max_retry_after_seconds=900)
_MAX_ATTEMPTS_WITH_HTTP_500 = 3  # From this attempt on, an HTTP 500 with no known cause splits the query.

# What Blazegraph, QLever and Wikimedia's gateway write into the body when a query times out.
_QUERY_TIMEOUT_MARKERS = re.compile(r"TimeoutException|Operation timed out|(gateway|backend)_timeout|!!!!>>#")
_ERROR_PREFIX_LENGTH = 2000  # the characters of an error body that are searched for a message or a delay
_MAX_QUOTED_LENGTH = 200

Binding = dict[str, dict[str, str]]


class QueryResult(NamedTuple):
    bindings: list[Binding]
    duration_seconds: float = 0  # the duration of the successful request, without the delays before it


class QueryTooLargeError(Exception):
    """The endpoint did not return the complete result. A smaller query may succeed."""


@dataclass(frozen=True)
class _SparqlResponse:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def summary(self) -> str:
        """The status and the start of the body, without HTML tags."""
        plain_text = " ".join(re.sub(r"<[^>]*>", " ", self.text[:_ERROR_PREFIX_LENGTH]).split())
        return f"HTTP {self.status}, {plain_text[:_MAX_QUOTED_LENGTH]!r}" if plain_text else f"HTTP {self.status}"

    @property
    def retry_after_seconds(self) -> float:
        """The delay that the Retry-After header or the body specifies, or 0 if neither does."""
        body_match = re.search(r"retry in (\d+) second", self.text[:_ERROR_PREFIX_LENGTH])
        body_delay = parse_retry_after(body_match[1]) if body_match else None
        return parse_retry_after(self.headers.get("Retry-After", "")) or body_delay or 0


def validate_endpoint_url(url: str) -> str:
    if not is_ascii_http_url(url):
        raise KvqaError(f"{url!r} is not the http(s) URL of a SPARQL endpoint; for a file, use wikidata-dump=FILE")
    if "@" in urlsplit(url).netloc:
        raise KvqaError("the endpoint URL must not contain a user name or password, because the dataset records it")
    return url


class SparqlClient:
    def __init__(self, url: str, contact: str | None, progress: Progress) -> None:
        self._url = url
        self._contact = resolve_contact(contact)
        self._progress = progress
        host = urlsplit(url).hostname or ""
        self._is_wikimedia = bool(WIKIMEDIA_HOSTS.fullmatch(host))
        self._is_loopback = bool(LOOPBACK_HOSTS.fullmatch(host))
        self._next_request_time = 0.0
        self._has_responded = False

    def require_contact(self) -> None:
        require_contact(self._url, self._contact)

    def execute_query(self, query: str) -> QueryResult:
        """Return the result of `query`, retrying transient failures. Raise `QueryTooLargeError` if it must be split."""
        self.require_contact()
        try:
            return _RETRY_POLICY.call_with_retries(
                partial(self._attempt_query, query), sleep=self._schedule_after_failure
            )
        except RetriesAbortedError as error:
            raise SourceError(self._url, str(error), is_resumable=True) from None

    def _attempt_query(self, query: str, attempt_number: int) -> QueryResult:
        sleep(max(self._next_request_time - monotonic(), 0))
        start_time = monotonic()
        response = None
        try:
            response = self._fetch_response(query)
            bindings = _parse_bindings(response)
            if bindings is None:
                raise self._classify_error_response(response, attempt_number)
        except QueryTooLargeError as error:
            # The caller sends a smaller query next, which must respect Retry-After too.
            retry_after_seconds = response.retry_after_seconds if response else 0
            _RETRY_POLICY.check_retry_after(retry_after_seconds, cause=str(error))
            self._schedule_after_failure(retry_after_seconds)
            raise
        except (OSError, HTTPException) as error:
            raise self._classify_connection_error(error) from None
        self._schedule_next_request(0, min_remote_delay_seconds=_DELAY_AFTER_SUCCESS_SECONDS)
        return QueryResult(bindings, monotonic() - start_time)

    def _schedule_after_failure(self, delay_seconds: float) -> None:
        if delay_seconds:
            self._progress.log_message(f"The endpoint is busy or unavailable. Waiting {delay_seconds:.0f} s.")
        self._schedule_next_request(delay_seconds, min_remote_delay_seconds=_DELAY_AFTER_FAILURE_SECONDS)

    def _schedule_next_request(self, delay_seconds: float, *, min_remote_delay_seconds: float) -> None:
        if not self._is_loopback:
            delay_seconds = max(delay_seconds, min_remote_delay_seconds)
        self._next_request_time = monotonic() + delay_seconds

    def _fetch_response(self, query: str) -> _SparqlResponse:
        from kvqa_build.crawl.sources.wikidata.transport import send_query  # SPARQLWrapper is slow to import.

        with send_query(self._url, query, contact=self._contact, timeout_seconds=READ_TIMEOUT_SECONDS) as response:
            self._has_responded = True
            if (location := response.headers.get("Location", self._url)) != self._url:
                advice = "if you trust that URL, use it as the endpoint"
                raise SourceError(self._url, f"the endpoint redirects to {location!r}; {advice}")
            return _SparqlResponse(response.status, response.headers, _read_text(response))

    def _classify_error_response(self, response: _SparqlResponse, attempt_number: int) -> Exception:
        """Return the exception for a response that contains no SPARQL result."""
        status = response.status
        is_transient = status == 429 or status >= 500
        may_report_timeout = is_transient or status == 200
        if status in (408, 413, 414, 504) or (may_report_timeout and _QUERY_TIMEOUT_MARKERS.search(response.text)):
            return QueryTooLargeError(f"the query timed out or was too large (HTTP {status})")
        if status == 500 and attempt_number >= _MAX_ATTEMPTS_WITH_HTTP_500:
            return QueryTooLargeError(response.summary)
        if is_transient:
            default_delay_seconds = _WIKIMEDIA_THROTTLE_DELAY_SECONDS if self._is_wikimedia and status == 429 else 0
            return RetryableError(response.summary, response.retry_after_seconds or default_delay_seconds)
        if status == 400:
            return SourceError(self._url, f"the endpoint rejected a SPARQL 1.1 query ({response.summary})")
        cause = f"the server refused the request, or is not a SPARQL endpoint ({response.summary})"
        return SourceError(self._url, cause)

    def _classify_connection_error(self, error: OSError | HTTPException) -> Exception:
        """Return the exception for a request that received no response."""
        if isinstance(error, TimeoutError):  # urllib wraps a timeout in `URLError` only if it occurs while sending.
            return QueryTooLargeError(f"no data arrived for {READ_TIMEOUT_SECONDS} s")
        cause = error.reason if isinstance(error, URLError) else error
        unreachable_errors = ConnectionRefusedError | socket.gaierror | ssl.SSLError | InvalidURL | TimeoutError
        if isinstance(cause, unreachable_errors) and not self._has_responded:
            return SourceError(self._url, f"the endpoint cannot be reached ({cause})")
        return RetryableError(str(cause))


def _read_text(response: HTTPResponse) -> str:
    try:
        body = read_body(
            response.read1,
            max_bytes=MAX_RESPONSE_BYTES,
            timeout_seconds=TOTAL_TIMEOUT_SECONDS,
            is_gzip=response.headers.get("Content-Encoding") == "gzip",
            allow_truncated=response.status != 200,  # The start of an error message is still useful.
        )
    except BodyTimeoutError:
        raise QueryTooLargeError(f"the response took more than {TOTAL_TIMEOUT_SECONDS} s") from None
    except BodyTooLargeError:
        raise QueryTooLargeError(f"the response is larger than {MAX_RESPONSE_BYTES:,} bytes") from None
    except (OSError, HTTPException):
        raise QueryTooLargeError("the response is truncated") from None
    return body.decode("utf-8-sig", errors="replace")


def _parse_bindings(response: _SparqlResponse) -> list[Binding] | None:
    """Return None if `response` is not a SPARQL result. Raise `QueryTooLargeError` if it is an incomplete one."""
    if response.status != 200:
        return None
    try:
        bindings = json.loads(response.text, strict=False)["results"]["bindings"]
    except json.JSONDecodeError:
        if response.text.lstrip()[:1] in ("{", ""):
            raise QueryTooLargeError("the response is truncated") from None
        return None
    except (KeyError, TypeError):
        return None
    # Virtuoso truncates a result at its row limit or timeout, and reports that only in these headers.
    if "X-SPARQL-MaxRows" in response.headers or "X-SQL-State" in response.headers:
        raise QueryTooLargeError("the endpoint omitted rows from the result")
    return bindings if isinstance(bindings, list) else None
