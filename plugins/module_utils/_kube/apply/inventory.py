"""An owner's record of its objects, in a ConfigMap. `docs/dev/stored-formats.md` gives the format."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..._core.errors import Failure
from ..client.cluster import Cluster
from ..jobs import job_end
from ..objects import DOMAIN, Object, Ref, dig
from .plan import Change

LABELS = {f"{DOMAIN}/inventory": "true"}
MOST_OBJECTS = 20_000
_PLAIN, _COMPRESSED = "1", "1+gzip"
_KEY, _COMPRESSED_KEY = "inventory.json", "inventory.json.gz"
# A little under a ConfigMap's 1 MiB.
_LARGEST = 1_040_000
# What an entry gains, once compressed, when its UID is known.
_UID_BYTES = 26
_ENTRY_KEYS = ("apiVersion", "kind", "namespace", "name", "layer", "uid", "pruning", "run", "completed")


@dataclass(frozen=True)
class Entry:
    layer: str
    # Empty from when an object is recorded until it has been written.
    uid: str = ""
    # A run has set out to delete it, and its request may still be on the way.
    pruning: bool = False
    # For a Job that removes itself: which manifest it ran, unless it is known to have failed.
    run: str = ""
    # A run has seen that Job succeed. It is no reason to write, since events say the same for a while.
    completed: bool = field(default=False, compare=False)


@dataclass
class Inventory:
    ref: Ref
    owner: str
    entries: dict[Ref, Entry] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    live: Object | None = None
    # What a later release has added, to the whole and to entries.
    _unknown: Object = field(default_factory=dict)
    _unknown_of: dict[Ref, Object] = field(default_factory=dict)

    @classmethod
    def read(cls, cluster: Cluster, ref: Ref, owner: str) -> Inventory:
        return cls.of(ref, owner, cluster.get(ref))

    @classmethod
    def of(cls, ref: Ref, owner: str, live: Object | None) -> Inventory:
        inventory = cls(ref, owner, live=live)
        if inventory.live:
            inventory._parse(inventory.live)
        return inventory

    @property
    def uids(self) -> dict[Ref, str]:
        return {ref: entry.uid for ref, entry in self.entries.items()}

    def uid_of(self, ref: Ref) -> str:
        """Empty unless the object is known to have existed, and no run has set out to delete it."""
        entry = self.entries.get(ref)
        return entry.uid if entry and not entry.pruning else ""

    def lacks(self, changes: Iterable[Change]) -> bool:
        return any(self.entries.get(ref) != entry for ref, entry in _entries(changes))

    def record(self, changes: Iterable[Change]) -> None:
        for ref, entry in _entries(changes):
            self.entries.pop(ref, None)  # An equal key would keep its old API version.
            self.entries[ref] = entry

    def require_room(self, changes: Iterable[Change]) -> None:
        """Objects that will be pruned count too, since they stay on record until they are gone."""
        entries = {**self.entries, **dict(_entries(changes))}
        text = replace(self, entries={ref: Entry(entry.layer) for ref, entry in entries.items()})._text()
        size = len(text) if len(text) < _LARGEST / 2 else len(gzip.compress(text.encode()))
        if len(entries) > MOST_OBJECTS or size + len(entries) * _UID_BYTES > _LARGEST:
            raise Failure(
                f"The inventory {self.ref} cannot hold {len(entries)} objects, so nothing was changed. It holds at "
                f"most {MOST_OBJECTS}, and fewer if their names are long and unlike each other. Split the set."
            )

    def unsaved(self) -> Object | None:
        """A merge patch for the ConfigMap, or None if that is up to date."""
        text = self._text()
        if self.live and (text == (stored := _stored_text(self.live)) or json.loads(text) == json.loads(stored)):
            return None
        if len(text) <= _LARGEST:
            return {"data": {"format": _PLAIN, _KEY: text}, "binaryData": {_COMPRESSED_KEY: None}}
        packed = base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()
        return {"data": {"format": _COMPRESSED, _KEY: None}, "binaryData": {_COMPRESSED_KEY: packed}}

    def _text(self) -> str:
        objects = [
            {
                "apiVersion": ref.api_version,
                "kind": ref.kind,
                "namespace": ref.namespace,
                "name": ref.name,
                "layer": entry.layer,
                "uid": entry.uid,
                **({"pruning": True} if entry.pruning else {}),
                **({"run": entry.run} if entry.run else {}),
                **({"completed": True} if entry.completed else {}),
                **self._unknown_of.get(ref, {}),
            }
            for ref, entry in sorted(self.entries.items(), key=lambda item: (str(item[0]), item[0].group))
        ]
        record = {"owner": self.owner, "notes": dict(sorted(self.notes.items())), "objects": objects, **self._unknown}
        return json.dumps(record, separators=(",", ":"))

    def _parse(self, live: Object) -> None:
        if (stored := dig(live, "data", "format")) not in (None, _PLAIN, _COMPRESSED):
            raise Failure(
                f"The inventory {self.ref} has format {stored}, and this release reads only formats {_PLAIN} and "
                f"{_COMPRESSED}. Upgrade the collection."
            )
        try:
            self._unknown = record = dict(json.loads(_stored_text(live)))
            owner, self.notes = record.pop("owner"), dict(record.pop("notes"))
            for item in record.pop("objects"):
                ref = Ref(item["apiVersion"], item["kind"], item["name"], item["namespace"])
                self.entries[ref] = Entry(
                    item["layer"],
                    item["uid"],
                    bool(item.get("pruning")),
                    item.get("run", ""),
                    bool(item.get("completed")),
                )
                self._unknown_of[ref] = {key: value for key, value in item.items() if key not in _ENTRY_KEYS}
        except (KeyError, TypeError, ValueError, OSError, EOFError, zlib.error):
            raise Failure(
                f"The inventory {self.ref} is damaged. Restore it, or delete it: the next run then records the "
                "objects that are still wanted, and leaves any others."
            ) from None
        if owner != self.owner:
            raise Failure(f"The inventory {self.ref} belongs to {owner}, not to {self.owner}.")


def run_digest(job: Object, uid: str) -> str:
    """With the UID, so that it cannot speak for a Job that an older release has made since."""
    return hashlib.sha256(json.dumps([uid, job], sort_keys=True).encode()).hexdigest()[:16]


def _stored_text(live: Object) -> str:
    if dig(live, "data", "format") == _COMPRESSED:
        return gzip.decompress(base64.b64decode(live["binaryData"][_COMPRESSED_KEY])).decode()
    return str(live["data"][_KEY])


def _entries(changes: Iterable[Change]) -> Iterable[tuple[Ref, Entry]]:
    for change in changes:
        if change.wanted and not change.wanted.shared:
            uid = "" if change.recreate else dig(change.live, "metadata", "uid") or ""
            job = change.wanted.runs_once
            if job and uid and change.live and (end := job_end(change.live)) != "failed":
                yield change.ref, Entry(change.layer, uid, run=run_digest(job, uid), completed=bool(end))
            else:
                yield change.ref, Entry(change.layer, uid)
