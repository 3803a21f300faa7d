"""Crawling a SPARQL endpoint: batching, rate limits, failures and the response cache."""

import re
import socket
import subprocess
import sys
from itertools import pairwise

import pytest

from kvqa_build import Dataset, KvqaError
from kvqa_build.crawl.sources.wikidata import batches, client
from kvqa_build.network.headers import CONTACT_VARIABLE
from tests.support.catalogue import make_word
from tests.support.cli import run_cli
from tests.support.files import write_lines
from tests.support.http_server import HOST
from tests.support.results import read_anchors, read_directory_files, read_fact_values, read_kb_tables
from tests.support.sparql_server import (
    BUSY_RESPONSES,
    ERROR_PAGE,
    TIMEOUT_RESPONSES,
    TIMEOUT_STACK_TRACE,
    ScriptedResponse,
)
from tests.support.wikidata import FILM, crawl_items, make_item

FILMS = [make_item(f"Q{number}", make_word(number), P31=FILM, P57=f"Q{100 + number % 7}") for number in range(1, 41)]
DIRECTORS = [make_item(f"Q{number}", make_word(number), P27="Q200") for number in range(100, 107)]
ITEMS = [*FILMS, *DIRECTORS, make_item("Q200", "Veloria")]

# The request for the anchors follows those for subclasses and instances. Request numbers start at 1.
ANCHOR_REQUEST_NUMBER = 3
ANCHOR_REQUEST_INDEX = ANCHOR_REQUEST_NUMBER - 1
RETRY_INDEX = ANCHOR_REQUEST_INDEX + 1


@pytest.fixture(scope="module")
def expected_kb(tmp_path_factory):
    """The KB tables that a crawl of `ITEMS` from a dump produces."""
    dataset = Dataset(tmp_path_factory.mktemp("dump") / "dataset")
    crawl_items(dataset, "movie", ITEMS)
    return read_kb_tables(dataset)


@pytest.fixture
def source(load_sparql_source):
    return load_sparql_source(ITEMS)


def parse_keys(request):
    return re.search(r"VALUES \?key \{ (.*?) \}", request.query)[1].split()


def get_batch_sizes(requests):
    return [len(parse_keys(request)) for request in requests]


def corrupt_anchor_response(proxy, make_response):
    """Replace the first response about the anchors with `make_response(correct_body)`."""
    proxy.corrupt_response = lambda number, body: make_response(body) if number == ANCHOR_REQUEST_NUMBER else None


def time_out_matching_requests(proxy, predicate):
    make_response = TIMEOUT_RESPONSES["gateway"]
    proxy.corrupt_response = lambda _, body: make_response(body) if predicate(proxy.requests[-1]) else None


def test_queries_are_batched_and_use_only_standard_sparql(dataset, source, proxy, expected_kb):
    dataset.crawl("movie", source)
    assert read_kb_tables(dataset) == expected_kb
    assert get_batch_sizes(proxy.requests) == [1, 1, 40, 7, 1]
    for request in proxy.requests:
        assert not re.search(r"SERVICE|hint:|bd:|INCLUDE|[*+] ", request.query)
        assert request.headers["Accept"] == "application/sparql-results+json"


@pytest.mark.parametrize("response_name", TIMEOUT_RESPONSES)
def test_query_timeout_halves_batch(dataset, source, proxy, expected_kb, response_name):
    corrupt_anchor_response(proxy, TIMEOUT_RESPONSES[response_name])
    dataset.crawl("movie", source)
    assert get_batch_sizes(proxy.requests[ANCHOR_REQUEST_INDEX:])[:2] == [40, 20]
    assert read_kb_tables(dataset) == expected_kb


def test_rows_of_truncated_response_are_not_cached(dataset, source, proxy, expected_kb):
    def truncate_inside_string(body):
        altered_body = re.sub(r'"(Baba\w+)"', '"Wrong"', body)
        return ScriptedResponse(200, altered_body[: altered_body.rindex("Wrong") + 2] + TIMEOUT_STACK_TRACE)

    corrupt_anchor_response(proxy, truncate_inside_string)
    dataset.crawl("movie", source)
    assert read_kb_tables(dataset) == expected_kb
    assert not [path for path, content in read_directory_files(dataset.path / "cache").items() if b"Wrong" in content]


