"""How a Job ended, also one that has since removed itself."""

from __future__ import annotations

from typing import Literal

from .._readiness.verdict import Verdict, condition
from .client.cluster import Cluster
from .objects import Object, Ref, dig

_COMPLETED = Verdict("ready", "it has completed, and removed itself")
_FAILURES = (
    "BackoffLimitExceeded",
    "DeadlineExceeded",
    "PodFailurePolicy",
    "MaxFailedIndexesExceeded",
    "FailedIndexes",
)


def removes_itself(body: Object) -> bool:
    return dig(body, "spec", "ttlSecondsAfterFinished") is not None and Ref.of(body).is_a("Job")


def job_end(job: Object) -> Literal["completed", "failed", ""]:
    if condition(job, "Complete"):
        return "completed"
    return "failed" if condition(job, "Failed") else ""


def verdict_once_gone(cluster: Cluster, last_seen: Object) -> Verdict:
    if job_end(last_seen) == "completed":
        return _COMPLETED
    return verdict_by_events(cluster, Ref.of(last_seen), last_seen["metadata"]["uid"])


def verdict_by_events(cluster: Cluster, ref: Ref, uid: str) -> Verdict:
    """Of a Job that is gone. Its events last an hour by default, and after that the state is `unknown`."""
    events = cluster.find_if_allowed("v1", "Event", ref.namespace, fields=f"involvedObject.uid={uid}") or []
    if failure := next((each for each in events if each.get("reason") in _FAILURES), None):
        return Verdict("failed", f"{failure['reason']}: {failure.get('message')}. It has since removed itself")
    if any(each.get("reason") == "Completed" for each in events):
        return _COMPLETED
    if events:
        return Verdict("absent", "it was deleted before it ended")
    return Verdict("unknown", "it has removed itself, and no event that may be read says how it ended", idle=True)
