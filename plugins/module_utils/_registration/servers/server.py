"""What registration needs of Substrate and of AX alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from ..._kube.client.cluster import concurrently
from ..._readiness.verdict import Verdict
from ..._upstream.schema import UnknownShape
from ..records import Key, Record, Shift, Side
from ..steps.decisions import Decision

_WORTH_A_LIST = 3


@dataclass(frozen=True)
class Objection:
    """Why a record of ours must not be deleted."""

    reason: str
    # Others depend on it, which no consent overrides.
    in_use: bool = False


def unknown_users(shape: UnknownShape) -> Objection:
    return Objection(f"what depends on it cannot be found. {shape} If nothing does, delete it by hand", in_use=True)


class Server(ABC):
    # How the server's proto was checked.
    proto_check: ClassVar[str]
    # Whether a write replaces whatever is there.
    overwrites: ClassVar[bool]

    @abstractmethod
    def get(self, key: Key) -> Record | None: ...

    @abstractmethod
    def find(self, kind: str, atespace: str, only: Collection[Key] | None = None) -> list[Record]:
        """An empty atespace means all."""

    @abstractmethod
    def obstacles(self, steps: list[Decision], planned_atespaces: Collection[str]) -> list[str]:
        """What would make these writes fail."""

    @abstractmethod
    def put(self, record: Record) -> Record | None:
        """Returns the record as stored, or None if the reply is no proof of that."""

    @abstractmethod
    def objections(self, records: list[Record], consent: bool) -> dict[Key, Objection]: ...

    @abstractmethod
    def delete(self, record: Record) -> None: ...

    @abstractmethod
    def judge(self, records: list[Record]) -> dict[Key, Verdict]: ...

    def caveats(self, shifts: list[Shift]) -> dict[Key, str]:
        """What these writes leave as it was, though their outcomes suggest otherwise."""
        return {}

    def read(self, keys: Collection[Key], expected: Collection[Key] = ()) -> dict[Key, Record]:
        """One listing for each kind that has several. An `expected` record that it misses is asked for by name."""
        groups = [{key for key in keys if key.kind == kind} for kind in sorted({key.kind for key in keys})]
        large = [group for group in groups if len(group) >= _WORTH_A_LIST]
        found = {record.key: record for records in concurrently(self._list, large) for record in records}
        listed = set().union(*large)
        missed = [key for key in keys if key not in found and (key not in listed or key in expected)]
        return found | {record.key: record for record in concurrently(self.get, missed) if record}

    def _list(self, group: set[Key]) -> list[Record]:
        first = min(group)
        return self.find(first.kind, first.atespace if first.atespace == max(group).atespace else "", group)


def caveats(servers: Mapping[Side, Server], shifts: list[Shift]) -> dict[Key, str]:
    found: dict[Key, str] = {}
    for side, server in servers.items():
        found |= server.caveats([shift for shift in shifts if shift.key.side == side])
    return found