@pytest.mark.parametrize("response_name", BUSY_RESPONSES)
def test_busy_response_retries_same_query(dataset, source, proxy, expected_kb, sleep_durations, response_name):
    corrupt_anchor_response(proxy, BUSY_RESPONSES[response_name])
    dataset.crawl("movie", source)
    assert proxy.requests[RETRY_INDEX].query == proxy.requests[ANCHOR_REQUEST_INDEX].query
    assert sleep_durations[RETRY_INDEX] > 0.5
    assert read_kb_tables(dataset) == expected_kb


def test_long_retry_after_does_not_shrink_batches(dataset, source, proxy, sleep_durations, monkeypatch):
    monkeypatch.setattr(batches, "_INITIAL_BATCH_SIZE", 10)
    corrupt_anchor_response(proxy, lambda _: ScriptedResponse(429, "", {"Retry-After": "30"}))
    dataset.crawl("movie", source)
    assert get_batch_sizes(proxy.requests[RETRY_INDEX:])[:3] == [10, 20, 10]


def test_retry_after_of_query_timeout_delays_smaller_query(dataset, source, proxy, sleep_durations):
    corrupt_anchor_response(proxy, lambda _: ScriptedResponse(504, ERROR_PAGE, {"Retry-After": "120"}))
    dataset.crawl("movie", source)
    assert sleep_durations[RETRY_INDEX] == 121


def test_repeated_http_500_halves_batch(dataset, source, proxy, expected_kb, sleep_durations):
    server_error = ScriptedResponse(500, "StackOverflowError")
    proxy.corrupt_response = lambda *_: server_error if len(parse_keys(proxy.requests[-1])) > 25 else None
    dataset.crawl("movie", source)
    assert read_kb_tables(dataset) == expected_kb


def test_request_size_stays_below_blazegraph_limit(dataset, source, proxy, tmp_path):
    long_names = [f"Очень длинное название фильма {index}" for index in range(150)]
    dataset.crawl("movie", source, anchors=write_lines(tmp_path / "names.txt", "Q1", *long_names))
    assert 100_000 < max(int(request.headers["Content-Length"]) for request in proxy.requests) < 200_000


def test_cached_rows_of_limited_crawl_are_not_reused_for_other_classes(dataset, load_sparql_source):
    films = [make_item(f"Q{number}", make_word(number), P31=FILM) for number in range(2, 300)]
    short_film = make_item("Q1", make_word(1), P31="Q500")
    source = load_sparql_source([short_film, *films, make_item("Q500", "short film", P279=FILM)])
    dataset.crawl("movie", source, limit=1)
    domain_path = dataset.path / "domain.yaml"
    domain_path.write_text(domain_path.read_text().replace(FILM, "Q500"))
    dataset.build()
    assert list(read_anchors(dataset)) == [make_word(1)]


def test_no_request_is_sent_before_retry_after_expires(dataset, source, proxy, expected_kb):
    corrupt_anchor_response(proxy, lambda _: ScriptedResponse(429, "Too Many Requests", {"Retry-After": "2"}))
    dataset.crawl("movie", source)
    assert proxy.requests[RETRY_INDEX].time - proxy.requests[ANCHOR_REQUEST_INDEX].time >= 2
    assert read_kb_tables(dataset) == expected_kb


