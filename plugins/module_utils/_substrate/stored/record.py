"""What the cluster remembers of the install. It lives in the inventory's notes, so one write changes all of it."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass, field
from typing import Literal

from ..._core.errors import Failure
from ..._kube.apply.inventory import Inventory
from ..._kube.client.cluster import Cluster
from ..._kube.objects import Object
from ..names import INVENTORY, OWNER
from .release import Release, pack, unpack


@dataclass(frozen=True)
class Move:
    kind: Literal["upgrade", "rollback"]
    source: str
    target: str

    def __str__(self) -> str:
        return f"the {self.kind} from {self.source} to {self.target}"

    @property
    def playbook(self) -> str:
        return f"substrate_{self.kind}.yml"

    def as_data(self, earlier: Object | None) -> Object:
        """The unknown fields of `earlier` are kept if it is this same move."""
        kept = earlier if earlier and Move.from_data(earlier) == self else {}
        return {**kept, "kind": self.kind, "source": self.source, "target": self.target}

    @classmethod
    def from_data(cls, data: Object) -> Move:
        return cls(data["kind"], data["source"], data["target"])


@dataclass
class Record:
    inventory: Inventory
    releases: dict[str, Release] = field(default_factory=dict)
    installed: str = ""
    # The version whose pools and atelet are still there, for a rollback.
    previous: str = ""
    move: Move | None = None
    # The installed version's images that have been ready together. Until then, a wrong one may be corrected.
    proven: dict[str, str] = field(default_factory=dict)
    torn_down: bool = False
    # Every migration file that an API server of ours may have run.
    migrations: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, cluster: Cluster) -> Record:
        record = cls(Inventory.read(cluster, INVENTORY, OWNER))
        notes = record.inventory.notes
        if "state" not in notes:
            return record
        try:
            state, stored = json.loads(notes["state"]), unpack(notes["releases"])
            record.installed, record.previous = state["installed"], state["previous"]
            record.proven, record.torn_down = state["proven"], state["tornDown"]
            record.move = Move.from_data(state["move"]) if state["move"] else None
            record.migrations = stored["migrations"]
            record.releases = {data["version"]: Release.from_data(data) for data in stored["releases"]}
        except (KeyError, TypeError, ValueError, zlib.error):
            raise Failure(
                f"The record in {INVENTORY} is damaged. Restore it, or delete it and run site.yml with the "
                "variables of the installed version."
            ) from None
        return record

    @property
    def current(self) -> Release | None:
        return None if self.torn_down else self.releases.get(self.installed)

    def stage(self) -> bool:
        """Put the fields in the inventory, for its next save. Returns whether that changes it."""
        notes, before = self.inventory.notes, dict(self.inventory.notes)
        in_use = {self.installed, self.previous, *((self.move.source, self.move.target) if self.move else ())}
        self.releases = {version: self.releases[version] for version in sorted(in_use - {""})}
        old_state = json.loads(notes["state"]) if "state" in notes else {}
        old_releases = unpack(notes["releases"]) if old_state else {}
        # Contents are compared, since another zlib can pack the same content differently.
        if (state := self._state(old_state)) != old_state:
            notes["state"] = json.dumps(state, sort_keys=True)
        if (releases := self._releases(old_releases)) != old_releases:
            notes["releases"] = pack(releases)
        return notes != before

    def _state(self, earlier: Object) -> Object:
        """Written over `earlier`, so that the fields of a later release are kept."""
        return {
            **earlier,
            "installed": self.installed,
            "previous": self.previous,
            "move": self.move.as_data(earlier.get("move")) if self.move else None,
            "proven": self.proven,
            "tornDown": self.torn_down,
        }

    def _releases(self, earlier: Object) -> Object:
        stored = {data["version"]: data for data in earlier.get("releases", [])}
        releases = [release.as_data(stored.get(version, {})) for version, release in self.releases.items()]
        return {**earlier, "migrations": self.migrations, "releases": releases}
