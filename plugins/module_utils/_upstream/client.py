"""Calls by name, held to a fixed list. Substrate's server has a debug RPC that erases everything."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

from .._core.errors import Failure
from .._core.libraries import may_be_missing
from .channel import Channel, RpcError
from .schema import Message, Schema, UnknownShape

with may_be_missing():
    from google.protobuf.message import DecodeError

# For each RPC, the status codes after which sending it again is safe.
Allowed = Mapping[str, tuple[str, ...]]
READ = ("UNAVAILABLE",)
ONCE: tuple[str, ...] = ()


class ProtoMismatch(Failure):
    """The server does not speak the source's proto."""


def require_rpc(schema: Schema, service: str, rpc: str) -> None:
    if f"rpc {service}/{rpc}" not in schema.outline:
        raise UnknownShape(f"The source's proto has no RPC {service}/{rpc}.")


class Client:
    def __init__(self, channel: Channel, schema: Schema, service: str, allowed: Allowed) -> None:
        self.schema, self.title = schema, channel.title
        self._channel, self._service, self._allowed = channel, service, allowed
        self._hide: Callable[[str], str] = str

    def hiding(self, hide: Callable[[str], str]) -> Self:
        """The same client, which passes the server's error messages through `hide`."""
        other = copy.copy(self)
        other._hide = hide
        return other

    def has(self, rpc: str) -> bool:
        return f"rpc {self._service}/{rpc}" in self.schema.outline

    def require(self, rpc: str) -> None:
        require_rpc(self.schema, self._service, rpc)

    def call(self, rpc: str, **fields: Any) -> Message:
        path = self._path(rpc)
        self.require(rpc)
        request, reply = self.schema.rpc(self._service, rpc)
        try:
            sent = request(**fields).SerializeToString()
        except ValueError:
            raise UnknownShape(
                f"In the source's proto, the request of {rpc} has other fields than this collection sends."
            ) from None
        try:
            return reply.FromString(self._channel.call(path, sent, self._allowed[rpc], self._hide))
        except DecodeError:
            raise Failure(
                f"The reply of {self.title} to {rpc} does not fit the source's proto. "
                "Check that the server was built from the commit that you gave."
            ) from None

    def find(self, rpc: str, **fields: Any) -> Message | None:
        """Only NOT_FOUND means absent."""
        try:
            return self.call(rpc, **fields)
        except RpcError as error:
            if error.code != "NOT_FOUND":
                raise
            return None

    def _path(self, rpc: str) -> str:
        if rpc not in self._allowed:
            raise Failure(f"{rpc} is not among the RPCs that this client may send to {self.title}.")
        return f"/{self._service}/{rpc}"
