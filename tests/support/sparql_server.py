"""A real SPARQL server on loopback, and a proxy that records its requests and can replace its responses."""

import gzip
import json
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs

from tests.support.http_server import HOST, LoopbackServer

TIMEOUT_STACK_TRACE = (
    "SPARQL-QUERY: queryStr=SELECT\njava.util.concurrent.TimeoutException\n\tat java.util.concurrent.FutureTask.get"
)
ERROR_PAGE = "<!DOCTYPE html><html><title>Wikimedia Error</title><p>Our servers are under maintenance.</p></html>"


@dataclass
class ScriptedResponse:
    status: int
    body: str
    headers: dict = field(default_factory=dict)
    omits_last_chunk: bool = False  # the connection closes before the chunked encoding is terminated
    omits_gzip_trailer: bool = False  # the HTTP message is complete, but the gzip stream in it is truncated


@dataclass
class RecordedRequest:
    query: str
    headers: dict
    time: float
    is_forwarded: bool = False  # the client received the upstream server's response


def _get_first_half(body):
    return body[: len(body) // 2]


def _make_json_response(status, /, **fields):
    return ScriptedResponse(status, json.dumps(fields))


# Each function receives the correct body. After one of these responses, the client must send a smaller query.
TIMEOUT_RESPONSES = {
    "blazegraph before output": lambda body: ScriptedResponse(500, TIMEOUT_STACK_TRACE),
    "blazegraph mid-stream": lambda body: ScriptedResponse(200, _get_first_half(body) + TIMEOUT_STACK_TRACE),
    "gateway": lambda body: _make_json_response(504, errorType="gateway_timeout", message="Too slow"),
    "backend": lambda body: _make_json_response(504, errorType="backend_timeout", message="Too slow"),
    "qlever": lambda body: _make_json_response(429, exception="Operation timed out.", status="ERROR"),
    "qlever mid-stream": lambda body: ScriptedResponse(
        200, f"{_get_first_half(body)}\n!!!!>># An error has occurred while exporting"
    ),
    "connection lost": lambda body: ScriptedResponse(200, _get_first_half(body), omits_last_chunk=True),
}
# After one of these responses, the client must wait and send the same query again.
BUSY_RESPONSES = {
    "throttled": lambda body: ScriptedResponse(
        429, "Too Many Requests - Please retry in 0 seconds.", {"Retry-After": "0"}
    ),
    "overloaded": lambda body: ScriptedResponse(503, "Service is overloaded, please try again later."),
    "outage": lambda body: ScriptedResponse(429, ERROR_PAGE, {"Content-Type": "text/html"}),
    "bad gateway": lambda body: ScriptedResponse(502, ERROR_PAGE, {"Content-Type": "text/html"}),
}


class OxigraphServer:
    def __init__(self, port):
        self.port = port
        self.url = f"http://{HOST}:{port}/query"

    def send_request(self, method, path, body, content_type):
        with closing(HTTPConnection(HOST, self.port)) as connection:
            connection.request(method, path, body, {"Content-Type": content_type, "Accept": "application/json"})
            with connection.getresponse() as response:
                return ScriptedResponse(response.status, response.read().decode())

    def replace_graph(self, path):
        assert self.send_request("PUT", "/store?default", path.read_bytes(), "application/n-triples").status < 300


@contextmanager
def start_oxigraph(store_directory=None, triples_path=None):
    """Run an empty in-memory server, or a read-only one that loads `triples_path` into `store_directory`."""
    executable = Path(sys.executable).with_name("oxigraph")
    if triples_path:
        subprocess.run([executable, "load", "-l", store_directory, "-f", triples_path], check=True, capture_output=True)
    with socket.create_server((HOST, 0)) as listener:
        free_port = listener.getsockname()[1]
    subcommand = ["serve-read-only", "-l", store_directory] if store_directory else ["serve"]
    command = [executable, *subcommand, "-b", f"{HOST}:{free_port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening" in process.stderr.readline()
            yield OxigraphServer(free_port)
        finally:
            process.kill()


class SparqlProxy(LoopbackServer):
    """Forwards queries to `upstream`.

    If `corrupt_response(request_number, body)` returns a response, it replaces the upstream one. Requests are numbered
    from 1.
    """

    def __init__(self, upstream):
        super().__init__(_ProxyHandler, "/sparql")
        self.upstream = upstream
        self.requests = []
        self.corrupt_response = lambda request_number, body: None


class _ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        request = RecordedRequest(parse_qs(form.decode())["query"][0], dict(self.headers), time.monotonic())
        self.server.requests.append(request)
        upstream_response = self.server.upstream.send_request("POST", "/query", form, self.headers["Content-Type"])
        corrupted_response = self.server.corrupt_response(len(self.server.requests), upstream_response.body)
        request.is_forwarded = not corrupted_response
        with suppress(ConnectionError):
            self._write_response(corrupted_response or upstream_response)

    def _write_response(self, response):
        """Send `response` compressed and chunked, like Wikimedia's servers."""
        self.send_response(response.status)
        for name, value in {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        body = gzip.compress(response.body.encode(), compresslevel=1)
        if response.omits_gzip_trailer:
            body = body[:-8]
        last_chunk = b"" if response.omits_last_chunk else b"0\r\n\r\n"
        self.wfile.write(b"%x\r\n%b\r\n" % (len(body), body) + last_chunk)

    def log_message(self, *_):
        pass
