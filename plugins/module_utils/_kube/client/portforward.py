"""A port on loopback that leads to a pod's port, through the API server."""

from __future__ import annotations

import contextlib
import selectors
import socket
import threading
import time
from collections.abc import Callable
from types import TracebackType

from ..._core.errors import Failure
from ..._core.libraries import may_be_missing
from ..._readiness.pods import delay, is_ready
from ..objects import Ref, dig
from .cluster import Cluster
from .sockets import has_unread
from .streams import STREAM_ERRORS, open_stream

with may_be_missing():
    import websocket

_DATA = 0
_CHUNK = 1 << 15
# A load balancer cuts a stream that is silent while the pod works on a slow request.
_PING_SECONDS = 10


def ready_pod(cluster: Cluster, namespace: str, labels: str) -> Ref:
    """The newest, which a rollout will not take away."""
    found = cluster.find("v1", "Pod", namespace, labels=labels)
    if not (pods := list(filter(is_ready, found))):
        why = f": {delay(found[0])}" if found else ""
        raise Failure(f"No pod with the labels {labels} is ready in the namespace {namespace}{why}.")
    return Ref.of(max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"]))


class PortForward:
    """Each connection gets its own stream, with the pod and the credential of that moment."""

    def __init__(self, cluster: Cluster, find_pod: Callable[[], Ref], port: int) -> None:
        self._cluster, self._find_pod, self._remote_port = cluster, find_pod, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        # A client sees only a closed socket. This is the real cause.
        self.failure = ""
        self._pod: Ref | None = None

    def whereabouts(self) -> str:
        """For a message about a pod that does not answer. Kubernetes takes most of a minute to notice a dead node."""
        with contextlib.suppress(Failure):
            if self._pod and (node := dig(self._cluster.get(self._pod), "spec", "nodeName")):
                return f" (pod {self._pod.name} is on node {node})"
        return ""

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
                pod = self._pod = self._find_pod()
                stream = open_stream(self._cluster, pod, f"portforward?ports={self._remote_port}")
            except STREAM_ERRORS as error:
                self.failure = self._cluster.client.redactor.scrub(f"the port-forward failed: {error}")
                return
            self.failure = ""
            with contextlib.suppress(OSError, websocket.WebSocketException):
                self._relay(local, stream)
            stream.shutdown()

    def _relay(self, local: socket.socket, stream: websocket.WebSocket) -> None:
        """One thread does both directions, since a TLS socket must not be used from two."""
        remote, announced = stream.sock, set()
        if remote is None:
            return
        with selectors.DefaultSelector() as selector:
            selector.register(local, selectors.EVENT_READ)
            selector.register(remote, selectors.EVENT_READ)
            ping_at = time.monotonic() + _PING_SECONDS
            while True:
                if time.monotonic() >= ping_at:
                    stream.ping()
                    ping_at = time.monotonic() + _PING_SECONDS
                ready: list[object] = [remote]
                if not has_unread(remote):
                    ready = [key.fileobj for key, _ in selector.select(ping_at - time.monotonic())]
                if not ready:
                    continue
                if remote in ready:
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
