"""What we need to know of Substrate's actors, workers and tags, as plain values. It imports no gRPC library."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

GOLDEN_ATESPACE = "ate-golden"
# No pod has this UID, so draining it changes nothing. It shows whether the server implements that call.
NO_WORKER = "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True, order=True)
class Name:
    atespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.atespace}/{self.name}"


class Listed:
    """Reading a field that the proto lacks raises, since an empty value would turn a guard off with no word."""

    @classmethod
    def partial(cls, values: Mapping[str, Any], lacking: Mapping[str, Exception]) -> Self:
        record = cls.__new__(cls)
        vars(record).update(values, _lacking=lacking)
        return record

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise vars(self).get("_lacking", {}).get(name) or AttributeError(name)


@dataclass(frozen=True)
class Worker(Listed):
    # Opaque. It is what `drain_worker` takes.
    name: str
    namespace: str
    pool: str
    pod: str
    pod_uid: str
    node: str
    sandbox_class: str
    labels: dict[str, str]
    # ACTIVE, DRAINING or UNSPECIFIED.
    state: str
    # How many it hosts.
    actors: int
    # The most actors that it takes. It is 0 until the worker has reported, and None if the proto has no such field.
    capacity: int | None = None

    @property
    def has_reported(self) -> bool:
        """Until then it gets no actor."""
        return self.capacity != 0

    @property
    def has_room(self) -> bool:
        return self.actors < (1 if self.capacity is None else self.capacity)


@dataclass(frozen=True)
class Actor(Listed):
    name: Name
    uid: str
    template: Name
    # RUNNING, PAUSED, SUSPENDED, CRASHED and so on.
    state: str
    # These four are empty unless it is on a worker.
    worker_namespace: str
    worker_pool: str
    worker_pod: str
    node: str
    # Where a paused actor's only snapshot lies.
    snapshot_nodes: tuple[str, ...]
    snapshot_uri: str
    volumes: tuple[str, ...]
    # The templates under which its state was made. After it is repointed, these are not `template`.
    template_uids: frozenset[str] = field(default_factory=frozenset)


@dataclass(frozen=True)
class Tag(Listed):
    name: Name
    uid: str
    snapshot_uri: str
    # It seeds an actor only under this template.
    template_uids: frozenset[str] = field(default_factory=frozenset)
