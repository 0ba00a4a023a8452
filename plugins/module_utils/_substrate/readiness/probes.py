"""Asks running pods what no Kubernetes object says."""

from __future__ import annotations

import contextlib
import http.client
import re
from functools import partial

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster, concurrently
from ..._kube.client.http import Forbidden
from ..._kube.client.pod_exec import run_in_pod
from ..._kube.client.portforward import PortForward
from ..._kube.objects import Object, Ref, dig
from ..._kube.rights import Right, account_may
from ..._readiness.pods import container_statuses, is_ready
from ..._readiness.verdict import Verdict, epoch
from ..live.api import Api
from ..live.nodes import name_of
from ..live.workloads import containers, has_ended, images, pod_spec, selector
from ..render.database import DATABASE_NAME, postgres_container
from ..stored.release import Release
from .evaluators.api_server import ApiProbe
from .evaluators.gateways import Answer
from .evaluators.migration import MigrationEvidence
from .evaluators.pool_deployment import ControllerView

_STATUS_PORT = 4040
_STATUS_FLAG = re.compile(r"--status-port[= ](-?\d+)")
_LOG_LAG_SECONDS = 2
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
                return Answer(reply.status, reply.read().decode(errors="replace"), cluster.client.redactor.scrub_log)
            except (OSError, http.client.HTTPException) as error:
                return Answer(0, f"port {port} does not answer: {tunnel.failure or error}{tunnel.whereabouts()}")


def status_page(cluster: Cluster, pod: Object, usual_port: int = _STATUS_PORT) -> Answer:
    return health_page(cluster, pod, "status", usual_port, "/statusz?format=json")


def sidecar_port(pod: Object, release: Release) -> int:
    """Where egress's atenet container has its status page, which it does not declare. 0 if there is none."""
    for container in containers(pod):
        if container["image"] == release.images.get("atenet"):
            given = _STATUS_FLAG.findall(" ".join([*container.get("command", []), *container.get("args", [])]))
            return max(int(given[-1]), 0) if given else _STATUS_PORT
    return 0


def lacking_controller_rights(cluster: Cluster, workload: Object, pools: list[Object]) -> list[str] | None:
    """Of those that no version of it can do without. None if this account may not ask."""
    rights = [Right(verb, "ate.dev", "workerpools") for verb in ("list", "watch")]
    for name in sorted({pool["metadata"]["namespace"] for pool in pools}):
        rights += [Right(verb, "apps", "deployments", name) for verb in ("create", "patch")]
    is_allowed = partial(account_may, cluster, workload["metadata"]["namespace"], account_of(workload))
    try:
        granted = concurrently(is_allowed, rights)
    except Forbidden:
        return None
    lacking = (right for right, allowed in zip(rights, granted, strict=True) if not allowed)
    return [f"{each.verb} {each.resource}{f' in {each.namespace}' if each.namespace else ''}" for each in lacking]


def account_of(workload: Object) -> str:
    return pod_spec(workload).get("serviceAccountName") or "default"


def controller_view(cluster: Cluster, release: Release, verdict: Verdict, changed: float) -> ControllerView:
    """What it logged until just after `changed` may be about the pool as it was before."""
    pods = [pod for workload in release.workloads("controller") for pod in pods_of(cluster, workload)]
    running = [(pod, status) for pod in pods for status in container_statuses(pod) if "running" in status["state"]]
    logs = (cluster.log(pod, status["name"], lines=500, since=changed + _LOG_LAG_SECONDS) for pod, status in running)
    now = cluster.client.now()
    started = max((epoch(status["state"]["running"].get("startedAt")) for _, status in running), default=now)
    name = next(map(name_of, release.workloads("controller")), "ate-controller")
    return ControllerView(name, verdict, "\n".join(logs), now - max(started, changed))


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
        cluster.learn_secrets_of(pod)  # Its answer can quote them.
        said = getattr(failure, "details", "")
        text = str(failure).replace(said, cluster.client.redactor.scrub_log(said))
        return ApiProbe(name_of(pod), text, getattr(failure, "code", ""))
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
