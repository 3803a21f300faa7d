"""Access control. Any website that the user visits can make the browser send requests to this server."""

import secrets
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from flask import Response, abort, request

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class SecurityPolicy:
    host: str
    token: str | None = None  # set if other machines can connect

    def authorize_request(self) -> None:
        if self.token:
            tokens = (request.args.get("token"), request.cookies.get(_get_cookie_name()))
            if not any(map(self._is_valid_token, tokens)):
                message = "the access token is missing or invalid; open the URL that `kvqa-build serve` printed"
                abort(HTTPStatus.FORBIDDEN, message)
        elif urlsplit(f"//{request.host}").hostname not in (*_LOOPBACK_HOSTS, self.host):
            # This prevents DNS rebinding. The port is not checked, because a tunnel may use a different one.
            abort(HTTPStatus.FORBIDDEN, "the Host header must be localhost or a loopback address")
        if request.method not in ("GET", "HEAD"):
            _check_write_request()

    def add_security_headers(self, response: Response) -> Response:
        """A valid token in the URL is also stored in a cookie, which authorizes later requests."""
        response.headers.update(_SECURITY_HEADERS)
        if self._is_valid_token(request.args.get("token")):
            response.set_cookie(_get_cookie_name(), request.args["token"], httponly=True, samesite="Lax")
        return response

    def _is_valid_token(self, token: str | None) -> bool:
        return bool(self.token and token and secrets.compare_digest(token.encode(), self.token.encode()))


def _get_cookie_name() -> str:
    """The name includes the port, because browsers share cookies between all ports of a host."""
    return f"kvqa-build-{request.environ['SERVER_PORT']}"


def _check_write_request() -> None:
    """Prevent cross-site request forgery."""
    allowed_origins = (None, f"http://{request.host}", f"https://{request.host}")
    if request.origin not in allowed_origins or request.headers.get("Sec-Fetch-Site") not in (None, "same-origin"):
        abort(HTTPStatus.FORBIDDEN, "cross-origin requests may not modify the dataset")
    # An HTML form cannot send this content type, and a script on another site needs a CORS preflight for it.
    if request.mimetype != "application/json":
        abort(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Content-Type must be application/json, got {request.mimetype!r}")
