"""The client of Substrate's `ateapi.Control`.

    with open_source(pin) as source:
        schema = load_schema(source, SUBSTRATE_PROTO)
    with connect_substrate(cluster, schema, INSTALLER) as substrate:
        substrate.check_health()
        workers = substrate.workers()

Connecting raises `Unreachable` if there is nothing to call, and a call raises `RpcError`. A write first proves that the
server was built from the same proto.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from .._core.errors import Failure
from .._kube.client.cluster import Cluster
from .._kube.objects import Ref
from .channel import RpcError, open_channel
from .client import ONCE, READ, Allowed, Client, ProtoMismatch
from .outline import Difference, differences
from .reflection import reflected_outline
from .schema import Message, Schema, UnknownShape, field_of
from .substrate_access import substrate_security
from .substrate_records import Actor, Name, Tag, Worker

SERVICE = "ateapi.Control"
_API = Ref("v1", "Service", "api", "ate-system")
_MOST_DIFFERENCES = 20
_LISTS = dict.fromkeys(("ListAtespaces", "ListActorTemplates", "ListActors", "ListWorkers"), READ)

REGISTRATION: Allowed = {
    **_LISTS,
    "GetActorTemplate": READ,
    # A repeat of either could meet a record that someone else made in between.
    "CreateActorTemplate": ONCE,
    "DeleteActorTemplate": ONCE,
}
INSTALLER: Allowed = {
    **_LISTS,
    **dict.fromkeys(("GetActor", "GetWorker", "ListWorkerActorAssignments", "ListTags"), READ),
    "CreateAtespace": ("UNAVAILABLE",),
    "DrainWorker": ("UNAVAILABLE", "ABORTED"),
}


class Substrate(Client):
    _verified = False

    def proto_differences(self) -> list[Difference]:
        """From the source's proto to the server's."""
        return differences(self.schema.outline, reflected_outline(self._channel, SERVICE))

    def verify_proto(self) -> None:
        if not self._verified:
            lines = [found.describe("the source", "the server") for found in self.proto_differences()]
            if len(lines) > _MOST_DIFFERENCES:
                lines[_MOST_DIFFERENCES:] = [f"and {len(lines) - _MOST_DIFFERENCES} more"]
            if lines:
                heading = f"{self.title} was built from another proto than the source's. Use its commit and tree:"
                raise ProtoMismatch("\n- ".join([heading, *lines]))
            self._verified = True

    def call(self, rpc: str, **fields: Any) -> Message:
        if rpc in self._allowed and not rpc.startswith(("Get", "List")):
            self.verify_proto()
        return super().call(rpc, **fields)

    def check_health(self) -> None:
        """An authenticated call that reads the database."""
        self.call("ListAtespaces", page_size=1)

    def atespaces(self) -> set[str]:
        return {found.metadata.name for found in self.pages("ListAtespaces", "atespaces")}

    def create_atespace(self, name: str) -> bool:
        """Whether this call made it."""
        try:
            self.call("CreateAtespace", atespace={"metadata": {"name": name}})
        except RpcError as error:
            if error.code != "ALREADY_EXISTS":
                raise
            return False
        return True

    def templates(self, atespace: str = "") -> dict[Name, Message]:
        """Whole messages. Their `env` values must never be shown."""
        listed = self.pages("ListActorTemplates", "actor_templates", atespace=atespace)
        return {_name(found.metadata): found for found in listed}

    def actors(self) -> list[Actor]:
        """In every atespace. A listing can miss an actor that changes meanwhile."""
        return list({actor.name: actor for actor in map(_actor, self.pages("ListActors", "actors"))}.values())

    def workers(self) -> list[Worker]:
        return list({worker.name: worker for worker in map(_worker, self.pages("ListWorkers", "workers"))}.values())

    def actor(self, name: Name) -> Actor | None:
        found = self.find("GetActor", actor={"atespace": name.atespace, "name": name.name})
        return None if found is None else _actor(found)

    def worker(self, name: str) -> Worker | None:
        found = self.find("GetWorker", worker={"name": name})
        return None if found is None else _worker(found)

    def actors_on(self, worker: str) -> list[Name]:
        listed = self.pages("ListWorkerActorAssignments", "actor_assignments", worker={"name": worker})
        return [_name(field_of(found, "actor")) for found in listed]

    def drain_worker(self, name: str) -> bool:
        """False if the worker has gone. There is no way to undo it."""
        return self.find("DrainWorker", worker={"name": name}) is not None

    def tags(self) -> list[Tag]:
        return [
            Tag(_name(found.metadata), found.metadata.uid, field_of(found, "status", "snapshot", "snapshot_uri"))
            for found in self.pages("ListTags", "tags")
        ]

    def pages(self, rpc: str, items: str, **fields: Any) -> Iterator[Message]:
        token, seen = "", set()
        while token not in seen:
            seen.add(token)
            page = self.call(rpc, page_token=token, **fields)
            yield from field_of(page, items)
            if not (token := page.next_page_token):
                return
        raise Failure(f"{self.title} gave the same page of {rpc} twice.")


@contextlib.contextmanager
def connect_substrate(cluster: Cluster, schema: Schema, allowed: Allowed, endpoint: str = "") -> Iterator[Substrate]:
    with open_channel(cluster, "Substrate", _API, 443, endpoint, lambda: substrate_security(cluster)) as channel:
        yield Substrate(channel, schema, SERVICE, allowed)


def _name(message: Message) -> Name:
    return Name(field_of(message, "atespace"), field_of(message, "name"))


def _if_known(otherwise: Any, message: Message, *path: str) -> Any:
    """For a field that is only reported, and that older protos lack."""
    try:
        return field_of(message, *path)
    except UnknownShape:
        return otherwise


def _state(status: Message) -> str:
    number = field_of(status, "state")
    value = status.DESCRIPTOR.fields_by_name["state"].enum_type.values_by_number.get(number)
    return str(value.name).rpartition("_STATE_")[2] if value else f"state {number}"


def _worker(found: Message) -> Worker:
    status = field_of(found, "status")
    return Worker(
        name=field_of(found, "metadata", "name"),
        namespace=field_of(found, "worker_namespace"),
        pool=field_of(found, "worker_pool"),
        pod=field_of(found, "worker_pod"),
        pod_uid=field_of(found, "worker_pod_uid"),
        node=field_of(found, "node_name"),
        sandbox_class=field_of(found, "sandbox_class"),
        labels=dict(field_of(found, "labels")),
        state=_state(status),
        actors=_if_known(0, status, "allocated", "actors"),
        capacity=_if_known(None, status, "capacity", "actors"),
    )


def _actor(found: Message) -> Actor:
    status = field_of(found, "status")
    worker = field_of(status, "worker_assignment")
    return Actor(
        name=_name(found.metadata),
        uid=found.metadata.uid,
        template=_name(field_of(found, "actor_template")),
        state=_state(status),
        worker_namespace=field_of(worker, "worker_namespace"),
        worker_pool=field_of(worker, "worker_pool"),
        worker_pod=field_of(worker, "worker_pod"),
        node=field_of(worker, "node_name"),
        snapshot_nodes=tuple(field_of(status, "local_snapshot_info|local_snapshot", "node_vms_with_local_snapshots")),
        snapshot_uri=_if_known("", status, "external_snapshot", "snapshot_uri"),
        volumes=tuple(field_of(volume, "storage_volume_id") for volume in field_of(status, "actor_volumes")),
    )
