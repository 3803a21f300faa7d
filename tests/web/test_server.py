"""The `serve` command, run as a subprocess."""

import json
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

from kvqa_build.annotations.log import VERDICT_LOG, Verdict
from kvqa_build.web.server import open_listening_socket
from tests.support.cli import run_cli
from tests.support.results import read_rows

URL_PATTERN = re.compile(r"http://127\.0\.0\.1:\d+/")


def restore_default_sigint_handler():
    """The background jobs of a shell inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_serve_applies_pending_verdicts_at_startup_and_reports_new_ones_at_exit(posters):
    unpaired_ids = [question["question_id"] for question in read_rows(posters, "test") if not question["pair_id"]]
    first_id, second_id = unpaired_ids[:2]
    VERDICT_LOG.append_records(posters.path, [Verdict("r1", "wrong", first_id)])
    command = [sys.executable, "-m", "kvqa_build", "serve", posters.path, "--port", "0"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore_default_sigint_handler
    ) as server:
        try:
            url = next(match[0] for line in server.stderr if (match := URL_PATTERN.search(line)))
            assert first_id not in {question["question_id"] for question in read_rows(posters, "test")}
            body = json.dumps({"reviewer": "first", "question_id": second_id, "verdict": "wrong"}).encode()
            request = Request(f"{url}api/verdicts", body, {"Content-Type": "application/json"})
            build_opener(ProxyHandler({})).open(request).close()
        finally:
            server.send_signal(signal.SIGINT)
        assert "to apply the saved changes" in server.stderr.read()
    assert server.returncode == 0


def test_port_in_use_reports_one_error_line(shared_posters):
    with open_listening_socket("127.0.0.1", 0) as occupied_socket:
        result = run_cli("serve", shared_posters.path, "--port", occupied_socket.getsockname()[1], timeout=60)
    assert result.returncode == 2
    assert re.fullmatch(r"Error: cannot listen on .*; choose another --host or --port\n", result.stderr)