@pytest.mark.parametrize(
    ("status", "body", "headers", "message"),
    [
        (403, "You have been banned until 2027-01-06T00:00:00Z", {}, "refused.*HTTP 403, 'You have been banned"),
        (200, "Please set a user-agent and respect our robot policy", {}, "refused.*'Please set a user-agent"),
        (200, ERROR_PAGE, {}, "is not a SPARQL endpoint.*Wikimedia Error"),
        (200, '{"error": "no"}', {}, "is not a SPARQL endpoint"),
        (404, "", {}, "is not a SPARQL endpoint .HTTP 404"),
        (400, "MalformedQueryException", {}, "rejected a SPARQL 1.1 query"),
        (302, "", {"Location": "/new"}, "redirects to '/new'; if you trust"),
        (308, "", {"Location": "/new"}, "redirects to '/new'; if you trust"),
        (429, "", {"Retry-After": "86400"}, "requires a delay of 1,440 minutes"),
        (200, '{"results": {"bindings": [{"key": {"type": "uri", "value": "x"}}]}}', {}, "do not match the query"),
    ],
)
def test_permanent_error_is_not_retried_and_leaves_no_dataset(dataset, source, proxy, status, body, headers, message):
    proxy.corrupt_response = lambda *_: ScriptedResponse(status, body, headers)
    with pytest.raises(KvqaError, match=f"{proxy.url}: .*{message}"):
        dataset.crawl("movie", source)
    assert len(proxy.requests) == 1
    assert not dataset.path.exists()


def test_crawl_stops_after_eight_attempts_and_resumes(dataset, source, proxy, expected_kb, sleep_durations):
    make_response = BUSY_RESPONSES["overloaded"]
    proxy.corrupt_response = lambda number, body: make_response(body) if number > ANCHOR_REQUEST_NUMBER else None
    with pytest.raises(KvqaError, match=r"failed in all 8 attempts .*overloaded.*run the same command again"):
        dataset.crawl("movie", source)
    assert all(earlier < later for earlier, later in pairwise(sleep_durations[ANCHOR_REQUEST_INDEX + 1 :]))

    proxy.requests.clear()
    proxy.corrupt_response = lambda *_: None
    dataset.crawl("movie", source)
    assert get_batch_sizes(proxy.requests) == [7, 1]
    assert read_kb_tables(dataset) == expected_kb


def test_class_too_large_for_one_query_is_queried_in_parts(dataset, source, proxy, expected_kb):
    time_out_matching_requests(proxy, lambda request: "ps:P31 ?key" in request.query and "STRENDS" not in request.query)
    dataset.crawl("movie", source)
    assert read_kb_tables(dataset) == expected_kb


def test_entity_that_always_times_out_stops_crawl(dataset, source, proxy):
    time_out_matching_requests(proxy, lambda request: "wd:Q17" in parse_keys(request))
    with pytest.raises(KvqaError, match="cannot answer a query for the single key Q17"):
        dataset.crawl("movie", source)


def test_unescaped_control_characters_in_response_are_accepted(dataset, load_sparql_source, proxy):
    proxy.corrupt_response = lambda _, body: ScriptedResponse(200, body.replace("\\t", "\t"))
    dataset.crawl("movie", load_sparql_source([make_item("Q1", "Night\tTrain", P31=FILM)]))
    assert list(read_anchors(dataset)) == ["Night\tTrain"]


