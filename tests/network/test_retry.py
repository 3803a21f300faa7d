import subprocess
import sys

import pytest

from kvqa_build.network.retry import RetriesAbortedError, RetryableError, RetryPolicy


def make_attempt_function(*errors):
    """Return a function that raises each of `errors` in turn, and then returns its attempt number."""

    def run_attempt(attempt_number):
        if attempt_number <= len(errors):
            raise errors[attempt_number - 1]
        return attempt_number

    return run_attempt


@pytest.mark.parametrize(
    ("sleeps_for_retry_after", "expected_delays"), [(True, [0.5, 1, 7, 4]), (False, [0.5, 1, 0, 4])]
)
def test_delay_doubles_unless_server_specifies_one(sleeps_for_retry_after, expected_delays):
    policy = RetryPolicy(max_attempts=5, initial_backoff_seconds=0.5, sleeps_for_retry_after=sleeps_for_retry_after)
    errors = [RetryableError("busy", retry_after_seconds) for retry_after_seconds in (0, 0, 7, 0)]
    delays = []
    assert policy.call_with_retries(make_attempt_function(*errors), delays.append) == 5
    assert delays == expected_delays


@pytest.mark.parametrize(("retry_after_seconds", "expected_attempts"), [(0, 3), (1, 6)])
def test_attempt_limit_depends_on_retry_after(retry_after_seconds, expected_attempts):
    policy = RetryPolicy(max_attempts=3, max_attempts_with_retry_after=6)
    errors = [RetryableError(f"failure {number}", retry_after_seconds) for number in range(1, 10)]
    delays = []
    with pytest.raises(RetriesAbortedError, match=f"failed in all {expected_attempts} attempts") as raised:
        policy.call_with_retries(make_attempt_function(*errors), delays.append)
    assert raised.value.last_cause == f"failure {expected_attempts}"
    assert len(delays) == expected_attempts - 1


def test_excessive_retry_after_aborts_without_sleeping():
    policy = RetryPolicy(max_attempts=5, max_retry_after_seconds=120)
    run_attempt = make_attempt_function(RetryableError("HTTP 429", 120), RetryableError("HTTP 503", 600))
    delays = []
    with pytest.raises(RetriesAbortedError, match=r"delay of 10 minutes, but the limit is 2 minutes \(HTTP 503\)"):
        policy.call_with_retries(run_attempt, delays.append)
    assert delays == [120]


@pytest.mark.parametrize("error_type", [OSError, KeyboardInterrupt])
def test_other_exceptions_are_not_retried(error_type):
    with pytest.raises(error_type):
        RetryPolicy(max_attempts=5).call_with_retries(make_attempt_function(error_type()), sleep=lambda seconds: None)


def test_startup_does_not_import_network_libraries():
    script = "import sys, kvqa_build.dataset, kvqa_build.cli.main; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not set(result.stdout.split()) & {"SPARQLWrapper", "tenacity", "urllib3"}
