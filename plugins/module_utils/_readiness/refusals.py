"""Tells admission's lasting refusal of a workload's pods from one that is stale or will pass.

A controller backs off for up to 17 minutes, and its last complaint stands until it tries again. So the complaint only
says what to ask the server, which a dry run then does.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass

from .verdict import Object, Observed, Verdict, condition, event_time, section

_CAUSE = re.compile(r'(?:is forbidden|is invalid): [^:,]+|admission webhook "[^"]+" denied')
# A controller makes the account, or computes the quota's status, some time later.
_PASSING = re.compile(r"looking up service account|status unknown for quota|not yet ready to handle")
_NONE_USED = re.compile(r"used: (?:[^=, ]+=0,)+ limited")
_QUOTA = "is forbidden: exceeded quota"
# An event's time is in whole seconds, and admission's caches take a moment to see a write.
_AFTER_WRITE_SECONDS = 2
_RECENT_SECONDS = 60


@dataclass(frozen=True)
class Refusal:
    """A controller's last complaint that it could not create something."""

    message: str
    time: float

    @property
    def cause(self) -> str:
        """The same for every pod that is refused on one ground, and "" if it is trouble that passes."""
        return _cause(self.message)

    @property
    def wants_room(self) -> bool:
        return self.cause == _QUOTA and not _NONE_USED.search(self.message)

    @property
    def refused_kind(self) -> str:
        named = {'persistentvolumeclaims "': "PersistentVolumeClaim", 'replicasets.apps "': "ReplicaSet"}
        return next((kind for words, kind in named.items() if words in self.message), "Pod")


def last_refusal(observed: Observed) -> Refusal | None:
    """Only while the workload lacks a pod, since an event outlives its trouble."""
    body, kind = observed.body, observed.body["kind"]
    if kind == "Deployment":
        if (stalled := condition(body, "Progressing", "False")).get("reason") == "ReplicaSetCreateError":
            return _complaint(observed, body, "ReplicaSetCreateError", stalled)
        body = next(iter(observed.current_replica_sets), {})
    if kind in ("Deployment", "ReplicaSet", "ReplicationController"):
        failure = condition(body, "ReplicaFailure")
        return _complaint(observed, body, "FailedCreate", failure) if failure.get("reason") == "FailedCreate" else None
    return _complaint(observed, body, "FailedCreate", {}) if _lacks_a_pod(observed) else None


def refusal_verdict(observed: Observed, progress: str, evidence: Object) -> Verdict | None:
    if not (refusal := last_refusal(observed)):
        return None
    if _lasts(refusal, observed):
        return Verdict("failed", f"its pods are refused: {refusal.message}", {**evidence, "refused": True})
    outlook = "will try again"
    if observed.dry_run_refusal == "":
        outlook = "could go on now, but backs off for up to 17 minutes"
    return Verdict("pending", f"{progress}; its controller {outlook} after this: {refusal.message}", evidence)


def _complaint(observed: Observed, maker: Object, reason: str, standing: Object) -> Refusal | None:
    """A condition keeps its first message, so the events say whether that is still the cause, and how lately."""
    events = [event for event in observed.events_of(maker) if event.get("reason") == reason]
    first = standing.get("message", "")
    if not events:
        return Refusal(first, 0) if first else None
    latest = events[-1].get("message", "")
    return Refusal(first if _cause(first) and _cause(first) == _cause(latest) else latest, event_time(events[-1]))


def _lacks_a_pod(observed: Observed) -> bool:
    pods = [pod for pod in observed.pods if not _has_ended(pod)]
    if observed.body["kind"] == "Job":  # One that runs makes room for the next.
        return not pods and not observed.spec.get("suspend")
    if observed.body["kind"] == "StatefulSet":
        return bool(len(pods) < observed.spec.get("replicas", 1))
    wanted = observed.status.get("desiredNumberScheduled", 0)
    surges = section(observed.spec, "updateStrategy", "rollingUpdate").get("maxSurge") not in (None, 0, "0%")
    outdated = observed.status.get("updatedNumberScheduled", 0) < wanted
    return bool(len(pods) < wanted or (surges and outdated and len(pods) == wanted))


def _lasts(refusal: Refusal, observed: Observed) -> bool:
    if not refusal.cause or (refusal.wants_room and _room_is_coming(observed)):
        return False
    if _cause(observed.dry_run_refusal or "") == refusal.cause:
        return True
    fresh = refusal.time >= max(observed.since + _AFTER_WRITE_SECONDS, observed.now - _RECENT_SECONDS)
    if observed.dry_run_refusal is None:
        return fresh and not (refusal.wants_room and observed.pods)
    # A policy can refuse the controller what it allows us. A quota cannot.
    return fresh and bool(observed.since) and refusal.cause != _QUOTA


def _room_is_coming(observed: Observed) -> bool:
    """Whether some pod of the namespace will give back its share of the quota."""
    for pod in observed.namespace_pods:
        leaves = pod["metadata"].get("deletionTimestamp") or section(pod, "spec").get("restartPolicy") != "Always"
        if leaves and not _has_ended(pod):
            return True
    revisions = defaultdict(list)
    for each in observed.namespace_replica_sets:
        for owner in each["metadata"].get("ownerReferences", []):
            if section(each, "status").get("replicas"):
                revisions[owner["uid"]].append(each["status"])
    # In a rolling update, an old pod goes when a new one becomes available.
    return any(
        len(statuses) > 1 and any(status.get("availableReplicas", 0) < status["replicas"] for status in statuses)
        for statuses in revisions.values()
    )


def _cause(message: str) -> str:
    found = _CAUSE.search(message)
    return found[0] if found and not _PASSING.search(message) else ""


def _has_ended(pod: Object) -> bool:
    return section(pod, "status").get("phase") in ("Succeeded", "Failed")
