"""Talks to the Orchestrator about its Assembly, through a port-forward."""

from __future__ import annotations

import http.client
import json
from collections import Counter
from functools import partial

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster
from ..._kube.client.portforward import PortForward, ready_pod
from ..._kube.objects import Object
from ..upstream import release


class NoAnswer(Failure):
    pass


class Orchestrator:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace

    def state(self) -> Object:
        status, body = self.call("GET", self._cluster.client.request_seconds)
        if status != 200 or "current" not in body:
            raise NoAnswer(f"The Orchestrator answered {status} to GET /assembly: {self.scrub(str(body.get('error')))}")
        return body

    def scrub(self, text: str) -> str:
        return self._cluster.client.redactor.scrub(text)

    def call(
        self, method: str, seconds: float, body: bytes | None = None, headers: Object | None = None
    ) -> tuple[int, Object]:
        find = partial(ready_pod, self._cluster, self._namespace, f"app={release.ORCHESTRATOR}")
        with PortForward(self._cluster, find, release.ORCHESTRATOR_PORT) as tunnel:
            try:
                return exchange(tunnel.port, method, seconds, body, headers or {})
            except (OSError, http.client.HTTPException) as error:
                cause = f"{tunnel.failure or error}{tunnel.whereabouts()}"
                raise NoAnswer(f"The Orchestrator gave no answer to {method} /assembly: {cause}") from None


def access(namespace: str) -> Object:
    """For a result: where callers reach the Orchestrator, and where they find its token."""
    return {
        "url": f"http://{release.ORCHESTRATOR}.{namespace}.svc:{release.ORCHESTRATOR_PORT}",
        "namespace": namespace,
        "service": release.ORCHESTRATOR,
        "port": release.ORCHESTRATOR_PORT,
        "token_from": {"name": release.INSTANCE_SECRET, "key": "JR2_INSTANCE_TOKEN"},
    }


def exchange(port: int, method: str, seconds: float, body: bytes | None, headers: Object) -> tuple[int, Object]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=seconds)
    try:
        try:
            connection.request(method, "/assembly", body, headers)
        except (BrokenPipeError, ConnectionResetError):  # It refuses by the headers, without reading the archive.
            if connection.sock is None:
                raise
        reply = connection.getresponse()
        text = reply.read().decode(errors="replace")
    finally:
        connection.close()
    try:
        return reply.status, dict(json.loads(text))
    except (ValueError, TypeError):
        return reply.status, {"error": text[:500]}


def current_if_same(state: Object, assembly: Object) -> Object | None:
    current: Object = state["current"] or {}
    return current if (current.get("hash"), current.get("kitVersion")) == (assembly["hash"], release.VERSION) else None


def summary(current: Object, outcome: str) -> Object:
    return {"hash": current.get("hash"), "workflows": current.get("workflows") or [], "outcome": outcome}


def runs_by_version(state: Object) -> Counter[str]:
    """How many live runs began under each version of jr2."""
    counts: Counter[str] = Counter()
    for assembly in state.get("held") or []:
        counts[assembly.get("kitVersion") or "unknown"] += len(assembly.get("runs") or [])
    return +counts
