"""An owner's record of its objects, in a ConfigMap. `docs/architecture.md` gives the format."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._core.errors import Failure
from ..client.cluster import Cluster
from ..objects import DOMAIN, Object, Ref, dig, skeleton
from .plan import Change

FORMAT = "1"
LABEL = f"{DOMAIN}/inventory"
_KEY = "inventory.json"


@dataclass(frozen=True)
class Entry:
    layer: str
    # Empty from when an object is recorded until it has been written.
    uid: str = ""


@dataclass
class Inventory:
    ref: Ref
    owner: str
    entries: dict[Ref, Entry] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    live: Object | None = None

    @classmethod
    def read(cls, cluster: Cluster, ref: Ref, owner: str) -> Inventory:
        inventory = cls(ref, owner, live=cluster.get(ref))
        if inventory.live:
            inventory._parse(inventory.live.get("data") or {})
        return inventory

    @property
    def uids(self) -> dict[Ref, str]:
        return {ref: entry.uid for ref, entry in self.entries.items()}

    def lacks(self, changes: Iterable[Change]) -> bool:
        return any(self.entries.get(ref) != entry for ref, entry in _entries(changes))

    def record(self, changes: Iterable[Change]) -> None:
        for ref, entry in _entries(changes):
            self.entries.pop(ref, None)  # An equal key would keep its old API version.
            self.entries[ref] = entry

    def save(self, cluster: Cluster) -> None:
        objects = [
            {
                "apiVersion": ref.api_version,
                "kind": ref.kind,
                "namespace": ref.namespace,
                "name": ref.name,
                **vars(entry),
            }
            for ref, entry in sorted(self.entries.items(), key=lambda item: (str(item[0]), item[0].group))
        ]
        record = {"owner": self.owner, "notes": dict(sorted(self.notes.items())), "objects": objects}
        data = {"format": FORMAT, _KEY: json.dumps(record, separators=(",", ":"))}
        if dig(self.live, "data") != data:
            self.live = cluster.apply({**skeleton(self.ref, labels={LABEL: "true"}), "data": data})

    def _parse(self, data: dict[str, str]) -> None:
        if data.get("format", FORMAT) != FORMAT:
            raise Failure(
                f"The inventory {self.ref} has format {data['format']}, and this release reads only format {FORMAT}. "
                "Upgrade the collection."
            )
        try:
            record = json.loads(data[_KEY])
            owner, self.notes = record["owner"], dict(record["notes"])
            for item in record["objects"]:
                ref = Ref(item["apiVersion"], item["kind"], item["name"], item["namespace"])
                self.entries[ref] = Entry(item["layer"], item["uid"])
        except (KeyError, TypeError, ValueError):
            raise Failure(
                f"The inventory {self.ref} is damaged. Restore it, or delete it: the next run then records the "
                "objects that are still wanted, and leaves any others."
            ) from None
        if owner != self.owner:
            raise Failure(f"The inventory {self.ref} belongs to {owner}, not to {self.owner}.")


def _entries(changes: Iterable[Change]) -> Iterable[tuple[Ref, Entry]]:
    for change in changes:
        if change.wanted and not change.wanted.shared:
            uid = "" if change.recreate else dig(change.live, "metadata", "uid") or ""
            yield change.ref, Entry(change.layer, uid)
