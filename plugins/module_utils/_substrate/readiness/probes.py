"""Asks running pods what no Kubernetes object says."""

from __future__ import annotations

import contextlib
import http.client

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster
from ..._kube.client.pod_exec import run_in_pod
from ..._kube.client.portforward import PortForward
from ..._kube.objects import Object, Ref, dig
from ..._readiness.pods import container_statuses, is_ready
from ..._readiness.verdict import epoch
from ..live.api import Api
from ..live.nodes import name_of
from ..live.workloads import containers, has_ended, images, selector
from ..render.database import DATABASE_NAME, postgres_container
from ..stored.release import Release
from .evaluators.api_server import ApiProbe
from .evaluators.gateways import Answer
from .evaluators.migration import MigrationEvidence

_PAGE_SECONDS = 5
_LOG_HEAD_BYTES = 1 << 16
# Goose adds a row for each change, so a version's last row counts.
_LEDGER = (
    "SELECT coalesce(max(version_id), 0) FROM (SELECT DISTINCT ON (version_id) version_id, is_applied "
    'FROM "{schema}".schema_migrations ORDER BY version_id, id DESC) AS latest WHERE is_applied'
)


def pods_of(cluster: Cluster, workload: Object) -> list[Object]:
    found = cluster.find("v1", "Pod", workload["metadata"]["namespace"], labels=selector(workload))
    return [pod for pod in found if not has_ended(pod)]


def health_page(cluster: Cluster, pod: Object, port_name: str, usual_port: int, path: str) -> Answer:
    """Through a port-forward, since many clusters let the API server's proxy reach no such port."""
    ports = (port for container in containers(pod) for port in container.get("ports") or [])
    port = next((port["containerPort"] for port in ports if port.get("name") == port_name), usual_port)
    with PortForward(cluster, lambda: Ref.of(pod), port) as tunnel:
        connection = http.client.HTTPConnection("127.0.0.1", tunnel.port, timeout=_PAGE_SECONDS)
        with contextlib.closing(connection):
            try:
                connection.request("GET", path)
                reply = connection.getresponse()
                return Answer(reply.status, reply.read().decode(errors="replace"))
            except (OSError, http.client.HTTPException) as error:
                return Answer(0, f"port {port} does not answer: {tunnel.failure or error}")


def probe_api(cluster: Cluster, api: Api, release: Release) -> ApiProbe | None:
    ready = [pod for pod in pods_of(cluster, release.workloads("api")[0]) if is_ready(pod)]
    if not ready:
        return None
    pod = max(ready, key=lambda pod: pod["metadata"]["creationTimestamp"])
    try:
        with api.session(release) as substrate:
            substrate.check_health()
            differences = tuple(found.describe("the source", "the server") for found in substrate.proto_differences())
    except Failure as failure:
        return ApiProbe(name_of(pod), str(failure), getattr(failure, "code", ""))
    container = _api_container(pod, release)
    program = (container.get("command") or ["ateapi"])[0]
    version = run_in_pod(cluster, Ref.of(pod), container["name"], [program, "--version"])
    return ApiProbe(name_of(pod), version=version or "", proto_differences=differences)


def ledger_version(cluster: Cluster, release: Release) -> int | None:
    """None for an external database, or one that cannot be asked."""
    for workload in release.workloads("database"):
        for pod in filter(is_ready, pods_of(cluster, workload)):
            query = _LEDGER.format(schema=release.database_schema)
            command = ["psql", "-U", "postgres", "-d", DATABASE_NAME, "-AtXc", query]
            answer = run_in_pod(cluster, Ref.of(pod), postgres_container(workload)["name"], command) or ""
            if answer.strip().isdecimal():
                return int(answer)
    return None


def migration_evidence(cluster: Cluster, release: Release, since: float) -> MigrationEvidence:
    """A crash from before `since` is left out, as what was written then may have mended it."""
    seen = MigrationEvidence(ledger_version(cluster, release))
    for pod in pods_of(cluster, release.workloads("api")[0]):
        if release.images["ateapi"] not in images(pod).values():
            continue
        name = _api_container(pod, release)["name"]
        if is_ready(pod):
            seen.ready_logs[name_of(pod)] = _log_head(cluster, pod, name) if seen.ledger is None else ""
            continue
        status = next((status for status in container_statuses(pod) if status["name"] == name), {})
        ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
        if ended and epoch(ended.get("finishedAt")) >= since and "running" not in status["state"]:
            seen.unready_logs[name_of(pod)] = cluster.log(pod, name, lines=50)
    return seen


def _api_container(pod: Object, release: Release) -> Object:
    return next((c for c in containers(pod) if c["image"] == release.images["ateapi"]), containers(pod)[0])


def _log_head(cluster: Cluster, pod: Object, container: str) -> str:
    query = {"container": container, "limitBytes": _LOG_HEAD_BYTES}
    try:
        return cluster.client.request("GET", f"{cluster.path(Ref.of(pod))}/log", query).decode(errors="replace")
    except Failure:
        return ""
