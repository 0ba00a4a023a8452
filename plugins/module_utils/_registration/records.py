"""A record and its name, on either server."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

TEMPLATE = "ActorTemplate"
AX_KINDS = ("Workspace", "Gateway", "Model")

Side = Literal["ax", "substrate"]
# The order of writing. AX's records can be put back, and a new template cannot be taken back.
SIDES: tuple[Side, ...] = ("ax", "substrate")


def side_of(kind: str) -> Side:
    return "substrate" if kind == TEMPLATE else "ax"


@dataclass(frozen=True, order=True)
class Key:
    kind: str
    atespace: str
    name: str

    @property
    def side(self) -> Side:
        return side_of(self.kind)

    def as_result(self) -> dict[str, str]:
        return {"kind": self.kind, "atespace": self.atespace, "name": self.name}

    def __str__(self) -> str:
        return f"{self.kind} {self.atespace}/{self.name}"


@dataclass(frozen=True)
class Record:
    """Two are equal when they are the same record of a server, with the same content."""

    key: Key
    digest: str
    # The server's uid or creation time. Empty for a record that is only wanted.
    identity: str
    # With its defaults, and without what the server sets. It holds `env` values.
    message: Any = field(compare=False, repr=False)
    status: Any = field(default=None, compare=False, repr=False)
    # What to send of a wanted template. A probe's path is left out if the user left it out.
    request: Any = field(default=None, compare=False, repr=False)
    # Its digest if such a path has upstream's other default.
    other_digest: str = field(default="", compare=False)


@dataclass(frozen=True)
class Shift:
    """A write of a record. `before` is None for a new one, and `after` for a deleted one."""

    key: Key
    before: Record | None
    after: Record | None
    # An interrupted run replaced or deleted it, so what it was is no longer known.
    resumed: bool = False
