"""The requests that change objects. Each carries a precondition, and each attempt first asks whether it may go out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..objects import DOMAIN, Object, Ref
from .cluster import Cluster
from .http import ApiError, NotFound

FIELD_MANAGER = DOMAIN
# An apply has no precondition for "absent". But it ignores the version when it creates, and no object has this one.
_NO_OBJECTS_VERSION = "1"
_APPLY = "application/apply-patch+yaml"


class DryRuns:
    """Has the server judge a request, and store nothing."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def create(self, body: Object, *, quiet: bool = False) -> Object:
        path = _collection(self._cluster, body)
        options, body = _options(dryRun="All"), self._cluster.learn(body)
        return self._cluster.call("POST", path, options, body, quiet=quiet, patient=not quiet)

    def apply(self, body: Object, manager: str) -> Object:
        options = _options(dryRun="All", fieldManager=manager, force="true")
        return self._cluster.call("PATCH", self._cluster.path(Ref.of(body)), options, self._cluster.learn(body), _APPLY)

    def json_patch(self, ref: Ref, patch: list[Object]) -> Object:
        path = self._cluster.path(ref)
        return self._cluster.call("PATCH", path, _options(dryRun="All"), patch, "application/json-patch+json")


class Mutations:
    """`live` is the object as it was read. A method raises `Conflict` if the object is no longer that one."""

    def __init__(self, cluster: Cluster, check: Callable[[], None]) -> None:
        self._cluster, self._check = cluster, check

    def create(self, body: Object) -> Object:
        return self._send("POST", _collection(self._cluster, body), _options(), self._cluster.learn(body))

    def replace(self, live: Object, **fields: Any) -> Object:
        return self._send("PUT", self._cluster.path(Ref.of(live)), _options(), self._cluster.learn({**live, **fields}))

    def apply(self, body: Object, live: Object | None, manager: str = FIELD_MANAGER) -> Object:
        """With no `live`, it only creates."""
        expected = _identity(live, unchanged=True) if live else {"resourceVersion": _NO_OBJECTS_VERSION}
        body = self._cluster.learn({**body, "metadata": {**body["metadata"], **expected}})
        options = _options(fieldManager=manager, force="true")
        return self._send("PATCH", self._cluster.path(Ref.of(body)), options, body, _APPLY)

    def patch(self, live: Object, patch: Object, *, unchanged: bool = False) -> Object:
        """A merge patch of this very object. With `unchanged`, also only of this version of it."""
        patch = {**patch, "metadata": {**patch.get("metadata", {}), **_identity(live, unchanged)}}
        return self._send("PATCH", self._cluster.path(Ref.of(live)), _options(), patch, "application/merge-patch+json")

    def delete(self, live: Object, *, unchanged: bool = False, dependents_first: bool = False) -> None:
        options = {
            "preconditions": _identity(live, unchanged),
            "propagationPolicy": "Foreground" if dependents_first else "Background",
        }
        ref = Ref.of(live)
        try:
            self._cluster.client.request("DELETE", self._cluster.path(ref), body=options, before=self._check)
        except ApiError as error:
            has_successor = error.status == 409 and not unchanged
            is_gone = isinstance(error, NotFound) or (
                error.status == 404 and self._cluster.get_in_any_version(ref) is None
            )
            if not (has_successor or is_gone):
                raise

    def _send(self, *request: Any) -> Object:
        return self._cluster.call(*request, before=self._check)


def _identity(live: Object, unchanged: bool) -> dict[str, str]:
    keys = ("uid", "resourceVersion") if unchanged else ("uid",)
    return {key: live["metadata"][key] for key in keys}


def _collection(cluster: Cluster, body: Object) -> str:
    ref = Ref.of(body)
    return cluster.path(Ref(ref.api_version, ref.kind, "", ref.namespace))


def _options(**more: str) -> dict[str, str]:
    return {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict", **more}
