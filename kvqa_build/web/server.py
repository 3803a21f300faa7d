"""Run the HTTP server until the user presses Ctrl-C."""

import ipaddress
import secrets
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from kvqa_build.errors import KvqaError
from kvqa_build.progress import Progress
from kvqa_build.web.app import create_app
from kvqa_build.web.app_state import AppState
from kvqa_build.web.security import SecurityPolicy

_TOKEN_BYTES = 16


@dataclass(frozen=True)
class ServeResult:
    url: str
    has_waiting: bool  # whether there are saved paraphrases or verdicts that no build has applied


class _SilentRequestHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Log nothing, because URLs contain the access token and reviewers' names."""


def serve_dataset(path: Path, host: str, port: int, threads: int) -> ServeResult:
    progress = Progress(is_visible=True)  # always visible, because the user needs the URL
    with open_listening_socket(host, port) as listening_socket, closing(AppState(path, threads, progress)) as state:
        server, url = create_server(state, listening_socket)
        with server, suppress(KeyboardInterrupt):
            progress.log_message(f"Serving {path} at {url}\nPress Ctrl-C to stop.")
            server.serve_forever()
        return ServeResult(url, has_waiting=state.get_status().has_pending_annotations)


def open_listening_socket(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # A host name that cannot be encoded raises TypeError.
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise KvqaError(f"cannot listen on {host}, port {port}: {cause}; choose another --host or --port") from None


def create_server(state: AppState, listening_socket: socket.socket) -> tuple[BaseWSGIServer, str]:
    """Return the server and its URL."""
    host, port = listening_socket.getsockname()[:2]
    security_policy = create_security_policy(host)
    app = create_app(state, security_policy)
    server = make_server(
        host, port, app, threaded=True, request_handler=_SilentRequestHandler, fd=listening_socket.fileno()
    )
    return server, format_server_url(security_policy, port)


def create_security_policy(ip_address: str) -> SecurityPolicy:
    """Require a new random token, unless `ip_address` is a loopback address."""
    is_loopback = ipaddress.ip_address(ip_address).is_loopback
    return SecurityPolicy(ip_address, token=None if is_loopback else secrets.token_urlsafe(_TOKEN_BYTES))


def format_server_url(security_policy: SecurityPolicy, port: int) -> str:
    """Return a URL that `security_policy` authorizes."""
    host = security_policy.host
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        host = socket.gethostname()
    elif address.version == 6:
        host = f"[{host}]"
    query = f"?token={security_policy.token}" if security_policy.token else ""
    return f"http://{host}:{port}/{query}"
