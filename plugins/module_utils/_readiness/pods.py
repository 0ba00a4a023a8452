"""Tells a pod that is slow from one that will never run."""

from __future__ import annotations

import re

from .verdict import Object, Observed, Verdict, condition, epoch, event_time, section

# Long enough for the kubelet to try again, and short enough to fail well within half a minute.
PATIENCE_SECONDS = 15
PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")
_CRASHES = 2
_NO_SUCH_IMAGE = re.compile(r"not ?found|manifest unknown|unauthorized|denied|no match for platform", re.IGNORECASE)
_REGISTRY_BUSY = re.compile(
    r"timeout|deadline exceeded|too ?many ?requests|QPS exceeded|\bEOF\b|connection reset|\b50[0234] [A-Z]",
    re.IGNORECASE,
)
_MISSING_MOUNT = re.compile(r"not found|non-existent")


def is_ready(pod: Object) -> bool:
    return bool(condition(pod, "Ready")) and not pod["metadata"].get("deletionTimestamp")


def has_silent_node(pod: Object) -> bool:
    """A kubelet would change both conditions. Kubernetes changes only `Ready` when a node goes silent."""
    contradicts = condition(pod, "ContainersReady") and condition(pod, "Ready", "False")
    return bool(contradicts) and not section(pod, "spec").get("readinessGates")


def container_statuses(pod: Object) -> list[Object]:
    """Init containers first, each with the image that the spec asks for."""
    spec, status = section(pod, "spec"), section(pod, "status")
    images = {
        entry["name"]: entry.get("image") for entry in spec.get("initContainers", []) + spec.get("containers", [])
    }
    statuses = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    return [{"state": {}, **entry, "image": images.get(entry["name"])} for entry in statuses]


def certain_failure(pod: Object, observed: Observed, *, crashes_count: bool = True) -> str:
    """Why this pod will not run as it is, or ""."""
    if pod["metadata"].get("deletionTimestamp"):
        return ""
    began = epoch(section(pod, "status").get("startTime") or pod["metadata"].get("creationTimestamp"))
    patience_spent = observed.now - max(began, observed.since) >= PATIENCE_SECONDS
    events = observed.events_of(pod)
    for status in container_statuses(pod):
        fault = _start_failure(status, events, patience_spent) or (
            crashes_count and _crash_loop(status, observed.since)
        )
        if fault:
            return f"pod {pod['metadata']['name']}, container {status['name']}, image {status['image']}: {fault}"
    if patience_spent and condition(pod, "PodReadyToStartContainers", "False"):
        for event in events:
            recent = event_time(event) >= max(began, observed.since) + PATIENCE_SECONDS / 3
            if event.get("reason") == "FailedMount" and recent and _MISSING_MOUNT.search(event.get("message", "")):
                return f"pod {pod['metadata']['name']}: {event['message']}"
    return ""


def delay(pod: Object) -> str:
    """What an unready pod is waiting for."""
    name, node = pod["metadata"]["name"], section(pod, "spec").get("nodeName")
    if pod["metadata"].get("deletionTimestamp"):
        return f"pod {name} is shutting down{f' on node {node}' if node else ''}"
    if unscheduled := condition(pod, "PodScheduled", "False"):
        return f"pod {name} has no node: {unscheduled.get('message')}"
    for status in container_statuses(pod):
        if not status.get("ready"):
            state = section(status, "state", "waiting").get("reason") or "not ready yet"
            return f"pod {name}, container {status['name']}: {state}"
    if node and not container_statuses(pod):
        return f"pod {name} has not been started by its node, {node}"
    if has_silent_node(pod):
        return f"pod {name} is on node {node}, which has stopped reporting"
    return f"pod {name} is starting{f' on node {node}' if node else ''}"


def pod_verdict(observed: Observed) -> Verdict:
    pod, phase = observed.body, observed.status.get("phase")
    evidence = {"phase": phase}
    if phase == "Succeeded":
        return Verdict("ready", "it ran to completion", evidence)
    if phase == "Failed":
        return Verdict("failed", exit_report(pod) or observed.status.get("message") or "it failed", evidence)
    if is_ready(pod):
        return Verdict("ready", "it is running and ready", evidence)
    fault = certain_failure(pod, observed)
    return Verdict("failed", fault, evidence) if fault else Verdict("pending", delay(pod), evidence)


def exit_report(pod: Object) -> str:
    for status in container_statuses(pod):
        ended = section(status, "state", "terminated") or section(status, "lastState", "terminated")
        if ended.get("exitCode"):
            return f"pod {pod['metadata']['name']}, container {status['name']}: exit code {ended['exitCode']}"
    return ""


def _start_failure(status: Object, events: list[Object], patience_spent: bool) -> str:
    waiting = section(status, "state", "waiting")
    reason, message = waiting.get("reason"), waiting.get("message", "")
    if reason in PULL_FAILURES:
        # While it backs off, an older kubelet gives the cause only in an event.
        pulls = [
            e["message"] for e in events if e.get("message", "").startswith(f'Failed to pull image "{status["image"]}"')
        ]
        message = pulls[-1] if pulls and reason == "ImagePullBackOff" else message
        certain = not _REGISTRY_BUSY.search(message) and (patience_spent or bool(_NO_SUCH_IMAGE.search(message)))
    elif reason in ("CreateContainerConfigError", "CreateContainerError"):
        certain = patience_spent
    else:
        certain = reason in ("InvalidImageName", "ErrImageNeverPull")
    return f"{reason}: {message}" if certain else ""


def _crash_loop(status: Object, since: float) -> str:
    ended = section(status, "state", "terminated") or section(status, "lastState", "terminated")
    stopped = not status.get("ready") and "running" not in status["state"]
    if stopped and ended and status.get("restartCount", 0) >= _CRASHES and epoch(ended.get("finishedAt")) >= since:
        return f"it keeps crashing (CrashLoopBackOff), last with exit code {ended.get('exitCode')}"
    return ""
