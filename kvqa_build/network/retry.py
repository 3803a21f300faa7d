"""The retry policy of the SPARQL, image and chat clients."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from tenacity import RetryCallState

Result = TypeVar("Result")


class RetryableError(Exception):
    """A transient failure. `retry_after_seconds` is the delay that the server requires, or 0 if it requires none."""

    def __init__(self, cause: str, retry_after_seconds: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_seconds = retry_after_seconds


class RetriesAbortedError(Exception):
    """No further attempt is allowed. The message contains `last_cause` and the limit that was reached."""

    def __init__(self, message: str, last_cause: str) -> None:
        super().__init__(f"{message} ({last_cause})")
        self.last_cause = last_cause


@dataclass(frozen=True)
class RetryPolicy:
    """Retries after the delay that the server requires, or else with exponential backoff."""

    max_attempts: int
    max_attempts_with_retry_after: int | None = None  # replaces `max_attempts` if the last failure requires a delay
    initial_backoff_seconds: float = 1  # doubles with each attempt
    max_retry_after_seconds: float = math.inf
    sleeps_for_retry_after: bool = True  # False if the caller's rate limiter enforces that delay

    def call_with_retries(self, run_attempt: Callable[[int], Result], sleep: Callable[[float], Any]) -> Result:
        """Call `run_attempt` with the attempt number, from 1, until it does not raise `RetryableError`.

        `sleep` is called with the delay between two attempts. Pass `threading.Event.wait` to make it interruptible.
        Raise `RetriesAbortedError` if a limit of this policy is reached.
        """
        import tenacity  # imported here because it loads asyncio, which would slow down the start of every command

        backoff = tenacity.wait_exponential(multiplier=self.initial_backoff_seconds)

        def compute_delay(state: "RetryCallState") -> float:
            if retry_after_seconds := _get_last_error(state).retry_after_seconds:
                return retry_after_seconds if self.sleeps_for_retry_after else 0
            return backoff(state)

        def check_limits(state: "RetryCallState") -> None:
            error = _get_last_error(state)
            self.check_retry_after(error.retry_after_seconds, cause=str(error))
            self._check_attempt_count(error, state.attempt_number)

        attempts = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RetryableError), after=check_limits, wait=compute_delay, sleep=sleep
        )
        for attempt in attempts:
            with attempt:
                result = run_attempt(attempt.retry_state.attempt_number)
        return result

    def check_retry_after(self, retry_after_seconds: float, cause: str) -> None:
        """Raise `RetriesAbortedError` if `retry_after_seconds` exceeds `max_retry_after_seconds`."""
        if retry_after_seconds > self.max_retry_after_seconds:
            message = (
                f"the server requires a delay of {retry_after_seconds / 60:,.0f} minutes, "
                f"but the limit is {self.max_retry_after_seconds / 60:,.0f} minutes"
            )
            raise RetriesAbortedError(message, last_cause=cause)

    def _check_attempt_count(self, error: RetryableError, attempt_count: int) -> None:
        max_attempts = self.max_attempts
        if error.retry_after_seconds and self.max_attempts_with_retry_after:
            max_attempts = self.max_attempts_with_retry_after
        if attempt_count >= max_attempts:
            raise RetriesAbortedError(f"the request failed in all {attempt_count} attempts", last_cause=str(error))


def _get_last_error(state: "RetryCallState") -> RetryableError:
    assert state.outcome
    return cast(RetryableError, state.outcome.exception())


def find_root_cause(error: BaseException) -> BaseException:
    """Return the innermost exception. urllib3 and requests wrap the socket's error in several of their own."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error
