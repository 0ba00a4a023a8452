"""The client of Substrate's `ateapi.Control`.

    with open_source(pin) as source:
        schema = load_schema(source, SUBSTRATE_PROTO)
    with connect_substrate(cluster, schema, INSTALLER) as substrate:
        substrate.check_health()
        workers = substrate.workers()

Connecting raises `Unreachable` if there is nothing to call, and a call raises `RpcError`. A write first proves that the
server was built from the same proto. A field that the proto lacks raises `UnknownShape` when it is read, or at once if
the caller names it, as in `substrate.workers("pod_uid")`.
"""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .._core.errors import Failure
from .._kube.client.cluster import Cluster
from .._kube.objects import Ref
from .channel import RpcError, open_channel
from .client import ONCE, READ, Allowed, Client, ProtoMismatch, require_rpc
from .outline import Difference, differences
from .reflection import reflected_outline
from .schema import Message, Schema, field_of
from .substrate_access import substrate_security
from .substrate_fields import ACTOR, TAG, WORKER, Readers, can_read, name_in, read, require
from .substrate_records import Actor, Name, Tag, Worker

SERVICE = "ateapi.Control"
_API = Ref("v1", "Service", "api", "ate-system")
_MOST_DIFFERENCES = 20
_LISTS = dict.fromkeys(("ListAtespaces", "ListActorTemplates", "ListActors", "ListWorkers", "ListTags"), READ)

REGISTRATION: Allowed = {
    **_LISTS,
    "GetActorTemplate": READ,
    # A repeat of either could meet a record that someone else made in between.
    "CreateActorTemplate": ONCE,
    "DeleteActorTemplate": ONCE,
}
INSTALLER: Allowed = {
    **_LISTS,
    **dict.fromkeys(("GetActor", "GetWorker"), READ),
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
                heading = (
                    f"{self.title} was built from another proto than the source's. Set substrate_commit and "
                    "substrate_tree (a module's commit and tree) to those that it was built from. These differ:"
                )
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
        return {name_in(found.metadata): found for found in listed}

    def actors(self, *needed: str) -> list[Actor]:
        """In every atespace. A listing can miss an actor that changes meanwhile."""
        require(ACTOR, needed, self.schema.message("ateapi.Actor")())
        listed = (read(Actor, ACTOR, found) for found in self.pages("ListActors", "actors"))
        return list({actor.name: actor for actor in listed}.values())

    def workers(self, *needed: str) -> list[Worker]:
        require(WORKER, needed, self.schema.message("ateapi.Worker")())
        readers = self._worker_readers()
        listed = (read(Worker, readers, found) for found in self.pages("ListWorkers", "workers"))
        return list({worker.name: worker for worker in listed}.values())

    def actor(self, name: Name) -> Actor | None:
        found = self.find("GetActor", actor={"atespace": name.atespace, "name": name.name})
        return None if found is None else read(Actor, ACTOR, found)

    def worker(self, name: str) -> Worker | None:
        found = self.find("GetWorker", worker={"name": name})
        return None if found is None else read(Worker, self._worker_readers(), found)

    def drain_worker(self, name: str) -> bool:
        """False if the worker has gone. There is no way to undo it."""
        return self.find("DrainWorker", worker={"name": name}) is not None

    def tags(self, *, required: bool = False) -> list[Tag]:
        """A report goes without them if the proto cannot list them. A guard says that they are `required`."""
        if not required and not self.has("ListTags"):
            return []
        return [read(Tag, TAG, found) for found in self.pages("ListTags", "tags")]

    def pages(self, rpc: str, items: str, **fields: Any) -> Iterator[Message]:
        token, seen = "", set()
        while token not in seen:
            seen.add(token)
            page = self.call(rpc, page_token=token, **fields)
            yield from field_of(page, items)
            if not (token := page.next_page_token):
                return
        raise Failure(f"{self.title} gave the same page of {rpc} twice.")

    def _worker_readers(self) -> Readers:
        """Where workers do not count their own actors, a listing does."""
        if can_read(WORKER, "actors", self.schema.message("ateapi.Worker")()):
            return WORKER
        hosted = functools.cache(lambda: Counter((each.worker_namespace, each.worker_pod) for each in self.actors()))
        return {**WORKER, "actors": lambda worker: hosted()[WORKER["namespace"](worker), WORKER["pod"](worker)]}


def require_guards_of_a_move(schema: Schema) -> None:
    """Raises `UnknownShape` if a version lacks what keeps its actors safe while nodes are drained."""
    for rpc in ("ListWorkers", "ListActors", "GetWorker", "GetActor", "ListActorTemplates", "DrainWorker"):
        require_rpc(schema, SERVICE, rpc)
    require(WORKER, ("name", "namespace", "pod", "pod_uid", "node", "state"), schema.message("ateapi.Worker")())
    of_actors = ("name", "state", "worker_namespace", "worker_pod", "snapshot_nodes")
    require(ACTOR, of_actors, schema.message("ateapi.Actor")())


@contextlib.contextmanager
def connect_substrate(cluster: Cluster, schema: Schema, allowed: Allowed, endpoint: str = "") -> Iterator[Substrate]:
    with open_channel(cluster, "Substrate", _API, 443, endpoint, lambda: substrate_security(cluster)) as channel:
        yield Substrate(channel, schema, SERVICE, allowed)
