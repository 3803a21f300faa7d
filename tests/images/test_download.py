import gzip
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
from PIL import Image

from kvqa_build import KvqaError
from kvqa_build.images import download
from kvqa_build.images.verify import MAX_IMAGE_BYTES
from kvqa_build.network import connection
from tests.support.files import write_csv
from tests.support.images import (
    ImageServer,
    crawl_posters,
    encode_image,
    make_film_id,
    make_jpeg,
    make_test_image,
    read_attached_anchor_ids,
    read_image_rejects,
)
from tests.support.results import read_reject_reasons, read_rows

PRIVATE_ADDRESS_REASON = "URL leads to a private address (--allow-private permits it)"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "RETRY_POLICY", replace(download.RETRY_POLICY, initial_backoff_seconds=0))
    monkeypatch.setattr(connection, "getproxies", dict)
    with ImageServer() as image_server:
        yield image_server


@pytest.fixture
def dns_records(monkeypatch):
    """Maps host names to lists of addresses. Each lookup consumes one address, and other host names do not resolve."""
    addresses_by_host = {}
    original_getaddrinfo = socket.getaddrinfo

    def resolve_host(host, port, *args, **kwargs):
        if host != "127.0.0.1" and not addresses_by_host.get(host):
            raise socket.gaierror(-2, "Name or service not known")
        address = addresses_by_host[host].pop(0) if host in addresses_by_host else host
        return original_getaddrinfo(address, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_host)
    return addresses_by_host


def download_images(dataset, **options):
    """Run the images stage on the URLs in the KB, and return its result."""
    return dataset.images("urls", allow_private=True, **options).stages[0]


def test_permanent_failures_are_rejected_and_cached_until_retry(dataset, server):
    pages = {
        "gif.jpg": encode_image(make_test_image(1), "GIF"),
        "moved.jpg": (302, b"", {"Location": "/new%20location.jpg"}),
        "404.jpg": (404, b"Not found", {}),
        "truncated.jpg": make_jpeg(2)[:2000],
        "pixel.jpg": encode_image(Image.new("P", (1, 1)), "GIF"),
        "html.jpg": b"<html>Sorry</html>",
        "loop.jpg": (301, b"", {"Location": "loop.jpg"}),
        "file-url.jpg": (302, b"", {"Location": "file:///away.jpg"}),
    }
    server.add_pages({"new%20location.jpg": make_jpeg(3)})
    urls = server.add_pages(pages)
    crawl_posters(dataset, urls)
    download_images(dataset)
    assert {row["url"]: row["path"][-4:] for row in read_rows(dataset, "images")} == {urls[0]: ".gif", urls[1]: ".jpg"}
    assert read_image_rejects(dataset) == {
        "404.jpg": "host answered HTTP 404",
        "truncated.jpg": "picture is cut short or damaged",
        "pixel.jpg": "placeholder: less than 16 pixels wide or high",
        "html.jpg": "file is not a picture",
        "loop.jpg": "URL redirects without end",
        "file-url.jpg": "not a valid http(s) URL",
    }

    server.requests.clear()
    crawl_posters(dataset, urls[:1])
    crawl_posters(dataset, urls)
    assert not download_images(dataset).ran_because
    assert (server.requested_paths, len(read_attached_anchor_ids(dataset))) == ([], 2)

    server.add_pages({"404.jpg": make_jpeg(4)})
    download_images(dataset, retry=True)
    assert read_attached_anchor_ids(dataset) == [make_film_id(1), make_film_id(2), make_film_id(3)]
    assert "gif.jpg" not in server.requested_paths


