"""Gathers what the evaluators need to judge an object."""

from __future__ import annotations

from dataclasses import replace

from .._readiness.evaluate import Rule, evaluate
from .._readiness.verdict import Observed, Verdict
from .client.cluster import Cluster
from .objects import Object, Ref, dig

_HAVE_PODS = ("Deployment", "StatefulSet", "DaemonSet", "Job")


def judge(
    cluster: Cluster, ref: Ref, body: Object | None, rule: Rule | None = None, since: float = 0
) -> tuple[Verdict, Observed]:
    """`since` is when we last wrote something that could mend the object."""
    observed = Observed(body or {}, now=cluster.client.now(), since=since)
    if body and ref.is_a("Service"):
        selector = f"kubernetes.io/service-name={ref.name}"
        slices = cluster.find("discovery.k8s.io/v1", "EndpointSlice", ref.namespace, labels=selector)
        observed = replace(observed, endpoint_slices=slices)
    verdict = evaluate(observed, rule)
    if not body or verdict.state == "ready":
        return verdict, observed
    if ref.is_a(*_HAVE_PODS):
        observed = replace(observed, pods=pods_of(cluster, body))
    if ref.is_a("Deployment"):
        replica_sets = cluster.find("apps/v1", "ReplicaSet", ref.namespace, labels=_selector(body))
        observed = replace(observed, replica_sets=replica_sets)
    if ref.is_a("PersistentVolumeClaim") and (name := dig(body, "spec", "storageClassName")):
        classes = cluster.find_if_allowed("storage.k8s.io/v1", "StorageClass", fields=f"metadata.name={name}")
        observed = replace(observed, storage_class=classes[0] if classes else None)
    if ref.is_a(*_HAVE_PODS, "Pod", "PersistentVolumeClaim"):
        observed = replace(observed, events=events_in(cluster, ref.namespace))
    return evaluate(observed, rule), observed


def pods_of(cluster: Cluster, workload: Object) -> list[Object]:
    selector = _selector(workload)
    return cluster.find("v1", "Pod", workload["metadata"]["namespace"], labels=selector) if selector else []


def events_in(cluster: Cluster, namespace: str) -> list[Object]:
    return cluster.find_if_allowed("v1", "Event", namespace, fields="type=Warning") or []


def _selector(workload: Object) -> str:
    terms = [f"{key}={value}" for key, value in (dig(workload, "spec", "selector", "matchLabels") or {}).items()]
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for term in dig(workload, "spec", "selector", "matchExpressions") or []:
        terms.append(forms[term["operator"]].format(term["key"], ",".join(term.get("values") or [])))
    return ",".join(terms)
