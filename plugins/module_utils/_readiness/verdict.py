"""What the evaluators are given, and what they answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Object = dict[str, Any]
State = Literal["ready", "pending", "failed", "draining", "skewed", "absent", "unknown"]

_REVISION = "deployment.kubernetes.io/revision"


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)
    # It is not ready, but by design: nothing is wrong, and nothing is under way.
    idle: bool = False


@dataclass(frozen=True)
class Observed:
    """An object, empty if it is absent, and what was seen around it."""

    body: Object
    now: float = 0
    # When something was last written that could mend it.
    since: float = 0
    pods: list[Object] = field(default_factory=list)
    replica_sets: list[Object] = field(default_factory=list)
    endpoint_slices: list[Object] = field(default_factory=list)
    events: list[Object] = field(default_factory=list)
    storage_class: Object | None = None
    # The workloads and pods that a Service selects, or None if they were not looked for.
    backends: list[Object] | None = None
    # The server's answer to a workload's next pod: its refusal, "" for none, or None if it was not to be had.
    dry_run_refusal: str | None = None
    # What shares a quota with a workload that has run out of it.
    namespace_pods: list[Object] = field(default_factory=list)
    namespace_replica_sets: list[Object] = field(default_factory=list)

    @property
    def spec(self) -> Object:
        return section(self.body, "spec")

    @property
    def status(self) -> Object:
        return section(self.body, "status")

    @property
    def current_replica_sets(self) -> list[Object]:
        revision = annotation(self.body, _REVISION)
        return [entry for entry in self.replica_sets if annotation(entry, _REVISION) == revision]

    def events_of(self, subject: Object) -> list[Object]:
        """Oldest first."""
        uid = subject["metadata"].get("uid")
        return sorted((e for e in self.events if section(e, "involvedObject").get("uid") == uid), key=event_time)


def section(body: Object, *path: str) -> Object:
    """The map at a path, or an empty one: a custom resource can hold anything."""
    for key in path:
        found = body.get(key)
        body = found if isinstance(found, dict) else {}
    return body


def annotation(body: Object, key: str) -> str | None:
    return section(body, "metadata", "annotations").get(key)


def conditions(body: Object, kind: str) -> list[Object]:
    listed = section(body, "status").get("conditions")
    entries = listed if isinstance(listed, list) else []
    return [entry for entry in entries if isinstance(entry, dict) and entry.get("type") == kind]


def condition(body: Object, kind: str, status: str = "True") -> Object:
    """The condition of this type if it has this status, or an empty map."""
    return next((entry for entry in conditions(body, kind) if entry.get("status") == status), {})


def epoch(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


def event_time(event: Object) -> float:
    return epoch(
        event.get("lastTimestamp") or section(event, "series").get("lastObservedTime") or event.get("eventTime")
    )
