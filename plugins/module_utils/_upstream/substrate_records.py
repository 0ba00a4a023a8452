"""What we need to know of Substrate's actors, workers and tags, as plain values. It imports no gRPC library."""

from __future__ import annotations

from dataclasses import dataclass

GOLDEN_ATESPACE = "ate-golden"


@dataclass(frozen=True, order=True)
class Name:
    atespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.atespace}/{self.name}"


@dataclass(frozen=True)
class Worker:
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
    # For reports only: an older proto always gives 0.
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
class Actor:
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


@dataclass(frozen=True)
class Tag:
    name: Name
    uid: str
    snapshot_uri: str
