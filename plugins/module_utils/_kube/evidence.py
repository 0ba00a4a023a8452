"""Gathers what the evaluators need to judge an object."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._core.errors import Failure, TimedOut, some
from .._core.poll import poll
from .._readiness.evaluate import Rule, evaluate
from .._readiness.pods import delay
from .._readiness.refusals import last_refusal
from .._readiness.services import BACKEND_KINDS, POD_MAKERS, is_backend, why_at_rest
from .._readiness.verdict import Observed, Verdict
from .admission import dry_run_refusal
from .client.cluster import Cluster
from .objects import Object, Ref, dig

# Admission sees a changed policy, and a quota sees a pod go, a moment late.
SETTLING_SECONDS = 3


def judge(
    cluster: Cluster,
    ref: Ref,
    body: Object | None,
    rule: Rule | None = None,
    since: float = 0,
    peers: Sequence[Object] = (),
) -> tuple[Verdict, Observed]:
    """`since` is when we last wrote something that could mend the object. `peers` were written along with it."""
    verdict, observed = _look(cluster, ref, body, rule, since, peers)

    def still_refused() -> str:
        nonlocal verdict, observed
        verdict, observed = _look(cluster, ref, cluster.get(ref), rule, since, peers)
        return verdict.reason if verdict.evidence.get("refused") else ""

    if verdict.evidence.get("refused"):
        poll(still_refused, SETTLING_SECONDS)
    if verdict.state == "failed":  # The reason can quote what a pod said.
        for pod in [observed.body] if ref.is_a("Pod") else observed.pods:
            cluster.learn_secrets_of(pod)
    return verdict, observed


def pods_of(cluster: Cluster, workload: Object) -> list[Object]:
    selector = _selector(workload)
    return cluster.find("v1", "Pod", workload["metadata"]["namespace"], labels=selector) if selector else []


@contextlib.contextmanager
def naming_stuck_pods(cluster: Cluster, doomed: Object) -> Iterator[None]:
    """Around a wait for an object to go. It is a pod on a silent node that holds up its workload or its namespace."""
    try:
        yield
    except TimedOut as failure:
        ref, pods = Ref.of(doomed), list[Object]()
        with contextlib.suppress(Failure):
            if ref.is_a("Namespace"):
                pods = cluster.find("v1", "Pod", ref.name)
            elif ref.is_a("Pod"):
                pods = [cluster.get(ref) or doomed]
            elif ref.is_a(*POD_MAKERS):
                pods = pods_of(cluster, doomed)
        raise TimedOut(f"{failure} Still there: {some(map(delay, pods), 3)}.") if pods else failure from None


def events_in(cluster: Cluster, namespace: str) -> list[Object]:
    return cluster.find_if_allowed("v1", "Event", namespace, fields="type=Warning") or []


def _look(
    cluster: Cluster, ref: Ref, body: Object | None, rule: Rule | None, since: float, peers: Sequence[Object]
) -> tuple[Verdict, Observed]:
    observed = Observed(body or {}, now=cluster.client.now(), since=since)
    if body and ref.is_a("Service"):
        selector = f"kubernetes.io/service-name={ref.name}"
        slices = cluster.find("discovery.k8s.io/v1", "EndpointSlice", ref.namespace, labels=selector)
        observed = replace(observed, endpoint_slices=slices)
    verdict = evaluate(observed, rule)
    if not body or verdict.state == "ready":
        return verdict, observed
    if ref.is_a("Service") and observed.spec.get("selector") and not verdict.evidence.get("readyEndpoints"):
        observed = replace(observed, backends=_backends(cluster, body, peers))
    if ref.is_a("PersistentVolumeClaim") and (name := dig(body, "spec", "storageClassName")):
        classes = cluster.find_if_allowed("storage.k8s.io/v1", "StorageClass", fields=f"metadata.name={name}")
        observed = replace(observed, storage_class=classes[0] if classes else None)
    if ref.is_a(*POD_MAKERS, "Pod", "PersistentVolumeClaim"):
        observed = replace(observed, events=events_in(cluster, ref.namespace))
    if ref.is_a(*POD_MAKERS):
        observed = _with_admission(cluster, ref, _with_pods(cluster, ref, observed))
    return evaluate(observed, rule), observed


def _with_pods(cluster: Cluster, ref: Ref, observed: Observed) -> Observed:
    selector = _selector(observed.body)
    if ref.is_a("ReplicaSet", "ReplicationController"):  # Applying one takes no right to its pods.
        return replace(observed, pods=cluster.find_if_allowed("v1", "Pod", ref.namespace, labels=selector) or [])
    observed = replace(observed, pods=pods_of(cluster, observed.body))
    if ref.is_a("Deployment"):
        return replace(observed, replica_sets=cluster.find("apps/v1", "ReplicaSet", ref.namespace, labels=selector))
    return observed


def _with_admission(cluster: Cluster, ref: Ref, observed: Observed) -> Observed:
    refusal = last_refusal(observed)
    if not refusal or not refusal.cause:
        return observed
    if refusal.wants_room:
        observed = replace(
            observed,
            namespace_pods=cluster.find_if_allowed("v1", "Pod", ref.namespace) or [],
            namespace_replica_sets=cluster.find_if_allowed("apps/v1", "ReplicaSet", ref.namespace) or [],
        )
    return replace(observed, dry_run_refusal=dry_run_refusal(cluster, observed.body, refusal.refused_kind))


def _backends(cluster: Cluster, service: Object, peers: Sequence[Object]) -> list[Object]:
    """It stops at the first kind that should have pods. A peer stands in for one that is gone or may not be listed."""
    namespace, found = service["metadata"]["namespace"], list[Object]()
    for kind, api_version in BACKEND_KINDS.items():
        labels = _selector(service) if kind == "Pod" else ""
        listed = cluster.find_if_allowed(api_version, kind, namespace, labels=labels) or []
        own = [peer for peer in peers if Ref.of(peer).is_a(kind) and Ref.of(peer).namespace == namespace]
        latest = {Ref.of(body): body for body in (*own, *listed)}
        found += [body for body in latest.values() if is_backend(body, service)]
        if not all(map(why_at_rest, found)):
            break
    return found


def _selector(workload: Object) -> str:
    plain = workload["kind"] in ("Service", "ReplicationController")
    labels = dig(workload, "spec", "selector") if plain else dig(workload, "spec", "selector", "matchLabels")
    terms = [f"{key}={value}" for key, value in (labels or {}).items()]
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for term in dig(workload, "spec", "selector", "matchExpressions") or []:
        terms.append(forms[term["operator"]].format(term["key"], ",".join(term.get("values") or [])))
    return ",".join(terms)
