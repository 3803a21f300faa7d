"""Time the startup of `kvqa-build serve` and each type of request on 1.3M questions, and print a Markdown table.

    python -m benchmarks.serve WORK_DIRECTORY

The dataset is built in WORK_DIRECTORY once and reused. Each run works on a copy.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pyarrow.parquet as pq

from benchmarks import inputs
from benchmarks.markdown_tables import print_header, print_row
from benchmarks.measuring import generate_input
from kvqa_build import Dataset
from kvqa_build.annotations.log import VERDICT_LOG, Verdict, create_pseudonym

EXISTING_VERDICT_COUNT = 5_000
REPEAT_COUNT = 7
SEARCH_PARAMETERS = {
    "No filter": {},
    "Last page": {"page": 10**6},
    "Split, kind and relation": {"split": "test", "kind": "attribute", "relation": "director"},
    "The model is wrong": {"outcome": "wrong"},
    "No verdict": {"verdict": "none"},
    "Search for a name": {"search": "Kalomi"},
    "Search without results": {"search": "zzzzzz"},
    "Search for one letter, last page": {"search": "e", "page": 10**6},
    "Search for a complete question": {"search": "Who is the director of this film?"},
    "Search for 6 letters, with no verdict": {"search": "e a i t s h", "verdict": "none"},
}


def prepare_dataset_copy(copy_directory: Path) -> None:
    films = Dataset("films")
    if not films.path.exists():
        films.crawl("movie", f"imdb={generate_input('imdb-1040000', inputs.write_imdb, 1_040_000)}")
        films.split()
    if not (films.path / "baselines").exists():
        films.baseline(["prior", "lookup"], oracle=True)
    shutil.rmtree(copy_directory, ignore_errors=True)
    shutil.copytree(films.path, copy_directory)
    question_ids = pq.read_table(copy_directory / "questions.parquet", columns=["question_id"])[0]
    verdicts = (
        Verdict(create_pseudonym("earlier"), "correct", question_id)
        for question_id in question_ids[:EXISTING_VERDICT_COUNT].to_pylist()
    )
    VERDICT_LOG.append_records(copy_directory, verdicts)


class TimingClient:
    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._opener = build_opener(ProxyHandler({}))
        self.durations_ms: dict[str, list[float]] = {}  # by operation

    def send_request(self, operation: str | None, path: str, body: object = None, /, **query: object) -> Any:
        """Record the duration under `operation`, unless that is None. Return the JSON response of an API request."""
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self._base_url}{path}?{urlencode(query)}", data, {"Content-Type": "application/json"})
        start_time = time.perf_counter()
        with self._opener.open(request) as response:
            content = response.read()
        if operation:
            self.record_duration(operation, start_time)
        return json.loads(content) if path.startswith("api/") else None

    def record_duration(self, operation: str, start_time: float) -> None:
        self.durations_ms.setdefault(operation, []).append(1000 * (time.perf_counter() - start_time))


def time_requests(client: TimingClient) -> None:
    client.send_request("Load the HTML page", "")
    for operation, parameters in SEARCH_PARAMETERS.items():
        client.send_request(None, "api/questions", kind="compare")  # evicts the cached results of the previous search
        client.send_request(operation, "api/questions", **parameters)
    question = client.send_request("Load the next question to review", "api/review", reviewer="timed")["question"]
    verdict = {"reviewer": "timed", "question_id": question["question_id"], "verdict": "wrong", "is_sampled": True}
    client.send_request("Save a verdict", "api/verdicts", verdict)
    client.send_request("Get the dataset's status", "api/status")
    wordings = client.send_request("List the wordings", "api/wordings")
    wording_id = next(wording["wording_id"] for wording in wordings if wording["text"] == "Who directed this movie?")
    paraphrase = {"wording_id": wording_id, "text": "Which filmmaker was at the helm here?"}
    client.send_request("Save a paraphrase", "api/paraphrases", paraphrase)
    client.send_request("Withdraw a paraphrase", "api/withdrawals", paraphrase)


def main() -> None:
    work_directory = Path(sys.argv[1])
    work_directory.mkdir(parents=True, exist_ok=True)
    os.chdir(work_directory)
    copy_directory = Path("served")
    prepare_dataset_copy(copy_directory)
    command = [sys.executable, "-m", "kvqa_build", "serve", str(copy_directory), "--port", "0"]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            client = TimingClient(next(match[0] for line in server.stderr if (match := re.search(r"http://\S+", line))))
            client.record_duration("Start the server", start_time)
            for _ in range(REPEAT_COUNT):
                time_requests(client)
            client.send_request("Apply changes", "api/refresh", {})
        finally:
            server.send_signal(signal.SIGTERM)
    print_header("Operation", "Median ms", "Maximum ms")
    for operation, durations in client.durations_ms.items():
        print_row([operation, f"{median(durations):,.0f}", f"{max(durations):,.0f}"])


if __name__ == "__main__":
    main()
