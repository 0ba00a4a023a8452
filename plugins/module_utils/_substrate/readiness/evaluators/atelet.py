"""atelet: a ready pod on every eligible node."""

from __future__ import annotations

from ...._kube.objects import Object, is_terminating, labels_of
from ...._readiness.nodes import is_up, why_down
from ...._readiness.pods import certain_failure, delay, is_ready
from ...._readiness.verdict import Observed, Verdict, condition
from ...live.nodes import name_of, version_of
from ...live.workloads import node_of
from ...names import FENCE_LABEL, VERSION_LABEL
from .common import worst


def atelet_verdict(workload: Verdict, observed: Observed, nodes: list[Object], version: str) -> Verdict:
    """`observed` has the DaemonSet's pods, and `nodes` are the eligible ones."""
    if workload.state in ("absent", "skewed"):
        return workload
    if not nodes:
        return Verdict("failed", "no node is eligible, so it has no pod. Check substrate_node_selector")
    by_node = {name_of(node): node_verdict(node, observed, version) for node in nodes}
    evidence = {**workload.evidence, "nodes": {name: verdict.state for name, verdict in by_node.items()}}
    verdict = worst([*by_node.values(), *([workload] if workload.state == "failed" else [])])
    if verdict and verdict.state != "ready":
        return Verdict(verdict.state, verdict.reason, evidence)
    if workload.state != "ready":
        return workload
    return Verdict("ready", f"it has a ready pod on each of the {len(nodes)} eligible nodes", evidence)


def node_verdict(node: Object, observed: Observed, version: str) -> Verdict:
    name, labelled = name_of(node), version_of(node)
    if not is_up(node):
        # A node that reports on itself may only be starting. One that has gone silent is not.
        silent = condition(node, "Ready", "Unknown")
        return Verdict("failed" if silent else "pending", f"node {name} is NotReady: {why_down(node)}")
    if not labelled:
        return Verdict("pending", f"node {name} has no label {VERSION_LABEL} yet; site.yml adds it")
    if labelled != version:
        return Verdict("skewed", f"node {name} is labelled {labelled}, and not {version}")
    if FENCE_LABEL in labels_of(node):
        return Verdict("draining", f"node {name} is fenced, and takes no new worker")
    return pod_on_node_verdict(name, observed, version)


def pod_on_node_verdict(name: str, observed: Observed, version: str) -> Verdict:
    pods = sorted((pod for pod in observed.pods if node_of(pod) == name), key=is_terminating)
    if not pods:
        return Verdict("pending", f"node {name} has no atelet pod of version {version}")
    if is_ready(pods[0]):
        return Verdict("ready", f"atelet is ready on node {name}")
    fault = certain_failure(pods[0], observed)
    return Verdict("failed" if fault else "pending", f"atelet on node {name}: {fault or delay(pods[0])}")