def test_transient_failures_are_retried_by_next_run(dataset, server):
    def send_truncated_body(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n" + make_jpeg(3)[:500])

    pages = {"1.jpg": make_jpeg(1), "2.jpg": (503, b"", {}), "3.jpg": send_truncated_body}
    crawl_posters(dataset, server.add_pages(pages))
    assert "2 images had transient failures. Run the same command to retry them." in download_images(dataset).notes
    assert [row["detail"] for row in read_rows(dataset, "rejects/images")] == [
        f"{make_film_id(2)}: HTTP 503",
        f"{make_film_id(3)}: the reply was cut short",
    ]
    assert Counter(server.requested_paths) == {"1.jpg": 1, "2.jpg": 3, "3.jpg": 3}

    server.add_pages({"2.jpg": make_jpeg(2), "3.jpg": make_jpeg(3)})
    assert download_images(dataset).ran_because == "2 images had transient failures"
    assert Counter(server.requested_paths) == {"1.jpg": 1, "2.jpg": 4, "3.jpg": 4}
    assert len(read_attached_anchor_ids(dataset)) == 3


def test_retry_after_delays_next_attempt(dataset, server):
    responses = [(429, b"", {"Retry-After": "1"}), make_jpeg(1)]
    crawl_posters(dataset, server.add_pages({"1.jpg": lambda _: responses.pop(0)}))
    download_images(dataset)
    throttled_request, retried_request = server.requests
    assert retried_request["time"] - throttled_request["time"] >= 1


@pytest.mark.parametrize(
    "response",
    [lambda _: None, (500, b"", {}), (429, b"", {"Retry-After": "3600"})],
    ids=["no response", "server error", "long Retry-After"],
)
def test_failing_host_is_skipped_and_other_hosts_continue(dataset, server, response):
    with ImageServer() as failing_server:
        failing_urls = failing_server.add_pages({f"{index}.jpg": response for index in range(200)})
        crawl_posters(dataset, server.add_pages({"a": make_jpeg("a")}) + failing_urls)
        assert download_images(dataset).counts == {"pictures": 1, "pictured anchors": 1, "to try again": 200}
        assert len(failing_server.requests) < 30


def test_concurrency_reaches_but_does_not_exceed_host_limit(dataset, server):
    barrier = threading.Barrier(4, timeout=20)
    active_paths, concurrency_samples = set(), []

    def serve_image(request):
        active_paths.add(request.name)
        barrier.wait()
        concurrency_samples.append(len(active_paths))
        active_paths.remove(request.name)
        return make_jpeg(request.name)

    crawl_posters(dataset, server.add_pages({f"{index}.jpg": serve_image for index in range(24)}))
    download_images(dataset)
    assert (max(concurrency_samples), len(concurrency_samples)) == (4, 24)


def test_killed_run_resumes(dataset, server):
    process_killed, blocked_requests = threading.Event(), threading.Semaphore(0)

    def serve_image(request):
        if request.name >= "30" and not process_killed.is_set():
            blocked_requests.release()
            process_killed.wait(60)
        return make_jpeg(request.name)

    crawl_posters(dataset, server.add_pages({f"{index:02}": serve_image for index in range(50)}))
    command = [sys.executable, "-m", "kvqa_build", "images", dataset.path, "--from", "urls", "--allow-private"]
    with subprocess.Popen(command) as process:
        assert all(blocked_requests.acquire(timeout=60) for _ in range(4))
        process.send_signal(signal.SIGKILL)
    process_killed.set()
    assert len(server.requests) == 34
    with (dataset.path / "cache/images/journal-1.jsonl").open("ab") as journal:
        journal.write(b'["truncated li')
    assert download_images(dataset).counts["pictures"] == 50
    assert sorted(server.requested_paths[34:]) == [str(index) for index in range(30, 50)]


def test_response_size_is_limited(dataset, server):
    pages = {
        "valid": make_jpeg(1),
        "large-when-decompressed": (200, gzip.compress(bytes(MAX_IMAGE_BYTES + 1), 1), {"Content-Encoding": "gzip"}),
        "large-content-length": (200, b"", {"Content-Length": 10**12}),
    }
    crawl_posters(dataset, server.add_pages(pages))
    download_images(dataset)
    assert read_reject_reasons(dataset, "images") == {"file has more than 50,000,000 bytes": 2}


def test_response_duration_is_limited(dataset, server, monkeypatch):
    def make_endless_response(prefix):
        def send_bytes_slowly(request):
            request.wfile.write(prefix)
            while True:
                request.wfile.write(b"x")
                time.sleep(0.02)

        return send_bytes_slowly

    # The valid image is cached first, so that the short timeout cannot affect it.
    valid_urls = server.add_pages({"valid": make_jpeg(1)})
    crawl_posters(dataset, valid_urls)
    download_images(dataset)
    monkeypatch.setattr(connection, "TOTAL_TIMEOUT_SECONDS", 0.2)
    slow_pages = {
        "slow-header": make_endless_response(b"HTTP/1.1 200 OK\r\nX: "),
        "slow-body": make_endless_response(b"HTTP/1.1 200 OK\r\n\r\n"),
    }
    crawl_posters(dataset, valid_urls + server.add_pages(slow_pages))
    assert [row["detail"].split(": ")[1] for row in read_rows(dataset, "rejects/images")] == ["timed out"] * 2


def test_private_addresses_require_allow_private(dataset, server, dns_records):
    dns_records["private.test"] = ["127.0.0.1"] * 2
    server.add_pages({"2": make_jpeg(2)})
    crawl_posters(dataset, [*server.add_pages({"1": make_jpeg(1)}), f"http://private.test:{server.server_port}/2"])
    with pytest.raises(KvqaError, match="2  the URL resolves to a private address"):
        dataset.images("urls")
    assert server.requested_paths == []
    assert download_images(dataset).counts["pictures"] == 2


def test_address_check_covers_redirects_and_dns_rebinding(dataset, server, dns_records, monkeypatch):
    """127.0.0.1 represents a public address, and 127.0.0.2 a private one."""
    monkeypatch.setattr(connection, "is_public_address", lambda address: address == "127.0.0.1")
    dns_records |= {"rebinding.test": ["127.0.0.1", "127.0.0.2"], "private.test": ["127.0.0.2"]}
    server.add_pages({"1": make_jpeg(1)})
    (redirect_url,) = server.add_pages({"2": (302, b"", {"Location": f"http://private.test:{server.server_port}/a"})})
    crawl_posters(dataset, [f"http://rebinding.test:{server.server_port}/1", redirect_url, "http://unknown.test/3"])
    dataset.images("urls")
    assert read_attached_anchor_ids(dataset) == [make_film_id(1)]
    assert read_image_rejects(dataset) == {"2": PRIVATE_ADDRESS_REASON, "3": "download failed for now"}
    assert dns_records["rebinding.test"] == ["127.0.0.2"]


def test_address_check_applies_when_proxy_is_used(dataset, server, dns_records, monkeypatch):
    monkeypatch.setattr(connection, "getproxies", lambda: {"http": server.url})
    monkeypatch.setattr(connection, "is_public_address", lambda address: address == "127.0.0.2")
    dns_records |= {"public.test": ["127.0.0.2"], "private.test": ["127.0.0.1"]}
    server.add_pages({"1": make_jpeg(1), "2": make_jpeg(2)})
    crawl_posters(dataset, ["http://public.test/1", "http://private.test/2"])
    dataset.images("urls")
    assert [request["Host"] for request in server.requests] == ["public.test"]
    assert read_image_rejects(dataset) == {"2": PRIVATE_ADDRESS_REASON}


def test_contact_is_not_sent_to_hosts_in_url_table(dataset, server, tmp_path):
    crawl_posters(dataset, ["", ""])
    urls = server.add_pages({"1": make_jpeg(1), "2": make_jpeg(2)})
    rows = [{"imdbId": film_number, "Poster": url} for film_number, url in enumerate(urls, 1)]
    with pytest.raises(KvqaError, match="no image references of the kind 'url'"):
        dataset.images("urls")
    dataset.images(write_csv(tmp_path / "list.csv", rows), allow_private=True, contact="me@example.org")
    assert read_attached_anchor_ids(dataset) == [make_film_id(1), make_film_id(2)]
    assert not [request for request in server.requests if "example.org" in request["User-Agent"]]


def test_wikimedia_download_requires_contact(dataset, dns_records, monkeypatch):
    monkeypatch.delenv("KVQA_BUILD_CONTACT", raising=False)
    crawl_posters(dataset, ["https://upload.wikimedia.org/a.jpg"])
    with pytest.raises(KvqaError, match="Wikimedia requires contact details"):
        dataset.images("urls")
