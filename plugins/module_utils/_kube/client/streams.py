"""WebSockets to a pod, through the API server. Port-forward and exec both use them."""

from __future__ import annotations

import http.client
import socket
from urllib.parse import urlsplit

import websocket

from ..._core.errors import Failure
from ..objects import Ref
from .access import Credential, tls_context
from .cluster import Cluster

STREAM_ERRORS = (Failure, OSError, http.client.HTTPException, websocket.WebSocketException)


def open_stream(cluster: Cluster, pod: Ref, subresource: str) -> websocket.WebSocket:
    client = cluster.client
    server = f"ws{client.access.server.removeprefix('http')}"
    url = f"{server}{cluster.path(pod)}/{subresource}"
    refused = None
    while True:
        credential = client.credential(refused)
        stream = websocket.WebSocket(skip_utf8_validation=True)
        try:
            stream.connect(
                url,
                socket=_dial(cluster, credential),
                header=[f"{name}: {value}" for name, value in client.headers(credential)],
                subprotocols=["v4.channel.k8s.io"],
                redirect_limit=0,
            )
        except websocket.WebSocketBadStatusException as error:
            if error.status_code != 401 or refused:
                said = (error.resp_body or b"").decode(errors="replace")[:500]
                raise Failure(f"the API server answered {error.status_code} for {pod}: {said}") from None
            refused = credential
        else:
            return stream


def _dial(cluster: Cluster, credential: Credential) -> socket.socket:
    client = cluster.client
    access = client.access
    server, first_hop = urlsplit(access.server), urlsplit(access.proxy or access.server)
    if access.proxy.startswith("https:"):
        raise Failure("a stream to a pod cannot go through a proxy that is itself reached over TLS")
    ports = {"http": 80, "https": 443}
    connection = http.client.HTTPConnection(
        first_hop.hostname or "", first_hop.port or ports[first_hop.scheme], timeout=client.request_seconds
    )
    if access.proxy:
        connection.set_tunnel(server.hostname or "", server.port or ports[server.scheme], access.proxy_headers)
    connection.connect()
    plain: socket.socket = connection.sock
    if server.scheme == "http":
        return plain
    return tls_context(access, credential).wrap_socket(plain, server_hostname=access.server_name or server.hostname)
