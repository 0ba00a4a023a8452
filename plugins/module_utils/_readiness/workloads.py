"""Evaluators for the kinds that run pods. Only pods of the current revision can fail a rollout."""

from __future__ import annotations

import re

from .pods import PATIENCE_SECONDS, PULL_FAILURES, certain_failure, container_statuses, delay, exit_report, is_ready
from .verdict import Object, Observed, Verdict, condition, epoch, event_time, section

_REVISION = "deployment.kubernetes.io/revision"
_NEVER_ADMITTED = re.compile(r"violates PodSecurity|no PriorityClass with name|denied the request|is invalid")


def deployment_verdict(observed: Observed) -> Verdict:
    body, wanted = observed.body, observed.spec.get("replicas", 1)
    counts = _counts(observed, "replicas", "updatedReplicas", "availableReplicas")
    evidence = {"wanted": wanted, **counts}
    if set(counts.values()) == {wanted}:
        return Verdict("ready", f"{wanted} of {wanted} replicas are updated and available", evidence)
    revision = _annotation(body, _REVISION)
    current = [entry for entry in observed.replica_sets if _annotation(entry, _REVISION) == revision]
    hashes = {_label(entry, "pod-template-hash") for entry in current}
    pods = [pod for pod in observed.pods if _label(pod, "pod-template-hash") in hashes]
    progress = (
        f"{counts['updatedReplicas']} of {wanted} replicas are updated and {counts['availableReplicas']} available"
    )
    verdict = _unfinished(observed, pods, current, progress, evidence)
    stalled = condition(body, "Progressing", "False")
    if verdict.state == "pending" and stalled and epoch(stalled.get("lastUpdateTime")) >= observed.since:
        return Verdict("failed", f"{stalled.get('reason')}: {verdict.reason}", evidence)
    return verdict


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
    return _unfinished(observed, pods, [observed.body], progress, evidence)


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


def daemon_set_verdict(observed: Observed) -> Verdict:
    evidence = _counts(observed, "desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    wanted, updated, available = evidence.values()
    if wanted == 0:
        return Verdict("pending", "no node matches its node selector and tolerations", evidence)
    if available == wanted and (
        updated == wanted or section(observed.spec, "updateStrategy").get("type") == "OnDelete"
    ):
        return Verdict("ready", f"its pod is available on {wanted} of {wanted} nodes", evidence)
    generation = _annotation(observed.body, "deprecated.daemonset.template.generation")
    pods = [pod for pod in observed.pods if _label(pod, "pod-template-generation") == generation]
    progress = f"{updated} of {wanted} nodes are updated and {available} available"
    return _unfinished(observed, pods, [observed.body], progress, evidence)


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
    if not observed.pods and (refusal := _refused_pod(observed, [observed.body])):
        return Verdict("failed", refusal, evidence)
    return Verdict("pending", "it is suspended" if observed.spec.get("suspend") else "it is still running", evidence)


def _unfinished(
    observed: Observed, pods: list[Object], makers: list[Object], progress: str, evidence: Object
) -> Verdict:
    faults = (certain_failure(pod, observed) for pod in pods)
    if fault := next(filter(None, faults), "") or (not pods and _refused_pod(observed, makers)):
        return Verdict("failed", fault, evidence)
    unready = [pod for pod in (*pods, *observed.pods) if not is_ready(pod)]
    return Verdict("pending", f"{progress}; {delay(unready[0])}" if unready else progress, evidence)


def _refused_pod(observed: Observed, makers: list[Object]) -> str:
    """Admission's refusal, if it is fresh. Pods that are still leaving show that an old one no longer holds."""
    if observed.pods and observed.body["kind"] != "Deployment":
        return ""
    for maker in makers:
        for event in observed.events_of(maker):
            fresh = event_time(event) >= max(observed.since + 2, observed.now - 4 * PATIENCE_SECONDS)
            if event.get("reason") == "FailedCreate" and fresh and _NEVER_ADMITTED.search(event.get("message", "")):
                return f"its pods are refused: {event['message']}"
    return ""


def _outdated(pod: Object, observed: Observed) -> bool:
    return _label(pod, "controller-revision-hash") != observed.status.get("updateRevision")


def _counts(observed: Observed, *names: str) -> dict[str, int]:
    return {name: observed.status.get(name, 0) for name in names}


def _label(body: Object, key: str) -> str | None:
    return section(body, "metadata", "labels").get(key)


def _annotation(body: Object, key: str) -> str | None:
    return section(body, "metadata", "annotations").get(key)
