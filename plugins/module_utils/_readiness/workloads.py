"""Evaluators for the kinds that run pods. Only pods of the current revision can fail a rollout."""

from __future__ import annotations

from .pods import PATIENCE_SECONDS, PULL_FAILURES, certain_failure, container_statuses, delay, exit_report, is_ready
from .refusals import refusal_verdict
from .verdict import Object, Observed, Verdict, annotation, condition, epoch, section

# Kueue keeps a Job suspended until its turn comes.
_QUEUE = "kueue.x-k8s.io/queue-name"


def deployment_verdict(observed: Observed) -> Verdict:
    body, wanted = observed.body, observed.spec.get("replicas", 1)
    counts = _counts(observed, "replicas", "updatedReplicas", "availableReplicas")
    evidence = {"wanted": wanted, **counts}
    if set(counts.values()) == {wanted}:
        return Verdict("ready", f"{wanted} of {wanted} replicas are updated and available", evidence)
    hashes = {_label(entry, "pod-template-hash") for entry in observed.current_replica_sets}
    pods = [pod for pod in observed.pods if _label(pod, "pod-template-hash") in hashes]
    progress = (
        f"{counts['updatedReplicas']} of {wanted} replicas are updated and {counts['availableReplicas']} available"
    )
    verdict = _unfinished(observed, pods, progress, evidence)
    if verdict.state == "pending" and observed.spec.get("paused"):
        return Verdict("pending", f"it is paused: {verdict.reason}", evidence, idle=True)
    stalled = condition(body, "Progressing", "False")
    if verdict.state == "pending" and stalled and epoch(stalled.get("lastUpdateTime")) >= observed.since:
        return Verdict("failed", f"{stalled.get('reason')}: {verdict.reason}", evidence)
    return verdict


def replica_set_verdict(observed: Observed) -> Verdict:
    wanted, counts = observed.spec.get("replicas", 1), _counts(observed, "replicas", "availableReplicas")
    evidence = {"wanted": wanted, **counts}
    progress = f"{counts['availableReplicas']} of {wanted} replicas are available"
    if set(counts.values()) == {wanted}:
        return Verdict("ready", progress, evidence)
    return _unfinished(observed, observed.pods, progress, evidence)


def stateful_set_verdict(observed: Observed) -> Verdict:
    wanted, strategy = observed.spec.get("replicas", 1), section(observed.spec, "updateStrategy")
    counts = _counts(observed, "replicas", "updatedReplicas", "availableReplicas")
    evidence = {"wanted": wanted, **counts}
    to_update = (
        0 if strategy.get("type") == "OnDelete" else wanted - section(strategy, "rollingUpdate").get("partition", 0)
    )
    if counts["replicas"] == counts["availableReplicas"] == wanted and counts["updatedReplicas"] >= to_update:
        return Verdict("ready", f"{wanted} of {wanted} replicas are updated and available", evidence)
    pods = [pod for pod in observed.pods if not _outdated(pod, observed)]
    progress = (
        f"{counts['updatedReplicas']} of {wanted} replicas are updated and {counts['availableReplicas']} available"
    )
    return _unfinished(observed, pods, progress, evidence)


def stuck_pods(observed: Observed) -> list[Object]:
    """A StatefulSet waits for a broken pod to be ready before it replaces it, which is for ever."""
    strategy, metadata = section(observed.spec, "updateStrategy"), section(observed.body, "metadata")
    if strategy.get("type") != "RollingUpdate" or observed.status.get("observedGeneration") != metadata["generation"]:
        return []
    return [
        pod
        for pod in observed.pods
        if any(owner.get("uid") == metadata["uid"] for owner in pod["metadata"].get("ownerReferences", []))
        and _outdated(pod, observed)
        and not is_ready(pod)
        and not pod["metadata"].get("deletionTimestamp")
        and int(pod["metadata"]["name"].rpartition("-")[2]) >= section(strategy, "rollingUpdate").get("partition", 0)
    ]


def backing_off(observed: Observed) -> list[Object]:
    """Pods that have run none of their containers, and whose failed pull is old news."""
    return [
        pod
        for pod in observed.pods
        if section(pod, "status").get("phase") == "Pending"
        and not pod["metadata"].get("deletionTimestamp")
        and pod["metadata"].get("ownerReferences")
        and observed.now - epoch(pod["metadata"]["creationTimestamp"]) >= PATIENCE_SECONDS
        and not any("running" in status["state"] for status in section(pod, "status").get("containerStatuses", []))
        and any(
            section(status, "state", "waiting").get("reason") in PULL_FAILURES for status in container_statuses(pod)
        )
    ]


def matches_no_node(workload: Object) -> bool:
    status = section(workload, "status")
    observed = status.get("observedGeneration", 0) == workload["metadata"].get("generation")
    return workload["kind"] == "DaemonSet" and observed and not status.get("desiredNumberScheduled")


def daemon_set_verdict(observed: Observed) -> Verdict:
    evidence = _counts(observed, "desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    wanted, updated, available = evidence.values()
    if wanted == 0:
        return Verdict("pending", "no node matches its node selector and tolerations", evidence, idle=True)
    if available == wanted and (
        updated == wanted or section(observed.spec, "updateStrategy").get("type") == "OnDelete"
    ):
        return Verdict("ready", f"its pod is available on {wanted} of {wanted} nodes", evidence)
    generation = annotation(observed.body, "deprecated.daemonset.template.generation")
    pods = [pod for pod in observed.pods if _label(pod, "pod-template-generation") == generation]
    progress = f"{updated} of {wanted} nodes are updated and {available} available"
    return _unfinished(observed, pods, progress, evidence)


def job_verdict(observed: Observed) -> Verdict:
    evidence = _counts(observed, "active", "succeeded", "failed")
    if condition(observed.body, "Complete"):
        return Verdict("ready", "it has completed", evidence)
    if failure := condition(observed.body, "Failed") or condition(observed.body, "FailureTarget"):
        detail = next(filter(None, map(exit_report, observed.pods)), failure.get("message"))
        return Verdict("failed", f"{failure.get('reason')}: {detail}", evidence)
    # A Job's own backoff limit says how many crashes are too many.
    for pod in observed.pods:
        if fault := certain_failure(pod, observed, crashes_count=False):
            return Verdict("failed", fault, evidence)
    if observed.spec.get("suspend") or observed.spec.get("parallelism") == 0:
        return Verdict("pending", "it is suspended", evidence, idle=not _label(observed.body, _QUEUE))
    return refusal_verdict(observed, "it has no pod", evidence) or Verdict("pending", "it is still running", evidence)


def _unfinished(observed: Observed, pods: list[Object], progress: str, evidence: Object) -> Verdict:
    if fault := next(filter(None, (certain_failure(pod, observed) for pod in pods)), ""):
        return Verdict("failed", fault, evidence)
    if unready := [pod for pod in (*pods, *observed.pods) if not is_ready(pod)]:
        progress = f"{progress}; {delay(unready[0])}"
    return refusal_verdict(observed, progress, evidence) or Verdict("pending", progress, evidence)


def _outdated(pod: Object, observed: Observed) -> bool:
    return _label(pod, "controller-revision-hash") != observed.status.get("updateRevision")


def _counts(observed: Observed, *names: str) -> dict[str, int]:
    return {name: observed.status.get(name, 0) for name in names}


def _label(body: Object, key: str) -> str | None:
    return section(body, "metadata", "labels").get(key)
