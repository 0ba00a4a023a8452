"""Whose logs explain a verdict. What is at fault has often rolled out, and is often another component."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._core.errors import Failure
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object, Ref, dig
from ..._readiness.verdict import Observed, Verdict, condition
from ..live.nodes import name_of
from ..live.workloads import node_of, projected_sources
from ..stored.release import Release
from .probes import pods_of

_PODS, _LINES, _WIDTH = 3, 20, 1000
_SELF_JUDGED = ("signer", "api", "controller", "router", "egress")


@dataclass(frozen=True)
class Suspect:
    stage: str
    # Only its pods on these nodes. With none, all.
    nodes: tuple[str, ...] = ()


def suspects(component: str, verdict: Verdict, observed: Observed) -> Iterator[Suspect]:
    """`observed` is empty for a workload that has rolled out. Any other's own pods are diagnosed anyway."""
    evidence = verdict.evidence
    if any(map(_awaits_certificate, observed.pods)):
        yield Suspect("signer")
    if component in _SELF_JUDGED and not observed.body and verdict.state in ("failed", "pending"):
        yield Suspect(component)
    if component == "migration" and verdict.state != "skewed":
        yield Suspect("api")
    if evidence.get("databaseUnread"):
        yield Suspect("database")
    if evidence.get("unapplied") or evidence.get("statusIsStale"):
        yield Suspect("controller")
    if evidence.get("unregistered"):  # Which of the two registers a worker depends on the commit.
        yield from (Suspect("api"), Suspect("controller"))
    for key in ("nodesWithoutCapacity", "nodesWithoutAssets"):
        if evidence.get(key):
            yield Suspect("atelet", tuple(evidence[key]))


def logs_of(cluster: Cluster, release: Release, wanted: Iterable[Suspect]) -> str:
    pods = {Ref.of(pod): pod for suspect in dict.fromkeys(wanted) for pod in _pods(cluster, release, suspect)[:_PODS]}
    return "\n".join(line for pod in pods.values() for line in _log_lines(cluster, pod))


def _awaits_certificate(pod: Object) -> bool:
    needs_one = any(source.keys() & {"podCertificate", "clusterTrustBundle"} for source in projected_sources(pod))
    return needs_one and bool(node_of(pod)) and not condition(pod, "PodReadyToStartContainers")


def _pods(cluster: Cluster, release: Release, suspect: Suspect) -> list[Object]:
    try:
        pods = [pod for workload in release.workloads(suspect.stage) for pod in pods_of(cluster, workload)]
    except Failure:  # It must not hide the failure that it was to explain.
        return []
    return [pod for pod in pods if not suspect.nodes or node_of(pod) in suspect.nodes]


def _log_lines(cluster: Cluster, pod: Object) -> Iterator[str]:
    for container in dig(pod, "spec", "containers"):
        if lines := cluster.log(pod, container["name"], lines=_LINES).splitlines():
            yield f"Last log lines of pod {name_of(pod)} on node {node_of(pod)}, container {container['name']}:"
            yield from (f"    {line[:_WIDTH]}" for line in lines)
