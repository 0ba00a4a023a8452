"""The client of AX's `ax.v1alpha1.AX`, which has no TLS, no authentication and no reflection."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from .._core.errors import Failure
from .._kube.client.cluster import Cluster, concurrently
from .._kube.objects import Ref
from .channel import RpcError, open_channel
from .client import ONCE, READ, Allowed, Client, ProtoMismatch
from .schema import Message, Schema, field_of

PACKAGE = "ax.v1alpha1"
_SERVER = Ref("v1", "Service", "ax-server", "ax-system")
_KINDS = ("Workspace", "Gateway", "Model")
_ALLOWED: Allowed = {
    "ListTasks": READ,
    **{rpc: READ for kind in _KINDS for rpc in (f"Get{kind}", f"List{kind}s")},
    # Neither takes a precondition, so the caller reads again before it repeats one.
    **{rpc: ONCE for kind in _KINDS for rpc in (f"Update{kind}", f"Delete{kind}")},
}
_NOT_A_MESSAGE = b"\xff"
_TASK_PAGE, _MOST_PAGES = 1000, 1000


class Ax(Client):
    def probe(self, rpcs: Iterable[str]) -> None:
        """Bytes that no server can decode never reach a handler. Only an RPC that is missing says UNIMPLEMENTED."""

        def is_missing(rpc: str) -> bool:
            try:
                self._channel.call(self._path(rpc), _NOT_A_MESSAGE, READ)
            except RpcError as error:
                if error.code in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    raise
                return error.code == "UNIMPLEMENTED"
            return False

        names = sorted(rpcs)
        if missing := [rpc for rpc, absent in zip(names, concurrently(is_missing, names), strict=True) if absent]:
            raise self.lacks(missing)

    def lacks(self, rpcs: list[str]) -> ProtoMismatch:
        return ProtoMismatch(
            f"{self.title} has no {', '.join(rpcs)}, so it was built from another proto than the source's. "
            "Set registration_ax_commit (a module's commit) to the commit that it was built from."
        )

    def tasks(self, atespace: str) -> list[Message]:
        """Newest first, by offset: one that changes meanwhile can be missed."""
        found: list[Message] = []
        for _ in range(_MOST_PAGES):
            page = field_of(self.call("ListTasks", atespace=atespace, limit=_TASK_PAGE, offset=len(found)), "tasks")
            if not page:
                return found
            found += page
        raise Failure(f"{self.title} gave {_MOST_PAGES} pages of Tasks with no end.")


@contextlib.contextmanager
def connect_ax(cluster: Cluster, schema: Schema, endpoint: str = "") -> Iterator[Ax]:
    with open_channel(cluster, "AX", _SERVER, 8080, endpoint, lambda: None) as channel:
        yield Ax(channel, schema, f"{PACKAGE}.AX", _ALLOWED)
