"""The two volumes of jr2 0.5.1, and the workloads that mount them."""

from __future__ import annotations

from dataclasses import dataclass

from . import release


@dataclass(frozen=True)
class Volume:
    # In a backup.
    name: str
    claim: str
    workload_kind: str
    workload: str
    # Also the Kit's name for its image.
    container: str
    folder: str


STATE = Volume("jr2/state", release.STATE_CLAIM, "Deployment", release.ORCHESTRATOR, "orchestrator", "/instance/.jr2")
CONVERSATIONS = Volume(
    "jr2/conversations", release.HARNESS_CLAIM, "StatefulSet", release.HARNESS, "harness", "/conversations"
)
VOLUMES = (STATE, CONVERSATIONS)
