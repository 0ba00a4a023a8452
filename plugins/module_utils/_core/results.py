"""The entries of results that all platforms share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Component:
    """An entry of `components`."""

    name: str
    # What was judged, such as an object or a record.
    subject: str
    state: str
    reason: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    # False for what is only left over, which does not count against readiness.
    wanted: bool = True

    @property
    def in_order(self) -> bool:
        return self.state == "ready" or not self.wanted

    def __str__(self) -> str:
        return f"{self.name}: {self.state}: {self.reason}"

    def as_result(self) -> dict[str, Any]:
        return {**vars(self), "component": self.name, "evidence": dict(self.evidence)}


@dataclass(frozen=True)
class Kept:
    """An entry of `kept`."""

    what: str
    reason: str
    # The keys that only one platform gives.
    more: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"Kept {self.what}: {self.reason}"

    def as_result(self) -> dict[str, str]:
        return {**self.more, "what": self.what, "reason": self.reason}
