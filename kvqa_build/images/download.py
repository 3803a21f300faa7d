"""Download URLs concurrently, within each host's rate limit and with limits on the size and duration of a response."""

import ssl
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import urljoin

import urllib3

from kvqa_build.errors import SourceError
from kvqa_build.images.store import Failure
from kvqa_build.images.verify import MAX_IMAGE_BYTES, TOO_LARGE_REASON
from kvqa_build.network.body import BodyTooLargeError, read_body
from kvqa_build.network.connection import ConnectionPools, PrivateAddressError
from kvqa_build.network.headers import (
    format_user_agent,
    parse_host,
    parse_retry_after,
    require_contact,
    resolve_contact,
)
from kvqa_build.network.rate_limit import HostRateLimiter, HostSkippedError, get_rate_limit
from kvqa_build.network.retry import RetriesAbortedError, RetryableError, RetryPolicy, find_root_cause

# The reason and the detail of a `Failure` are stored in the rejects table and in the journal.
_PRIVATE_ADDRESS_REASON = "URL leads to a private address (--allow-private permits it)"
_HOST_SKIPPED_REASON = "host was given up for now"
_INVALID_URL_REASON = "not a valid http(s) URL"
_MISSING_CONTACT_REASON = "URL leads to Wikimedia, which requires --contact"
_TOO_MANY_REDIRECTS_REASON = "URL redirects without end"
_RETRIES_ABORTED_REASON = "download failed for now"
NOT_REQUESTED_REASONS = (_PRIVATE_ADDRESS_REASON, _HOST_SKIPPED_REASON)  # These say nothing about the image itself.

_HTTP_LIBRARY = f"urllib3/{version('urllib3')}"
_THREAD_COUNT = 32
_MAX_REDIRECTS = 8
_SOCKET_TIMEOUT = urllib3.Timeout(connect=10, read=30)
_DEFAULT_THROTTLE_DELAY_SECONDS = 10  # after HTTP 429 without a Retry-After header
# `HostRateLimiter` enforces Retry-After, because it applies to every request to the host.
RETRY_POLICY = RetryPolicy(
    max_attempts=3, max_attempts_with_retry_after=6, initial_backoff_seconds=0.5, sleeps_for_retry_after=False
)


class _Redirect(NamedTuple):
    location: str


_RequestResult = bytes | _Redirect | Failure


class _TransientDownloadError(RetryableError):
    def __init__(self, cause: str, *, has_response: bool, retry_after_seconds: float = 0) -> None:
        super().__init__(cause, retry_after_seconds)
        self.has_response = has_response


