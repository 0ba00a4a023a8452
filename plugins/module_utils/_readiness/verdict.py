"""What the evaluators are given, and what they answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Object = dict[str, Any]
State = Literal["ready", "pending", "failed", "draining", "skewed", "absent", "unknown"]


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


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

    @property
    def spec(self) -> Object:
        return section(self.body, "spec")

    @property
    def status(self) -> Object:
        return section(self.body, "status")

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


def condition(body: Object, kind: str, status: str = "True") -> Object:
    """The condition of this type if it has this status, or an empty map."""
    conditions = section(body, "status").get("conditions") or []
    return next((entry for entry in conditions if (entry.get("type"), entry.get("status")) == (kind, status)), {})


def epoch(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0


def event_time(event: Object) -> float:
    return epoch(
        event.get("lastTimestamp") or section(event, "series").get("lastObservedTime") or event.get("eventTime")
    )
