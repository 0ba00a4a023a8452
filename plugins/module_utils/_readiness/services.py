"""The evaluator for Services, which tells one that waits for its pods from one that is meant to have none."""

from __future__ import annotations

from .verdict import Object, Observed, Verdict, section
from .workloads import matches_no_node

POD_MAKERS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Job": "batch/v1",
    "ReplicaSet": "apps/v1",
    "ReplicationController": "v1",
}
BACKEND_KINDS = {**POD_MAKERS, "CronJob": "batch/v1", "Pod": "v1"}
_POD_NAME = "statefulset.kubernetes.io/pod-name"
_POD_INDEX = "apps.kubernetes.io/pod-index"


def service_verdict(observed: Observed) -> Verdict:
    if observed.spec.get("type") == "ExternalName":
        return Verdict("ready", "an ExternalName Service has no endpoints to wait for")
    endpoints = [endpoint for entry in observed.endpoint_slices for endpoint in entry.get("endpoints") or []]
    ready = sum(section(endpoint, "conditions").get("ready") is not False for endpoint in endpoints)
    evidence = {"endpoints": len(endpoints), "readyEndpoints": ready}
    excuse = "" if ready else _why_none_is_due(observed)
    if not ready and not excuse:
        stray = ", and no workload was found for its selector" if observed.backends == [] else ""
        return Verdict("pending", f"it has no ready endpoint{stray}", evidence)
    if observed.spec.get("type") == "LoadBalancer" and not section(observed.status, "loadBalancer").get("ingress"):
        return Verdict("pending", "its load balancer has no address yet", evidence)
    if excuse:
        return Verdict("pending", f"it has no ready endpoint, since {excuse}", evidence, idle=True)
    return Verdict("ready", f"{ready} of {len(endpoints)} endpoints are ready", evidence)


def is_backend(body: Object, service: Object) -> bool:
    """Whether the Service selects this workload's pods, or this pod. What another one controls is left to that one."""
    selector, kind = dict(section(service, "spec", "selector")), body["kind"]
    controllers = {each["kind"] for each in body["metadata"].get("ownerReferences", []) if each.get("controller")}
    if controllers & BACKEND_KINDS.keys():
        return False
    if kind == "StatefulSet":
        selector.pop(_POD_INDEX, None)
        if selector.get(_POD_NAME, "").rpartition("-")[0] == body["metadata"]["name"]:
            del selector[_POD_NAME]
    maker = section(body, "spec", "jobTemplate") if kind == "CronJob" else body
    pod = body if kind == "Pod" else section(maker, "spec", "template")
    return selector.items() <= section(pod, "metadata", "labels").items()


def why_at_rest(backend: Object) -> str:
    """Why no endpoint is to be expected of it, or ""."""
    spec = section(backend, "spec")
    if backend["kind"] in ("Job", "CronJob"):
        return "has pods only while it runs"
    if backend["kind"] == "Pod":
        return "has run to completion" if section(backend, "status").get("phase") == "Succeeded" else ""
    if matches_no_node(backend):
        return "matches no node"
    if spec.get("replicas") == 0:
        return "is scaled to zero"
    return "is paused" if spec.get("paused") else ""


def _why_none_is_due(observed: Observed) -> str:
    if not observed.spec.get("selector"):
        return "it has no selector"
    backends = observed.backends
    if not backends or not all(map(why_at_rest, backends)):
        return ""
    return f"{backends[0]['kind']} {backends[0]['metadata']['name']} {why_at_rest(backends[0])}"