class DownloadClient:
    def __init__(self, contact: str | None, *, allow_private: bool, trusted_hosts: Collection[str | None] = ()) -> None:
        """`trusted_hosts` are the hosts that the user specified. They may be private, and they receive `contact`."""
        self._contact = resolve_contact(contact)
        self._allow_private = allow_private
        self._trusted_hosts = trusted_hosts
        self._pools = ConnectionPools()
        self._cancel_event = threading.Event()
        self._limiters: dict[str, HostRateLimiter] = {}

    def close(self) -> None:
        self._pools.close()

    def require_contact(self, url: str) -> None:
        require_contact(url, self._contact)

    def fetch_urls(self, urls: Iterable[str], on_result: Callable[[str, bytes | Failure], None]) -> None:
        """Download `urls`, and call `on_result` from several threads with each URL and its result.

        Each host has its own queue, so that a slow host does not delay the others.
        """
        queues: dict[HostRateLimiter, deque[str]] = {}
        for url in urls:
            self.require_contact(url)
            queues.setdefault(self._get_limiter(url), deque()).append(url)

        def drain_queue(queue: deque[str]) -> None:
            while not self._cancel_event.is_set():
                try:
                    url = queue.popleft()
                except IndexError:
                    return
                on_result(url, self.fetch_url(url))

        workers = [
            (worker_index, queue)
            for limiter, queue in queues.items()
            for worker_index in range(min(limiter.limit.max_concurrency, len(queue)))
        ]
        workers.sort(key=lambda worker: worker[0])  # Every host gets one thread before any host gets a second one.
        with ThreadPoolExecutor(_THREAD_COUNT) as executor:
            try:
                for future in as_completed([executor.submit(drain_queue, queue) for _, queue in workers]):
                    future.result()
            except BaseException:
                self._cancel_event.set()
                raise

    def fetch_url(self, url: str) -> bytes | Failure:
        """Return the body of `url`, following redirects, or the reason why it cannot be downloaded."""
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                if not parse_host(url):
                    return Failure(_INVALID_URL_REASON)
                self.require_contact(url)
                result = self._request_with_retries(url)
                if not isinstance(result, _Redirect):
                    return result
                url = urljoin(url, result.location)
        except PrivateAddressError:
            return Failure(_PRIVATE_ADDRESS_REASON)
        except ValueError:  # includes urllib3's error for an invalid host name
            return Failure(_INVALID_URL_REASON)
        except RetriesAbortedError as error:
            return Failure(_RETRIES_ABORTED_REASON, error.last_cause, is_transient=True)
        except HostSkippedError as error:
            return Failure(_HOST_SKIPPED_REASON, str(error), is_transient=True)
        except SourceError:
            return Failure(_MISSING_CONTACT_REASON, is_transient=True)
        return Failure(_TOO_MANY_REDIRECTS_REASON)

    def _get_limiter(self, url: str) -> HostRateLimiter:
        limit = get_rate_limit(url)
        if limiter := self._limiters.get(limit.name):
            return limiter
        # `setdefault` is atomic, so threads that race to create a limiter all receive the same one.
        return self._limiters.setdefault(limit.name, HostRateLimiter(limit, self._cancel_event))

    def _request_with_retries(self, url: str) -> _RequestResult:
        limiter = self._get_limiter(url)

        def run_attempt(attempt_number: int) -> _RequestResult:
            with limiter.acquire_slot():
                try:
                    result = self._send_request(url, sends_contact=limiter.limit.sends_contact)
                except _TransientDownloadError as error:
                    limiter.record_failure(
                        has_response=error.has_response, retry_after_seconds=error.retry_after_seconds
                    )
                    raise
                limiter.record_success(body_bytes=len(result) if isinstance(result, bytes) else 0)
                return result

        return RETRY_POLICY.call_with_retries(run_attempt, sleep=self._cancel_event.wait)

    def _send_request(self, url: str, *, sends_contact: bool) -> _RequestResult:
        is_trusted = parse_host(url) in self._trusted_hosts
        contact = self._contact if is_trusted or sends_contact else ""
        response = None
        try:
            manager = self._pools.select_manager(url, allow_private=is_trusted or self._allow_private)
            response = manager.request(
                "GET",
                url,
                headers={"User-Agent": format_user_agent(contact, _HTTP_LIBRARY)},
                timeout=_SOCKET_TIMEOUT,
                retries=False,
                redirect=False,
                preload_content=False,
            )
            return self._read_response(response)
        except urllib3.exceptions.LocationValueError:
            raise
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = _describe_connection_error(error)
            raise _TransientDownloadError(cause, has_response=response is not None) from None
        finally:
            if response is not None:  # After a complete read, the connection is back in its pool and stays open.
                response.close()
                response.release_conn()

    def _read_response(self, response: urllib3.BaseHTTPResponse) -> _RequestResult:
        status = response.status
        if location := response.get_redirect_location():
            return _Redirect(location)
        if status in (408, 425, 429) or status >= 500:
            default_delay_seconds = _DEFAULT_THROTTLE_DELAY_SECONDS if status == 429 else 0
            delay_seconds = parse_retry_after(response.headers.get("Retry-After", "")) or default_delay_seconds
            raise _TransientDownloadError(f"HTTP {status}", has_response=True, retry_after_seconds=delay_seconds)
        if status != 200:
            return Failure(f"host answered HTTP {status}")
        if (response.length_remaining or 0) > MAX_IMAGE_BYTES:
            return Failure(TOO_LARGE_REASON)

        def read_block_unless_cancelled(block_bytes: int) -> bytes:
            block = response.read1(block_bytes)
            if block and self._cancel_event.is_set():
                raise HostSkippedError
            return block

        try:
            return read_body(read_block_unless_cancelled, max_bytes=MAX_IMAGE_BYTES)
        except BodyTooLargeError:
            return Failure(TOO_LARGE_REASON)


def _describe_connection_error(error: BaseException) -> str:
    """Return a short, deterministic description. urllib3's messages contain memory addresses and byte counts."""
    cause = find_root_cause(error)
    if isinstance(cause, TimeoutError):
        return "timed out"
    if isinstance(cause, ssl.SSLError):
        return f"TLS failed ({cause.reason})"
    return getattr(cause, "strerror", None) or "the reply was cut short"
