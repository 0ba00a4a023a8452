"""What the cluster remembers of the install. It lives in the inventory's notes, so one write changes all of it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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

    def undoing(self, previous: str) -> str:
        """What a rollback does with this upgrade. One within a version only moves nodes."""
        version = previous if self.source == self.target else self.source
        return f"goes back to {version}" if version else "gives it up"

    def as_data(self, earlier: Object | None) -> Object:
        """The unknown fields of `earlier` are kept if it is this same move."""
        kept = earlier if earlier and Move.from_data(earlier) == self else {}
        return {**kept, "kind": self.kind, "source": self.source, "target": self.target}

    @classmethod
    def from_data(cls, data: Object) -> Move:
        return cls(data["kind"], data["source"], data["target"])


@dataclass(frozen=True)
class Record:
    """A transition returns the next record, and changes nothing until `Run.save` is given that."""

    inventory: Inventory
    releases: Mapping[str, Release] = field(default_factory=dict)
    installed: str = ""
    # The version whose pools and atelet are still there, for a rollback.
    previous: str = ""
    move: Move | None = None
    # The installed version's images that have been ready together. Until then, a wrong one may be corrected.
    proven: Mapping[str, str] = field(default_factory=dict)
    torn_down: bool = False
    # Every migration file that an API server of ours may have run.
    migrations: Mapping[str, str] = field(default_factory=dict)
    # Which database it had, as `database_of` names it, from when a teardown sets out to remove its URL.
    database: str = ""
    # The ID of the backup whose restore is unfinished.
    restoring: str = ""

    @classmethod
    def read(cls, cluster: Cluster) -> Record:
        inventory = Inventory.read(cluster, INVENTORY, OWNER)
        if "state" not in inventory.notes:
            return cls(inventory)
        try:
            state, stored = json.loads(inventory.notes["state"]), unpack(inventory.notes["releases"])
            return cls(
                inventory,
                releases={data["version"]: Release.from_data(data) for data in stored["releases"]},
                installed=state["installed"],
                previous=state["previous"],
                move=Move.from_data(state["move"]) if state["move"] else None,
                proven=state["proven"],
                torn_down=state["tornDown"],
                migrations=stored["migrations"],
                database=state.get("database", ""),
                restoring=state.get("restoring", ""),
            )
        except (KeyError, TypeError, ValueError, zlib.error):
            raise Failure(
                f"The record in {INVENTORY} is damaged. Restore it, or delete it and run site.yml with the "
                "variables of the installed version."
            ) from None

    @property
    def current(self) -> Release | None:
        return None if self.torn_down else self.releases.get(self.installed)

    @property
    def is_unsaved(self) -> bool:
        return self.as_notes() != self.inventory.notes

    def converging(self, release: Release) -> Record:
        proven = {} if self.torn_down else self.proven
        record = self._with(release).migrating(release)
        return replace(record, installed=release.version, proven=proven, torn_down=False, database="")

    def found_ready(self, release: Release) -> Record:
        return replace(self, proven={**self.proven, **release.images}) if release.version == self.installed else self

    def moving(self, move: Move, target: Release) -> Record:
        return replace(self._with(target), move=move)

    def migrating(self, release: Release) -> Record:
        """Before its API server is written, since that migrates as soon as it starts."""
        return replace(self, migrations={**self.migrations, **release.migrations})

    def moved(self, move: Move) -> Record:
        if move.source == move.target:
            return self.move_dropped()
        previous = move.source if move.kind == "upgrade" else ""
        proven = self.releases[move.target].images
        return replace(self, installed=move.target, previous=previous, proven=proven, move=None)

    def move_dropped(self) -> Record:
        return replace(self, move=None)

    def retired(self) -> Record:
        return replace(self, previous="")

    def restore_begun(self, release: Release, backup: str, migrations: Mapping[str, str]) -> Record:
        """`migrations` are those that the saved database may have had."""
        return replace(self, migrations={**self.migrations, **migrations}, restoring=backup).converging(release)

    def restore_ended(self) -> Record:
        return replace(self, restoring="")

    def tearing_down(self, database: str) -> Record:
        return replace(self, database=database or self.database)

    def after_teardown(self) -> Record:
        return replace(self, torn_down=True, move=None, previous="", restoring="")

    def as_notes(self) -> dict[str, str]:
        notes = dict(self.inventory.notes)
        old_state = json.loads(notes["state"]) if "state" in notes else {}
        old_releases = unpack(notes["releases"]) if old_state else {}
        # Contents are compared, since another zlib can pack the same content differently.
        if (state := self._state(old_state)) != old_state:
            notes["state"] = json.dumps(state, sort_keys=True)
        if (releases := self._releases(old_releases)) != old_releases:
            notes["releases"] = pack(releases)
        return notes

    def _with(self, release: Release) -> Record:
        return replace(self, releases={**self.releases, release.version: release})

    def _state(self, earlier: Object) -> Object:
        """Written over `earlier`, so that the fields of a later release are kept."""
        return {
            **{key: value for key, value in earlier.items() if key not in ("database", "restoring")},
            **({"restoring": self.restoring} if self.restoring else {}),
            **({"database": self.database} if self.database else {}),
            "installed": self.installed,
            "previous": self.previous,
            "move": self.move.as_data(earlier.get("move")) if self.move else None,
            "proven": self.proven,
            "tornDown": self.torn_down,
        }

    def _releases(self, earlier: Object) -> Object:
        stored = {data["version"]: data for data in earlier.get("releases", [])}
        in_use = {self.installed, self.previous, *((self.move.source, self.move.target) if self.move else ())}
        releases = [self.releases[version].as_data(stored.get(version, {})) for version in sorted(in_use - {""})]
        return {**earlier, "migrations": self.migrations, "releases": releases}
