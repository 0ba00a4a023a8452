"""A gRPC channel to a Service, through a port-forward or to a given endpoint. Use it only in a process of its own."""

from __future__ import annotations

import contextlib
import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

# Both are read when the library loads. Its own log repeats our errors on stderr, and its fork handlers stall children.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


from .._core.errors import Failure
from .._core.libraries import may_be_missing
from .._kube.client.cluster import Cluster
from .._kube.client.portforward import PortForward, ready_pod
from .._kube.objects import Ref, dig

with may_be_missing():
    import grpc

_ATTEMPTS = 6
_LARGEST_REPLY = 1 << 30
_TLS_TROUBLES = ("CERTIFICATE_VERIFY_FAILED", "Hostname Verification", "Peer name", "WRONG_VERSION_NUMBER")
# The server read the request and turned it down. After any other code, a write may or may not have happened.
_REFUSALS = (
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "FAILED_PRECONDITION",
    "ABORTED",
    "PERMISSION_DENIED",
    "UNAUTHENTICATED",
    "UNIMPLEMENTED",
    "OUT_OF_RANGE",
)


class Unreachable(Failure):
    """There is nothing to call: no Service, no ready pod or no trust bundle."""


class NotInstalled(Unreachable):
    """There is not even a Service."""


class RpcError(Failure):
    def __init__(self, message: str, code: str, details: str = "") -> None:
        super().__init__(message)
        self.code = code
        # The server's own words in the message.
        self.details = details
        self.refused = code in _REFUSALS


class Bearer(Protocol):
    def token(self, refused: str = "") -> str: ...

    def explain_refusal(self) -> str: ...


@dataclass(frozen=True)
class Security:
    roots: bytes
    server_name: str
    bearer: Bearer


class Channel:
    def __init__(
        self, cluster: Cluster, title: str, address: str, security: Security | None, tunnel: PortForward | None
    ) -> None:
        self.title = title
        self._seconds, self._redactor = cluster.client.request_seconds, cluster.client.redactor
        self._bearer, self._tunnel = security and security.bearer, tunnel
        options: list[tuple[str, int | str]] = [
            ("grpc.enable_http_proxy", 0),  # Or it sends even loopback to https_proxy.
            ("grpc.max_receive_message_length", _LARGEST_REPLY),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 500),
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.service_config_disable_resolution", 1),
        ]
        if security:
            options.append(("grpc.ssl_target_name_override", security.server_name))
            self._channel = grpc.secure_channel(
                f"dns:///{address}", grpc.ssl_channel_credentials(security.roots), options
            )
        else:
            self._channel = grpc.insecure_channel(f"dns:///{address}", options)

    def close(self) -> None:
        self._channel.close()

    def call(self, path: str, request: bytes, retry_on: tuple[str, ...], hide: Callable[[str], str] = str) -> bytes:
        """Clients call this, after checking their list of RPCs. Nothing else should."""
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(path)
        return self._insist(path, lambda sent: method(request, timeout=self._seconds, metadata=sent), retry_on, hide)

    def ask_stream(self, path: str, request: bytes) -> bytes:
        """One question and its answer on a two-way stream, as reflection has."""
        method: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(path)

        def ask(sent: tuple[tuple[str, str], ...]) -> bytes:
            return b"".join(method(iter([request]), timeout=self._seconds, metadata=sent))

        return self._insist(path, ask, ("UNAVAILABLE",), str)

    def _insist(
        self,
        path: str,
        send: Callable[[tuple[tuple[str, str], ...]], bytes],
        retry_on: tuple[str, ...],
        hide: Callable[[str], str],
    ) -> bytes:
        give_up, refused, attempt = time.monotonic() + self._seconds, "", 0
        while True:
            token = self._bearer.token(refused) if self._bearer else ""
            try:
                return send((("authorization", f"Bearer {token}"),) if token else ())
            except grpc.RpcError as error:
                code, details = error.code().name, error.details() or ""
            if code == "UNAUTHENTICATED" and token and not refused:
                refused = token
                continue
            attempt += 1
            untrusted = any(trouble in details for trouble in _TLS_TROUBLES)
            if code not in retry_on or untrusted or attempt == _ATTEMPTS or time.monotonic() > give_up:
                details = self._redactor.scrub(hide(details))[:2000]
                raise RpcError(self._explain(path.rpartition("/")[2], code, details, untrusted), code, details)
            time.sleep(0.05 * 2**attempt * random.uniform(1, 1.3))

    def _explain(self, rpc: str, code: str, details: str, untrusted: bool) -> str:
        if code in ("UNAVAILABLE", "DEADLINE_EXCEEDED") and self._tunnel and self._tunnel.failure:
            return f"{self.title} cannot be reached for {rpc}: {self._tunnel.failure}{self._tunnel.whereabouts()}"
        if code == "DEADLINE_EXCEEDED":
            where = self._tunnel.whereabouts() if self._tunnel else ""
            return f"{self.title} did not answer {rpc} within {self._seconds:g} s{where}."
        if untrusted:
            return f"{self.title} failed TLS verification against the cluster's trust bundles: {details}"
        advice = f". {self._bearer.explain_refusal()}" if code == "UNAUTHENTICATED" and self._bearer else ""
        return f"{self.title} failed {rpc} with {code}: {details}{advice}"


@contextlib.contextmanager
def open_channel(
    cluster: Cluster, product: str, service: Ref, port: int, endpoint: str, security: Callable[[], Security | None]
) -> Iterator[Channel]:
    """With no endpoint, each new connection goes to the newest ready pod, so a channel outlives a rollout."""
    with contextlib.ExitStack() as stack:
        tunnel = None if endpoint else stack.enter_context(_forward(cluster, product, service, port))
        title = f"{product} ({endpoint or service})"
        channel = Channel(cluster, title, f"127.0.0.1:{tunnel.port}" if tunnel else endpoint, security(), tunnel)
        stack.callback(channel.close)
        yield channel


def _forward(cluster: Cluster, product: str, service: Ref, port: int) -> PortForward:
    spec = dig(cluster.get(service), "spec")
    if not spec:
        raise NotInstalled(f"{product} is not installed: the cluster has no {service}.")
    target = next((entry.get("targetPort") for entry in spec.get("ports") or [] if entry["port"] == port), None)
    if not target or not spec.get("selector"):
        raise Unreachable(
            f"{service} has no selector or no port {port} to forward to. Mend the Service, or "
            f"for registration set registration_{product.lower()}_endpoint (a module's endpoint)."
        )
    labels = ",".join(f"{key}={value}" for key, value in spec["selector"].items())
    try:
        pod = ready_pod(cluster, service.namespace, labels)
    except Failure as failure:
        raise Unreachable(f"{product} cannot be reached. {failure}") from None
    if isinstance(target, str):
        ports = (entry for box in dig(cluster.get(pod), "spec", "containers") or [] for entry in box.get("ports") or [])
        target = next((entry["containerPort"] for entry in ports if entry.get("name") == target), port)
    known = [pod]
    return PortForward(cluster, lambda: known.pop() if known else ready_pod(cluster, service.namespace, labels), target)
