"""Per-host rate limits, with a circuit breaker for hosts that keep failing."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

from kvqa_build.network.headers import LOOPBACK_HOSTS, WIKIMEDIA_HOSTS, parse_host

_MAX_RETRY_AFTER_SECONDS = 120

# Consecutive failures add up to a score. A host whose score reaches the threshold is skipped for the rest of the run.
_ERROR_RESPONSE_SCORE = 1
_NO_RESPONSE_SCORE = 3
_INITIAL_FAILURE_THRESHOLD = 24
_FAILURE_THRESHOLD_AFTER_SUCCESS = 96


@dataclass(frozen=True)
class RateLimit:
    name: str  # URLs with the same name share one limit. The name is stored in the details of rejects.
    max_concurrency: int = 4
    min_interval_seconds: float = 0.05  # between the starts of two requests
    max_bytes_per_second: float = math.inf
    sends_contact: bool = False  # whether the User-Agent header includes the user's contact


def get_rate_limit(url: str) -> RateLimit:
    host = parse_host(url) or ""
    if host in ("upload.wikimedia.org", "thumb.wikimedia.org"):
        return RateLimit(
            "Wikimedia's files",
            max_concurrency=2,
            min_interval_seconds=0.1,
            max_bytes_per_second=25e6 / 8,  # 25 Mbit/s
            sends_contact=True,
        )
    if WIKIMEDIA_HOSTS.fullmatch(host):  # The API allows 200 requests per minute.
        return RateLimit("Wikimedia", max_concurrency=1, min_interval_seconds=0.35, sends_contact=True)
    if host == "covers.openlibrary.org":
        # It allows 400 requests per minute, of which 20 may use a key other than the cover id, such as an ISBN.
        if re.search(r"/[ab]/id/", url):
            return RateLimit(host, max_concurrency=2, min_interval_seconds=0.17, sends_contact=True)
        return RateLimit(f"{host}/b", max_concurrency=1, min_interval_seconds=3.1, sends_contact=True)
    if LOOPBACK_HOSTS.fullmatch(host):
        host_and_port = url.split("/")[2]
        return RateLimit(host_and_port, min_interval_seconds=0)
    return RateLimit(host)


class HostSkippedError(Exception):
    """The host receives no further request in this run. The message is stored as the detail of a reject."""


class HostRateLimiter:
    """Schedules the requests of all threads that share `limit`. Setting `cancel_event` interrupts those that wait."""

    def __init__(self, limit: RateLimit, cancel_event: threading.Event) -> None:
        self.limit = limit
        self._cancel_event = cancel_event
        self._semaphore = threading.Semaphore(limit.max_concurrency)
        self._lock = threading.Lock()
        self._next_request_time = 0.0
        self._failure_score = 0
        self._failure_threshold = _INITIAL_FAILURE_THRESHOLD
        self._skip_reason: str | None = None

    @contextmanager
    def acquire_slot(self) -> Iterator[None]:
        """Block until a request may start. Raise `HostSkippedError` if the host is skipped or the run is cancelled."""
        with self._semaphore:
            while delay_seconds := self._try_start_request():
                self._cancel_event.wait(delay_seconds)
            yield

    def record_success(self, body_bytes: int) -> None:
        with self._lock:
            self._failure_score = 0
            self._failure_threshold = _FAILURE_THRESHOLD_AFTER_SUCCESS
            transfer_seconds = body_bytes / self.limit.max_bytes_per_second
            self._next_request_time = max(self._next_request_time, monotonic()) + transfer_seconds

    def record_failure(self, *, has_response: bool, retry_after_seconds: float = 0) -> None:
        """Count a failure, and delay every request to the host by `retry_after_seconds`."""
        with self._lock:
            self._failure_score += _ERROR_RESPONSE_SCORE if has_response else _NO_RESPONSE_SCORE
            self._next_request_time = max(self._next_request_time, monotonic() + retry_after_seconds)
            if retry_after_seconds > _MAX_RETRY_AFTER_SECONDS:
                self._skip_reason = f"it asks for a wait of {retry_after_seconds / 60:,.0f} minutes"
            elif self._failure_score >= self._failure_threshold:
                self._skip_reason = self._skip_reason or "it keeps failing"

    def _try_start_request(self) -> float:
        """Return the seconds until a request may start. If that is 0, record that one has started."""
        with self._lock:
            if self._skip_reason or self._cancel_event.is_set():
                raise HostSkippedError(f"{self.limit.name}: {self._skip_reason}")
            delay_seconds = max(self._next_request_time - monotonic(), 0)
            if not delay_seconds:
                self._next_request_time = monotonic() + self.limit.min_interval_seconds
            return delay_seconds
