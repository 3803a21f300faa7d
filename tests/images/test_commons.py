"""Downloading images and their licence metadata from Wikimedia Commons."""

import pytest

from kvqa_build import KvqaError
from kvqa_build.images.commons import strip_html
from tests.support.commons import API_PATH, CommonsServer, make_media_statement
from tests.support.images import read_image_rejects
from tests.support.results import read_rows
from tests.support.wikidata import BUSINESS, crawl_items, make_item


@pytest.fixture
def server():
    with CommonsServer() as commons_server:
        yield commons_server


def crawl_businesses(dataset, file_names):
    """Crawl one business for each Commons file name."""
    items = [
        make_item(f"Q{number}", file_name, P31=BUSINESS, P18=make_media_statement(file_name))
        for number, file_name in enumerate(file_names, 1)
    ]
    crawl_items(dataset, "business", items)


def test_images_have_licence_credit_and_page_url(dataset, server):
    file_names = ["Old_name.jpg", *(f"Shop {number}.jpg" for number in range(1, 60)), "Deleted.jpg"]
    crawl_businesses(dataset, file_names)
    dataset.images(f"commons={server.api_url}", contact="me@example.org")
    metadata = {row["anchor_id"]: (row["licence"], row["credit"], row["url"]) for row in read_rows(dataset, "images")}
    assert len(metadata) == 60
    assert metadata["wikidata:Q1"] == ("CC BY-SA 4.0", "Inès Marlow", f"{server.url}/wiki/0")
    assert metadata["wikidata:Q2"] == (None, None, f"{server.url}/wiki/1")
    assert read_image_rejects(dataset) == {"File:Deleted.jpg": "file is not on the wiki"}
    assert all("(me@example.org)" in request["User-Agent"] for request in server.requests)
    assert "example.org" not in (dataset.path / "manifest.json").read_text()

    crawl_businesses(dataset, file_names[:-1])  # The rebuild must not repeat any request.
    api_request_count, download_count = 3, 60
    assert len(server.requests) == api_request_count + download_count


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (b'{"error": {"code": "ratelimited", "info": "Slow down"}}', "rejected the request .'Slow down"),
        (b"<html>Wikimedia Error</html>", "is not that of a MediaWiki API"),
        ((403, b"Please set a user-agent", {}), "HTTP status 403"),
    ],
)
def test_api_error_stops_command_without_rejecting_images(dataset, server, response, message):
    crawl_businesses(dataset, ["Shop 1.jpg"])
    original_pages = dict(server.pages)
    server.add_pages({API_PATH: response})
    with pytest.raises(KvqaError, match=message):
        dataset.images(f"commons={server.api_url}")
    server.add_pages(original_pages)
    assert dataset.images(f"commons={server.api_url}").stages[0].counts["pictures"] == 1


@pytest.mark.parametrize(
    ("html", "expected"),
    [("<ul><li>A</li><li>B &amp; C</li></ul>", "A B & C"), ("<style>p {}</style>D<b>e</b>", "De"), ("<br>", None)],
)
def test_strip_html_returns_plain_text(html, expected):
    assert strip_html(html) == expected
