"""The HTTP client of an OpenAI-compatible endpoint. Only this module has access to the API key."""

import os
import re
import socket
import ssl
from functools import partial
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec
import requests
import urllib3
from requests.adapters import HTTPAdapter

from kvqa_build.errors import KvqaError, SourceError
from kvqa_build.network.body import BodyTimeoutError, BodyTooLargeError, read_body
from kvqa_build.network.headers import LOOPBACK_HOSTS, format_user_agent, parse_host, parse_retry_after
from kvqa_build.network.retry import RetryableError, find_root_cause

API_KEY_VARIABLE = "OPENAI_API_KEY"
MAX_RESPONSE_BYTES = 1 << 24  # after decompression

_COMPLETIONS_PATH = "/chat/completions"
# If a URL or a header contains another character, the HTTP libraries quote all of it in their error message.
_VISIBLE_ASCII = re.compile(r"[!-~]*")
_MIN_SECRET_LENGTH = 8  # Local servers are given dummy keys such as "x", which may also occur in an answer.


class ChatResponse(NamedTuple):
    status: int
    body: bytes
    retry_after_seconds: float  # 0 without a Retry-After header


class _NoRedirectSession(requests.Session):
    """Ignores redirects. With `allow_redirects=False`, requests would still read their bodies without a size limit."""

    def get_redirect_target(self, resp: requests.Response) -> None:
        return None


class _SystemCertificatesAdapter(HTTPAdapter):
    """Verifies TLS against the system's CA certificates, like the other clients, instead of certifi's bundle."""

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        super().cert_verify(conn, url, verify, cert)  # type: ignore[no-untyped-call]
        conn.ca_certs = None  # urllib3 then loads the default certificates.


class ChatClient:
    def __init__(self, endpoint_url: str, *, timeout_seconds: float, max_connections: int) -> None:
        url_parts = _parse_completions_url(endpoint_url)
        api_key = _read_api_key()
        self.url = url_parts.geturl()  # It must not be printed, because its query string may contain a secret.
        self._printable_url = url_parts._replace(query="").geturl()
        self._secrets = [api_key, url_parts.query, *(value for _, value in parse_qsl(url_parts.query))]
        self._timeout_seconds = timeout_seconds
        self._proxies = _get_proxies(url_parts)
        user_agent = format_user_agent(contact="", library=f"requests/{requests.__version__}")
        self._headers = {"Content-Type": "application/json", "User-Agent": user_agent}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._session = _NoRedirectSession()
        self._session.mount(f"{url_parts.scheme}://", _SystemCertificatesAdapter(pool_maxsize=max_connections))

    def post_json(self, payload: object) -> ChatResponse:
        """Send one request. Raise `RetryableError` for a timeout or a lost connection."""
        request_body = msgspec.json.encode(payload)
        try:
            return self._send_request(request_body)
        except BodyTooLargeError:
            raise self.build_error(f"the response is larger than {MAX_RESPONSE_BYTES:,} bytes") from None
        except BodyTimeoutError:
            raise RetryableError("timed out") from None
        except ValueError:
            raise self.build_error("the URL of the endpoint or of the proxy is invalid") from None
        except (OSError, urllib3.exceptions.HTTPError) as error:  # The errors of requests are `OSError`s.
            raise self._classify_connection_error(error) from None

    def redact_secrets(self, text: str) -> str:
        """Remove the API key and the URL's query string from `text`, because an endpoint may quote the request."""
        for secret in self._secrets:
            if len(secret) >= _MIN_SECRET_LENGTH:
                text = text.replace(secret, "[hidden]")
        return text

    def build_error(self, cause: str, *, is_resumable: bool = False) -> SourceError:
        return SourceError(self._printable_url, cause, is_resumable=is_resumable)

    def _send_request(self, request_body: bytes) -> ChatResponse:
        deadline = monotonic() + self._timeout_seconds
        # `Session.post` would add cookies, and replace the API key with credentials from ~/.netrc.
        request = requests.Request("POST", self.url, headers=self._headers, data=request_body).prepare()
        with self._session.send(request, stream=True, timeout=self._timeout_seconds, proxies=self._proxies) as response:
            body = read_body(
                partial(response.raw.read1, decode_content=True),
                max_bytes=MAX_RESPONSE_BYTES,
                timeout_seconds=deadline - monotonic(),
            )
        retry_after_seconds = parse_retry_after(response.headers.get("Retry-After", "")) or 0
        return ChatResponse(response.status_code, body, retry_after_seconds)

    def _classify_connection_error(self, error: Exception) -> Exception:
        """Return the exception to raise. It omits the message of `error`, which contains the URL's query string."""
        cause = find_root_cause(error)
        if isinstance(cause, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
            return self.build_error(f"the endpoint cannot be reached ({cause.strerror})", is_resumable=True)
        if isinstance(cause, TimeoutError):
            return RetryableError("timed out")
        description = getattr(cause, "strerror", None) or "the response is truncated"
        return RetryableError(f"connection error: {description}")


def _parse_completions_url(endpoint_url: str) -> SplitResult:
    """Validate `endpoint_url`, and append `_COMPLETIONS_PATH` to it. Errors omit the URL, which may be a secret."""
    if not (_VISIBLE_ASCII.fullmatch(endpoint_url) and parse_host(endpoint_url)):
        raise KvqaError("--endpoint must be an http(s) URL, such as http://localhost:8000/v1")
    if "@" in endpoint_url:
        raise KvqaError(f"--endpoint must not contain a user name or password; set the API key in {API_KEY_VARIABLE}")
    parts = urlsplit(endpoint_url)
    base_path = parts.path.rstrip("/").removesuffix(_COMPLETIONS_PATH)
    return parts._replace(path=base_path + _COMPLETIONS_PATH, fragment="")


def _read_api_key() -> str:
    api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
    if not _VISIBLE_ASCII.fullmatch(api_key):
        raise KvqaError(f"{API_KEY_VARIABLE} must contain only visible ASCII characters")
    return api_key


def _get_proxies(url_parts: SplitResult) -> dict[str, str]:
    """Return the environment's proxy for the URL's scheme, unless the host is a loopback host or is in NO_PROXY."""
    if LOOPBACK_HOSTS.fullmatch(url_parts.hostname or "") or proxy_bypass(url_parts.netloc):
        return {}
    return {scheme: proxy_url for scheme, proxy_url in getproxies().items() if scheme == url_parts.scheme}
