"""Talks to the Orchestrator about its Assembly, through a port-forward."""

from __future__ import annotations

import http.client
import json
from functools import partial
from pathlib import Path

from ..._core.errors import Failure
from ..._kube.apply.writer import Writer
from ..._kube.client.cluster import Cluster
from ..._kube.client.portforward import PortForward, ready_pod
from ..._kube.objects import Object, dig
from ..folder.hashes import mount_digest
from ..render.context import Context
from ..upstream import release

_MOUNT_SECONDS = 150
_PUBLISH_SECONDS = 300
_KEPT = "The previous Assembly is still current."


class _NoAnswer(Failure):
    pass


class Orchestrator:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace

    def state(self) -> Object:
        status, body = self.call("GET", self._cluster.client.request_seconds)
        if status != 200 or "current" not in body:
            raise _NoAnswer(
                f"The Orchestrator answered {status} to GET /assembly: {self.scrub(str(body.get('error')))}"
            )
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
                raise _NoAnswer(
                    f"The Orchestrator gave no answer to {method} /assembly: {tunnel.failure or error}"
                ) from None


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


def publish(context: Context, writer: Writer, assembly: Object) -> Object:
    orchestrator = Orchestrator(writer.cluster, context.settings.instance.namespace)
    if current := current_if_same(_await_mounts(context, writer, orchestrator, assembly), assembly):
        return summary(current, "unchanged")
    headers = {
        "Authorization": b"Bearer " + context.keys.publish_token.strip(),
        "Content-Type": "application/x-tar",
        "jr2-kit-version": release.VERSION,
        "jr2-assembly-hash": assembly["hash"],
    }
    writer.lock.check()
    archive = Path(assembly["archive"]).read_bytes()
    status, answer = orchestrator.call("PUT", writer.timeout or _PUBLISH_SECONDS, archive, headers)
    if status != 200:
        raise Failure(orchestrator.scrub(refusal(status, answer)))
    return summary(answer, "unchanged" if answer.get("unchanged") else "published")


def refusal(status: int, answer: Object) -> str:
    said = answer.get("error")
    if status == 401:
        return (
            f"The Orchestrator does not know the publish token (401), so it started with another "
            f"{release.INSTANCE_SECRET} Secret than today's. Restart its pod. {_KEPT}"
        )
    if status == 403:
        return (
            f"JR2_PUBLISH_TOKEN in {release.INSTANCE_SECRET} is a token of another kind (403). "
            f"Remove that key to get a new one. {_KEPT}"
        )
    if status == 409 and (running := dig(answer, "kitVersion", "orchestrator")):
        return f"The Orchestrator runs jr2 {running}, not {release.VERSION} (409). Check its image. {_KEPT}"
    if status == 409:
        return f"Another publish is in progress (409). Run again when it has ended. {_KEPT}"
    if status == 400:
        entry = f", at the entry {answer['entry']}" if answer.get("entry") else ""
        return f"The Orchestrator cannot use the archive (400): {said}{entry}. Pack it again. {_KEPT}"
    if status == 422:
        report = "".join(f"\n  {line}" for line in answer.get("report") or [said])
        return f"The Orchestrator refused the Assembly (422). {_KEPT} Its report:{report}"
    return (
        f"The Orchestrator failed while publishing ({status}): {said}. The new Assembly may already be current: "
        "status.yml shows which is, and the Orchestrator's log shows why."
    )


def _await_mounts(context: Context, writer: Writer, orchestrator: Orchestrator, assembly: Object) -> Object:
    """The Orchestrator checks an Assembly against its mounts, which the kubelet refreshes only about once a minute."""
    wanted = {
        name: mount_digest(dig(context.seen.named("ConfigMap", name), "data") or {})
        for name in (release.IMAGES_CONFIG, release.HELD_CONFIG)
    }
    state: Object = {}
    trouble: list[Failure] = []

    def settled() -> bool:
        trouble.clear()
        try:
            state.update(orchestrator.state())
        except _NoAnswer as failure:
            trouble.append(failure)
            return False
        mounts = state.get("mounts") or wanted
        return bool(current_if_same(state, assembly)) or all(mounts.get(name) == wanted[name] for name in wanted)

    try:
        writer.poll(f"the Orchestrator to see the current {' and '.join(wanted)}", settled, _MOUNT_SECONDS)
    except Failure as failure:
        raise Failure(f"Nothing was published. {trouble[0] if trouble else failure}") from None
    return state
