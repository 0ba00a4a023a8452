"""Opens the connection that a request or a stream travels on, so that both take the same way to the API server.

urllib3's own tunnel is not used: it carries no stream, and on Python 3.11 it can send HTTP/1.0, which Envoy refuses.
"""

from __future__ import annotations

import contextlib
import http.client
import socket
import ssl
from typing import Any, cast

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from .access import Access, Address, Credential, Proxy, tls_context

with may_be_missing(globals(), "urllib3"):
    import urllib3
    from urllib3.util.ssltransport import SSLTransport

_CONNECT_SECONDS = 10


class Dialer:
    def __init__(self, access: Access, credential: Credential, seconds: float) -> None:
        self._access, self._server, self._seconds = access, access.address, seconds
        self._tls = tls_context(access, credential) if self._server.scheme == "https" else None
        self._proxy_tls = None
        if access.proxy and access.proxy.address.scheme == "https":
            # kubectl shows a proxy the same certificate, and trusts it by the cluster's CA.
            self._proxy_tls = tls_context(access, credential)
            self._proxy_tls.load_default_certs()

    def pool(self, size: int) -> urllib3.HTTPConnectionPool:
        dial, port = self.dial, self._server.usual_port

        class Connection(urllib3.connection.HTTPConnection):
            default_port = port  # type: ignore[misc]

            def connect(self) -> None:
                try:
                    self.sock = dial()
                except (OSError, http.client.HTTPException) as error:
                    # urllib3 would take a timeout or a reset for one that came after the request was sent.
                    raise NotConnected(error) from error

        class Pool(urllib3.HTTPConnectionPool):
            ConnectionCls: Any = Connection

        return Pool(self._server.host, self._server.port, timeout=self._seconds, maxsize=size)

    def dial(self, *, for_a_stream: bool = False) -> socket.socket:
        proxy = self._access.proxy
        with contextlib.ExitStack() as on_failure:
            sock = on_failure.enter_context(self._first_hop())
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if proxy and self._proxy_tls:
                sock = on_failure.enter_context(_to_proxy(self._proxy_tls, sock, proxy))
            if proxy and not proxy.is_socks and (for_a_stream or self._tls):
                _tunnel(sock, proxy, self._server)
            if self._tls:
                name = (self._access.server_name or self._server.host).rstrip(".")
                if self._proxy_tls:
                    sock = cast("socket.socket", SSLTransport(sock, self._tls, name))
                else:
                    sock = self._tls.wrap_socket(sock, server_hostname=name)
            sock.settimeout(self._seconds)
            on_failure.pop_all()
        return sock

    def _first_hop(self) -> socket.socket:
        proxy, seconds = self._access.proxy, min(_CONNECT_SECONDS, self._seconds)
        if proxy and proxy.is_socks:
            return _through_socks(proxy, self._server, seconds)
        hop = proxy.address if proxy else self._server
        try:
            return socket.create_connection((hop.host, hop.port), seconds)
        except OSError as error:
            raise OSError(f"cannot connect to {'the proxy ' if proxy else ''}{hop.authority}: {error}") from None


class NotConnected(urllib3.exceptions.HTTPError):
    """No request was sent."""


def has_unread(sock: socket.socket | SSLTransport) -> bool:
    """Whether a layer of TLS holds bytes, which `select` cannot see."""
    if isinstance(sock, SSLTransport):
        return bool(sock.sslobj.pending() or sock.incoming.pending) or has_unread(sock.socket)
    return isinstance(sock, ssl.SSLSocket) and bool(sock.pending())


def _to_proxy(tls: ssl.SSLContext, sock: socket.socket, proxy: Proxy) -> ssl.SSLSocket:
    try:
        return tls.wrap_socket(sock, server_hostname=proxy.address.host)
    except ssl.SSLCertVerificationError as error:
        raise Failure(
            f"The certificate of the proxy {proxy.address.url} is trusted by neither the cluster's CA nor the "
            f"system's. {error}"
        ) from None


def _tunnel(sock: socket.socket, proxy: Proxy, server: Address) -> None:
    asking = http.client.HTTPConnection(server.host, server.port)
    asking.sock = sock
    asking.request("CONNECT", server.authority, headers={"Host": server.authority, **proxy.headers})
    with http.client.HTTPResponse(sock, method="CONNECT") as reply:
        reply.begin()
    if reply.status // 100 == 2:
        return
    answer = f"proxy {proxy.address.url} answered {reply.status} when asked for a tunnel to {server.authority}"
    if reply.status >= 500 or reply.status in (408, 429):
        raise OSError(f"the {answer}")
    raise Failure(f"The {answer}. Check its login, or exempt the server with NO_PROXY.")


def _through_socks(proxy: Proxy, server: Address, seconds: float) -> socket.socket:
    import socks

    user, _, password = proxy.login.partition(":")
    try:
        return socks.create_connection(
            (server.host, server.port),
            seconds,
            proxy_type=socks.SOCKS5,
            proxy_addr=proxy.address.host,
            proxy_port=proxy.address.port,
            proxy_rdns=True,  # As kubectl, for socks5:// too.
            proxy_username=user,
            proxy_password=password,
        )
    except socks.ProxyError as error:
        if isinstance(error.socket_err or error, socks.SOCKS5AuthError):
            raise Failure(f"The proxy {proxy.address.url} needs a login, or refused the one given.") from None
        raise