def test_killed_crawl_does_not_repeat_completed_requests(dataset, source, proxy, expected_kb):
    second_half_number = ANCHOR_REQUEST_NUMBER + 2  # The first timeout splits the anchors into two batches.

    def time_out_and_kill(number, body):
        if number == second_half_number:
            process.kill()
        return TIMEOUT_RESPONSES["gateway"](body) if number in (ANCHOR_REQUEST_NUMBER, second_half_number) else None

    proxy.corrupt_response = time_out_and_kill
    command = [sys.executable, "-m", "kvqa_build", "crawl", dataset.path, "--domain=movie", f"--source={source}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        assert process.wait() < 0
    dataset.crawl("movie", source)
    assert get_batch_sizes(request for request in proxy.requests if request.is_forwarded) == [1, 1, 20, 20, 7, 1]
    assert read_kb_tables(dataset) == expected_kb


def test_rebuild_uses_cache_until_refresh_succeeds(dataset, source, load_sparql_source, proxy, expected_kb):
    dataset.crawl("movie", source)
    load_sparql_source([make_item("Q1", "Renamed", P31=FILM)])
    proxy.requests.clear()
    (dataset.path / "kb/facts.parquet").unlink()
    dataset.build()
    assert not proxy.requests
    assert read_kb_tables(dataset) == expected_kb

    corrupt_anchor_response(proxy, lambda _: ScriptedResponse(403, "Banned"))
    with pytest.raises(KvqaError, match="Banned"):
        dataset.build(refresh=True)
    with pytest.raises(KvqaError, match="no anchor that has a name"):
        dataset.crawl("movie", source, language="fr", refresh=True)
    (dataset.path / "kb/facts.parquet").unlink()
    dataset.build()
    assert read_kb_tables(dataset) == expected_kb

    assert run_cli("build", dataset.path, "--refresh").returncode == 0
    assert list(read_anchors(dataset)) == ["Renamed"]


def test_adding_anchors_requests_only_new_entities(dataset, source, proxy, tmp_path):
    dataset.crawl("movie", source, anchors=write_lines(tmp_path / "ids.txt", "Q1"))
    proxy.requests.clear()
    dataset.crawl("movie", source, anchors=write_lines(tmp_path / "ids.txt", "Q1", "Q8"))
    assert [parse_keys(request) for request in proxy.requests] == [["wd:Q8"]]


@pytest.mark.parametrize("source", ["wikidata", "wikidata=https://Query-Next.wikidata.org./sparql"])
@pytest.mark.parametrize("contact", [None, "me"])
def test_wikimedia_endpoint_requires_contact(dataset, monkeypatch, source, contact):
    monkeypatch.delenv(CONTACT_VARIABLE, raising=False)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: pytest.fail("a connection was attempted"))
    with pytest.raises(KvqaError, match="give your e-mail address or URL with --contact"):
        dataset.crawl("movie", source, contact=contact)
    assert not dataset.path.exists()


def test_wikimedia_requests_are_rate_limited(dataset, source, proxy, sleep_durations, monkeypatch):
    monkeypatch.setattr(client, "WIKIMEDIA_HOSTS", re.compile(HOST))
    monkeypatch.setattr(client, "LOOPBACK_HOSTS", re.compile("none"))
    corrupt_anchor_response(proxy, BUSY_RESPONSES["outage"])
    dataset.crawl("movie", source, contact="me@example.org")
    assert sleep_durations == [0, 0.5, 0.5, 60, 0.5, 0.5]


def test_contact_is_escaped_in_user_agent_and_not_stored(dataset, source, proxy):
    dataset.crawl("movie", source, contact="zoë@example.org)\r\nX-More: 1")
    user_agent = proxy.requests[0].headers["User-Agent"]
    assert re.fullmatch(r"kvqa-build/\S+ \(zo%C3%AB@example.org%29 X-More: 1\) SPARQLWrapper/\S+", user_agent)
    assert not [path for path, content in read_directory_files(dataset.path).items() if b"example.org" in content]


def test_anchor_names_are_escaped_in_queries(dataset, load_sparql_source, tmp_path):
    names = ['Say "When" } #', "Ça {va} ?key", "It's <b>"]
    films = [make_item(f"Q{number}", name, P31=FILM, P57="Q9") for number, name in enumerate(names, 1)]
    csv_cells = ['"' + name.replace('"', '""') + '"' for name in names]
    anchors_path = write_lines(tmp_path / "names.csv", "name", *csv_cells, "A\\u0022")
    dataset.crawl("movie", load_sparql_source([*films, make_item("Q9", "Al Roth")]), anchors=anchors_path)
    assert set(read_fact_values(dataset, "director")) == set(names)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("dump.json", "for a file, use wikidata-dump"),
        (f"http://me:secret@{HOST}/", "must not contain a user name or password"),
    ],
)
def test_invalid_endpoint_url_is_rejected(dataset, url, message):
    with pytest.raises(KvqaError, match=message):
        dataset.crawl("movie", f"wikidata={url}")


def test_refused_connection_is_reported(dataset):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind((HOST, 0))
        with pytest.raises(KvqaError, match="cannot be reached"):
            dataset.crawl("movie", f"wikidata=http://{HOST}:{non_listening_socket.getsockname()[1]}/")
