"""What a role or a module asks for, as typed values. It imports no gRPC library."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._core.inputs import Input
from ..._upstream.source import AX, Pin, read_pin, read_substrate_pin
from ..records import SIDES, Key, Side
from .documents import read_documents

LISTS: dict[Side, str] = {"substrate": "registration_actor_templates", "ax": "registration_ax"}


@dataclass(frozen=True)
class Target:
    """One server, and what is wanted of it."""

    side: Side
    pin: Pin
    endpoint: str
    documents: list[Input] = field(default_factory=list, repr=False)
    # The documents are all of the owner's records there, so any other is removed.
    complete: bool = False
    # A module takes only its own kind.
    kind: str = ""


@dataclass(frozen=True)
class RecordsRequest:
    owner: str
    adopt: bool = False
    wait: bool = True
    timeout: int | None = None
    # For `state: absent`.
    absent: tuple[Key, ...] = ()
    consent: bool = False
    # The same run installs Substrate, and makes these atespaces.
    installs_substrate: bool = False
    atespaces: tuple[str, ...] = ()


def read_owner(source: Input, required: bool = True) -> str:
    meaning = "at most 63 letters, digits, dots, hyphens and underscores"
    return source.matching(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,62}", meaning, required=required)


def read_endpoint(source: Input) -> str:
    return source.matching(r"([-A-Za-z0-9_.]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}", "host:port, with no scheme")


def read_targets(variables: Input) -> dict[Side, Target]:
    """A list that is unset leaves its records alone. Only `[]` says that there should be none."""
    pins = {"substrate": read_substrate_pin(variables), "ax": read_pin(variables, AX)}
    targets = {}
    for side in SIDES:
        listed, endpoint = variables[LISTS[side]], read_endpoint(variables[f"registration_{side}_endpoint"])
        documents = list(read_documents(listed)) if listed.given else []
        targets[side] = Target(side, pins[side], endpoint, documents, complete=listed.given)
    return targets
