"""urllib3 connections for untrusted URLs: they reach only public addresses, and each response has a deadline."""

import http.client
import io
import ipaddress
import socket
from time import monotonic
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

TOTAL_TIMEOUT_SECONDS = 120  # for the headers and the body of one response
_MAX_POOL_COUNT = 64
_CONNECTIONS_PER_POOL = 4
_NAT64_NETWORK = ipaddress.ip_network("64:ff9b::/96")  # The last four bytes of an address are an IPv4 address.


class PrivateAddressError(Exception):
    """A host resolves to a non-public address. It is not an `OSError`, which urllib3 reports as a failed connection."""


def is_public_address(address_text: str) -> bool:
    """Whether an IP address is globally routable. If an IPv6 address embeds an IPv4 address, that one is checked."""
    address = ipaddress.ip_address(address_text)
    if isinstance(address, ipaddress.IPv6Address):
        nat64_address = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64_NETWORK else None
        address = address.ipv4_mapped or address.sixtofour or nat64_address or address
    is_special_purpose = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return address.is_global and not is_special_purpose


def resolve_public_addresses(host: str) -> list[str]:
    """Return the IP addresses of `host`. Raise `PrivateAddressError` unless all of them are public."""
    address_infos = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [str(socket_address[0]) for *_, socket_address in address_infos]
    if not all(map(is_public_address, addresses)):
        raise PrivateAddressError(host)
    return addresses


class _DeadlineStream(io.RawIOBase):
    """Enforces `TOTAL_TIMEOUT_SECONDS`. A socket timeout restarts with each byte, so a slow sender never reaches it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._deadline = monotonic() + TOTAL_TIMEOUT_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if monotonic() > self._deadline:
            raise TimeoutError
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fp = io.BufferedReader(_DeadlineStream(self.fp.detach()))


class _DeadlineConnection(HTTPConnection):
    response_class = _DeadlineResponse


class _PublicOnlyConnection(_DeadlineConnection):
    def _new_conn(self) -> socket.socket:
        """Connect to an address that was checked, because a second DNS lookup could return a different one."""
        *earlier_addresses, last_address = resolve_public_addresses(self.host)
        for address in earlier_addresses:
            try:
                return self._connect_to_address(address)
            except OSError:
                continue
        return self._connect_to_address(last_address)

    def _connect_to_address(self, address: str) -> socket.socket:
        return urllib3.util.connection.create_connection(
            (address, self.port), timeout=self.timeout, socket_options=self.socket_options
        )


class ConnectionPools:
    """The pool managers for untrusted URLs, for trusted URLs, and for the proxies that the environment names."""

    def __init__(self) -> None:
        self._public_only_manager = _create_direct_manager(_PublicOnlyConnection)
        self._unrestricted_manager = _create_direct_manager(_DeadlineConnection)
        self._proxy_managers = {
            scheme: _create_proxy_manager(proxy_url)
            for scheme, proxy_url in getproxies().items()
            if scheme in ("http", "https")
        }

    def select_manager(self, url: str, *, allow_private: bool) -> urllib3.PoolManager:
        parts = urlsplit(url)
        if parts.scheme not in self._proxy_managers or proxy_bypass(parts.netloc):
            return self._unrestricted_manager if allow_private else self._public_only_manager
        if not allow_private:  # The proxy makes the connection, so the host can only be checked beforehand.
            resolve_public_addresses(urllib3.util.parse_url(url).host.strip("[]"))  # type: ignore[union-attr]
        return self._proxy_managers[parts.scheme]

    def close(self) -> None:
        for manager in (self._public_only_manager, self._unrestricted_manager, *self._proxy_managers.values()):
            manager.clear()


def _create_direct_manager(connection_class: type[HTTPConnection]) -> urllib3.PoolManager:
    manager = urllib3.PoolManager(_MAX_POOL_COUNT, maxsize=_CONNECTIONS_PER_POOL)
    _set_connection_class(manager, connection_class)
    return manager


def _create_proxy_manager(proxy_url: str) -> urllib3.PoolManager:
    if "://" not in proxy_url:
        proxy_url = f"http://{proxy_url}"
    credentials = urllib3.util.parse_url(proxy_url).auth
    headers = urllib3.make_headers(proxy_basic_auth=unquote(credentials)) if credentials else None
    manager = urllib3.ProxyManager(proxy_url, _MAX_POOL_COUNT, proxy_headers=headers, maxsize=_CONNECTIONS_PER_POOL)
    _set_connection_class(manager, _DeadlineConnection)
    return manager


def _set_connection_class(manager: urllib3.PoolManager, connection_class: type[HTTPConnection]) -> None:
    """Make `manager` use `connection_class` for http URLs, and a subclass of it that adds TLS for https URLs."""
    tls_connection_class = type("HTTPSConnection", (connection_class, HTTPSConnection), {})
    manager.pool_classes_by_scheme = {
        "http": type("HTTPPool", (urllib3.HTTPConnectionPool,), {"ConnectionCls": connection_class}),
        "https": type("HTTPSPool", (urllib3.HTTPSConnectionPool,), {"ConnectionCls": tls_connection_class}),
    }
