"""A port on loopback that leads to a pod's port, through the API server."""

from __future__ import annotations

import contextlib
import http.client
import selectors
import socket
import ssl
import threading
from collections.abc import Callable
from types import TracebackType
from urllib.parse import urlsplit

import websocket

from .._errors import Failure
from .._readiness.pods import is_ready
from .access import Credential, tls_context
from .cluster import Cluster
from .objects import Ref

_DATA = 0
_CHUNK = 1 << 15


def ready_pod(cluster: Cluster, namespace: str, labels: str) -> Ref:
    """The newest, which a rollout will not take away."""
    pods = [pod for pod in cluster.find("v1", "Pod", namespace, labels=labels) if is_ready(pod)]
    if not pods:
        raise Failure(f"No pod with the labels {labels} is ready in the namespace {namespace}.")
    return Ref.of(max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"]))


class PortForward:
    """Each connection gets its own stream, with the pod and the credential of that moment."""

    def __init__(self, cluster: Cluster, find_pod: Callable[[], Ref], port: int) -> None:
        self._cluster, self._find_pod, self._remote_port = cluster, find_pod, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        # A client sees only a closed socket. This is the real cause.
        self.failure = ""

    def __enter__(self) -> PortForward:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, local: socket.socket) -> None:
        with local:
            local.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                stream = self._open(self._find_pod())
            except (Failure, OSError, http.client.HTTPException, websocket.WebSocketException) as error:
                self.failure = self._cluster.client.redactor.scrub(f"the port-forward failed: {error}")
                return
            self.failure = ""
            with contextlib.suppress(OSError, websocket.WebSocketException):
                self._relay(local, stream)
            stream.shutdown()

    def _open(self, pod: Ref) -> websocket.WebSocket:
        client = self._cluster.client
        server = f"ws{client.access.server.removeprefix('http')}"
        url = f"{server}{self._cluster.path(pod)}/portforward?ports={self._remote_port}"
        refused = None
        while True:
            credential = client.credential(refused)
            stream = websocket.WebSocket(skip_utf8_validation=True)
            try:
                stream.connect(
                    url,
                    socket=self._dial(credential),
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

    def _dial(self, credential: Credential) -> socket.socket:
        client = self._cluster.client
        access = client.access
        server, first_hop = urlsplit(access.server), urlsplit(access.proxy or access.server)
        if access.proxy.startswith("https:"):
            raise Failure("a port-forward cannot go through a proxy that is itself reached over TLS")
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

    def _relay(self, local: socket.socket, stream: websocket.WebSocket) -> None:
        """One thread does both directions, since a TLS socket must not be used from two."""
        remote, announced = stream.sock, set()
        if remote is None:
            return
        with selectors.DefaultSelector() as selector:
            selector.register(local, selectors.EVENT_READ)
            selector.register(remote, selectors.EVENT_READ)
            while True:
                buffered = isinstance(remote, ssl.SSLSocket) and remote.pending()
                if buffered or any(key.fileobj is remote for key, _ in selector.select()):
                    opcode, frame = stream.recv_data(control_frame=True)
                    if opcode == websocket.ABNF.OPCODE_CLOSE:
                        return
                    if opcode != websocket.ABNF.OPCODE_BINARY or not frame:
                        continue
                    # The first frame of each channel only repeats the port.
                    channel, payload = frame[0], frame[1 if frame[0] in announced else 3 :]
                    announced.add(channel)
                    if channel == _DATA:
                        local.sendall(payload)
                    elif payload:
                        self.failure = f"the port-forward failed: {payload.decode(errors='replace')}"
                        return
                elif data := local.recv(_CHUNK):
                    stream.send_binary(bytes([_DATA]) + data)
                else:
                    return
