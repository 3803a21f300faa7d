"""Synthetic images, and an HTTP server on the loopback interface that serves them."""

import io
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from random import Random
from urllib.parse import parse_qsl, urlsplit

from PIL import Image

from tests.support.catalogue import crawl_records, make_film_records
from tests.support.http_server import LoopbackServer
from tests.support.results import read_rows


def make_test_image(seed, size=(120, 180)):
    """Return 12 by 12 random pixels, enlarged to `size`. Different seeds give images that are not near-duplicates."""
    return Image.frombytes("RGB", (12, 12), Random(seed).randbytes(12 * 12 * 3)).resize(size)


def encode_image(image, image_format="JPEG", **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


def make_jpeg(seed):
    return encode_image(make_test_image(seed))


def write_files(directory, contents_by_path):
    """Write bytes to paths that are relative to `directory`, and return `directory`."""
    for relative_path, content in contents_by_path.items():
        path = directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return directory


def make_film_id(number):
    return f"imdb:tt{number:07}"


def crawl_posters(dataset, urls):
    """Crawl a catalogue that has one film for each poster URL."""
    films = make_film_records(len(urls))
    crawl_records(dataset, "movie", [film | {"poster": url} for film, url in zip(films, urls, strict=True)])


def read_attached_anchor_ids(dataset):
    """Return the anchor id of each attached image, in sorted order."""
    return sorted(row["anchor_id"] for row in read_rows(dataset, "images"))


def read_image_rejects(dataset):
    """Map the file name of each rejected image to its reject reason."""
    return {row["where"].rpartition("/")[2]: row["reason"] for row in read_rows(dataset, "rejects/images")}


class ImageServer(LoopbackServer):
    """Serves `pages`, and records each request's path (as `name`), time and headers in `requests`.

    `pages` maps a path without its leading slash to a body, to (status, body, headers), or to a function that takes the
    request handler and returns either. A function that writes the response itself returns None.
    """

    def __init__(self):
        super().__init__(_ImageRequestHandler)
        self.pages = {}
        self.requests = []

    def add_pages(self, pages):
        """Serve `pages` too, and return their URLs."""
        self.pages |= pages
        return [f"{self.url}/{path}" for path in pages]

    @property
    def requested_paths(self):
        return [request["name"] for request in self.requests]


class _ImageRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        self.name = url.path[1:]
        self.query = dict(parse_qsl(url.query))
        self.server.requests.append({"name": self.name, "time": time.monotonic(), **self.headers})
        page = self.server.pages.get(self.name, (404, b"", {}))
        response = page(self) if callable(page) else page
        if response is None:
            self.close_connection = True
            return
        status, body, headers = (200, response, {}) if isinstance(response, bytes) else response
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
