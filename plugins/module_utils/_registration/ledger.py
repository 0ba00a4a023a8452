"""Who owns which record. Neither server has labels, so this is kept in one ConfigMap for the whole cluster."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from .._core.errors import Failure
from .._kube.apply.writer import Writer
from .._kube.client.cluster import Cluster
from .._kube.client.http import Conflict
from .._kube.objects import Object, annotations_of, dig
from .._upstream.ledger_place import FORMAT, KEY, LABELS, LEDGER, RESTORING, rows_of
from .records import Key

# About 1 MiB, a ConfigMap's limit.
_LARGEST = 1_040_000
# What an entry can gain between its intent and its confirmation.
_GROWTH = 150


@dataclass(frozen=True)
class Entry:
    owner: str
    proto: str
    # Of what was wanted. With `identity`, it is empty until a create is confirmed.
    digest: str = ""
    identity: str = ""
    # The digest of a write that may be under way.
    intent: str = ""
    # The digest of what the server made of it, if it filled in more than the known defaults.
    stored: str = ""


@dataclass
class Ledger:
    entries: dict[Key, Entry] = field(default_factory=dict)
    _live: Object | None = None

    @classmethod
    def read(cls, cluster: Cluster) -> Ledger:
        live = cluster.get(LEDGER)
        return cls(_parse(live.get("data") or {}) if live else {}, live)

    def refuse_during_restore(self) -> None:
        if backup := annotations_of(self._live).get(RESTORING):
            raise Failure(
                f"The restore of the backup {backup} is unfinished, so no record was changed. Run restore.yml to "
                f"finish it. If that Substrate is gone for good, remove the annotation {RESTORING} from {LEDGER}."
            )

    def keys_of(self, owner: str) -> list[Key]:
        return [key for key, entry in self.entries.items() if entry.owner == owner]

    def set(self, key: Key, entry: Entry | None) -> None:
        if entry:
            self.entries[key] = entry
        else:
            self.entries.pop(key, None)

    def check_room(self) -> None:
        unconfirmed = sum(bool(entry.intent) for entry in self.entries.values())
        if sum(map(len, self._data().values())) + unconfirmed * _GROWTH > _LARGEST:
            raise Failure(f"The ledger ({LEDGER}) cannot hold {len(self.entries)} records, so nothing was changed.")

    def unsaved(self) -> dict[str, str] | None:
        data = self._data()
        return None if dig(self._live, "data") == data or not (self._live or self.entries) else data

    def save(self, writer: Writer) -> None:
        if not (data := self.unsaved()):
            return
        try:
            self._live = writer.store(LEDGER, self._live, {"data": data}, LABELS, by_update=True)
        except Conflict:
            raise Failure(f"Someone else changed the ledger ({LEDGER}) meanwhile. It is safe to run again.") from None

    def _data(self) -> dict[str, str]:
        """Written over what is stored, so that unknown fields outlast any change of an Entry."""
        stored: dict[str, str] = dig(self._live, "data") or {}
        before = _rows(stored) if stored else {}
        rows = {key: _row(key, entry, before.get(key, {})) for key, entry in sorted(self.entries.items())}
        if stored and rows == before:
            return stored
        lines = (json.dumps(row, separators=(",", ":")) for row in rows.values())
        return {**stored, "format": FORMAT, KEY: "[\n" + ",\n".join(lines) + "\n]\n"}


def _parse(data: dict[str, str]) -> dict[Key, Entry]:
    if data.get("format", FORMAT) != FORMAT:
        raise Failure(
            f"The ledger ({LEDGER}) has format {data['format']}, and this release reads only format {FORMAT}. "
            "Upgrade the collection."
        )
    try:
        return {key: _entry(row) for key, row in _rows(data).items()}
    except (KeyError, TypeError, ValueError, AttributeError):
        raise Failure(
            f"The ledger ({LEDGER}) is damaged. Restore it, or delete it and let each owner run once with "
            "agentinfra_adopt."
        ) from None


def _rows(data: dict[str, str]) -> dict[Key, Object]:
    return {Key(*names): row for names, row in rows_of(data).items()}


def _entry(row: Object) -> Entry:
    return Entry(
        owner=row["owner"],
        proto=row["proto"],
        digest=row.get("digest", ""),
        identity=row.get("identity", ""),
        intent=row.get("intent", ""),
        stored=row.get("stored", ""),
    )


def _row(key: Key, entry: Entry, earlier: Object) -> Object:
    names = {"kind": key.kind, "atespace": key.atespace, "name": key.name}
    fields = {
        "owner": entry.owner,
        "proto": entry.proto,
        "digest": entry.digest,
        "identity": entry.identity,
        "intent": entry.intent,
        "stored": entry.stored,
    }
    unknown = {name: value for name, value in earlier.items() if name not in names and name not in fields}
    return {**names, **{name: text for name, text in fields.items() if text}, **unknown}
