"""Reads Substrate's messages into plain values. Upstream's protos differ, so a field is required only where it is used.

A field that is only reported is empty if the proto lacks it. Any other raises `UnknownShape` when a caller reads it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from .schema import Message, UnknownShape, field_of
from .substrate_records import Listed, Name

Readers = Mapping[str, Callable[[Message], Any]]
_Kind = TypeVar("_Kind", bound=Listed)


def name_in(message: Message) -> Name:
    return Name(field_of(message, "atespace"), field_of(message, "name"))


def read(kind: type[_Kind], readers: Readers, message: Message) -> _Kind:
    values, lacking = {}, {}
    for name, reader in readers.items():
        try:
            values[name] = reader(message)
        except UnknownShape as shape:
            lacking[name] = shape
    return kind.partial(values, lacking)


def require(readers: Readers, names: Iterable[str], empty: Message) -> None:
    """For a caller that must find out now, and not only once there is a record to read."""
    for name in names:
        readers[name](empty)


def can_read(readers: Readers, name: str, empty: Message) -> bool:
    return _if_known(None, readers[name])(empty) is not None


def _at(*path: str) -> Callable[[Message], Any]:
    return lambda message: field_of(message, *path)


def _if_known(otherwise: Any, reader: Callable[[Message], Any]) -> Callable[[Message], Any]:
    def lenient(message: Message) -> Any:
        try:
            return reader(message)
        except UnknownShape:
            return otherwise

    return lenient


def _template_uids(snapshot: str, own: str) -> Callable[[Message], frozenset[str]]:
    """Upstream has kept this in the status, in its snapshot, and in both."""

    def reader(message: Message) -> frozenset[str]:
        found = set()
        with contextlib.suppress(UnknownShape):
            found.add(field_of(message, "status", own))
        try:
            found.add(field_of(message, "status", snapshot, "actor_template_uid"))
        except UnknownShape:
            if not found:
                raise
        return frozenset(found - {""})

    return reader


def _state(message: Message) -> str:
    number = field_of(message, "status", "state")
    value = message.status.DESCRIPTOR.fields_by_name["state"].enum_type.values_by_number.get(number)
    return str(value.name).rpartition("_STATE_")[2] if value else f"state {number}"


def _snapshot_nodes(actor: Message) -> tuple[str, ...]:
    return tuple(field_of(actor, "status", "local_snapshot_info|local_snapshot", "node_vms_with_local_snapshots"))


def _volumes(actor: Message) -> tuple[str, ...]:
    return tuple(field_of(volume, "storage_volume_id") for volume in field_of(actor, "status", "actor_volumes"))


WORKER: Readers = {
    "name": _at("metadata", "name"),
    "namespace": _at("worker_namespace"),
    "pool": _at("worker_pool"),
    "pod": _at("worker_pod"),
    "pod_uid": _at("worker_pod_uid"),
    "node": _at("node_name"),
    "sandbox_class": _at("sandbox_class"),
    "labels": lambda worker: dict(field_of(worker, "labels")),
    "state": _state,
    "actors": _at("status", "allocated", "actors"),
    "capacity": _if_known(None, _at("status", "capacity", "actors")),
}
ACTOR: Readers = {
    "name": lambda actor: name_in(field_of(actor, "metadata")),
    "uid": _if_known("", _at("metadata", "uid")),
    "template": lambda actor: name_in(field_of(actor, "actor_template")),
    "state": _state,
    "worker_namespace": _at("status", "worker_assignment", "worker_namespace"),
    "worker_pool": _at("status", "worker_assignment", "worker_pool"),
    "worker_pod": _at("status", "worker_assignment", "worker_pod"),
    "node": _at("status", "worker_assignment", "node_name"),
    "snapshot_nodes": _snapshot_nodes,
    "snapshot_uri": _if_known("", _at("status", "external_snapshot", "snapshot_uri")),
    "volumes": _if_known((), _volumes),
    "template_uids": _template_uids("external_snapshot", "current_actor_template_uid"),
}
TAG: Readers = {
    "name": lambda tag: name_in(field_of(tag, "metadata")),
    "uid": _if_known("", _at("metadata", "uid")),
    "snapshot_uri": _if_known("", _at("status", "snapshot", "snapshot_uri")),
    "template_uids": _template_uids("snapshot", "actor_template_uid"),
}
