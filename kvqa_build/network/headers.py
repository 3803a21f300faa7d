"""URL hosts, the user's contact, and the `User-Agent` and `Retry-After` headers."""

import os
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlsplit

from kvqa_build import __version__
from kvqa_build.errors import SourceError

CONTACT_VARIABLE = "KVQA_BUILD_CONTACT"
WIKIMEDIA_HOSTS = re.compile(r"(.*\.)?(wikidata|wikimedia|wikipedia|wmcloud|toolforge)\.org\.?")
LOOPBACK_HOSTS = re.compile(r"localhost|127(\.\d+){3}|::1")

_EMAIL_OR_URL = re.compile(r"\S@\S+\.\S|https?://\S")
_RETRY_AFTER_MARGIN_SECONDS = 1  # Wikimedia rounds the delay down.


def parse_host(url: str) -> str | None:
    """Return the host name of `url`, or None if it is not a valid http(s) URL."""
    try:
        parts = urlsplit(url)
        return parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
    except ValueError:
        return None


def is_ascii_http_url(url: str) -> bool:
    """Whether `url` is a valid http(s) URL that consists of printable ASCII characters other than the space."""
    return bool(parse_host(url) and re.fullmatch(r"[!-~]+", url))


def resolve_contact(contact: str | None) -> str:
    """Return `contact`, or else the value of `CONTACT_VARIABLE`, with normalized whitespace."""
    return " ".join((contact or os.environ.get(CONTACT_VARIABLE, "")).split())


def require_contact(url: str, contact: str) -> None:
    """Raise `SourceError` if `url` is on a Wikimedia host and `contact` contains no e-mail address or URL."""
    if WIKIMEDIA_HOSTS.fullmatch(parse_host(url) or "") and not _EMAIL_OR_URL.search(contact):
        advice = f"give your e-mail address or URL with --contact, or in {CONTACT_VARIABLE}"
        raise SourceError(url, f"Wikimedia requires contact details in every request; {advice}")


def format_user_agent(contact: str, library: str) -> str:
    escaped_contact = quote(contact, safe=" @:/?&=;,+<>#~", errors="replace")
    comment = f" ({escaped_contact})" if escaped_contact else ""
    return f"kvqa-build/{__version__}{comment} {library}"


def parse_retry_after(header_value: str) -> float | None:
    """Return the seconds to wait for a `Retry-After` value, or None if it is neither a number nor a date."""
    if re.fullmatch(r"\d+(\.\d*)?", header_value.strip()):
        return float(header_value) + _RETRY_AFTER_MARGIN_SECONDS
    try:
        delay = parsedate_to_datetime(header_value) - datetime.now(UTC)
    except (ValueError, TypeError):
        return None
    return max(delay.total_seconds(), 0) + _RETRY_AFTER_MARGIN_SECONDS
